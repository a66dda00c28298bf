"""Amazon S3, and servers that speak its protocol."""

from collections.abc import Iterator
from typing import Any, cast

from apache_beam.options.pipeline_options import PipelineOptions

from querysim.files.stores import Buckets, as_stream, bucket_and_key


class S3(Buckets):
    """Beam's own calls end a listing at an empty page, cannot store an empty object, and wait
    ten minutes before they report missing credentials."""

    extra = "s3"

    def __init__(self, options: PipelineOptions) -> None:
        from apache_beam.io.aws.clients.s3.boto3_client import Client
        from botocore.exceptions import BotoCoreError, ClientError

        self.failures = (BotoCoreError, ClientError)
        self._boto = Client(options).client

    def status(self, failure: Any) -> int:
        response = getattr(failure, "response", None) or {}
        return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))

    def objects(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, float]]:
        pages = self._boto.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        for page in pages:
            for entry in page.get("Contents", ()):
                yield entry["Key"], entry["Size"], entry["LastModified"].timestamp()

    def read(self, path: str, part: range | None = None) -> bytes:
        only = {"Range": f"bytes={part[0]}-{part[-1]}"} if part else {}
        return cast(bytes, self._boto.get_object(**self._address(path), **only)["Body"].read())

    def write(self, path: str, data: bytes | memoryview) -> None:
        self._boto.upload_fileobj(as_stream(data), **self._address(path))

    def move(self, source: str, target: str) -> None:
        self._boto.copy_object(CopySource=self._address(source), **self._address(target))
        self._boto.delete_object(**self._address(source))

    def delete(self, path: str) -> None:
        for file in list(self.walk(path)):
            self._boto.delete_object(**self._address(file.path))

    def erase_versions(self, folder: str) -> None:
        bucket, key = bucket_and_key(folder)
        listing = self._boto.get_paginator("list_object_versions")
        pages = list(listing.paginate(Bucket=bucket, Prefix=key and f"{key}/"))
        versions = [it for page in pages for it in page.get("Versions", ()) if not it["IsLatest"]]
        markers = [it for page in pages for it in page.get("DeleteMarkers", ())]
        # Markers go last: deleting one would bring back a version that is still beneath it.
        for old in versions + markers:
            self._boto.delete_object(Bucket=bucket, Key=old["Key"], VersionId=old["VersionId"])

    @staticmethod
    def _address(path: str) -> dict[str, str]:
        return dict(zip(("Bucket", "Key"), bucket_and_key(path), strict=True))
