"""Amazon S3, and servers that speak its protocol."""

import copy
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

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
        self._beam = Client(options)
        self._boto = self._beam.client

    def status(self, failure: Any) -> int:
        response = getattr(failure, "response", None) or {}
        return int(response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))

    def objects(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, float]]:
        pages = self._boto.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        for page in pages:
            for entry in page.get("Contents", ()):
                yield entry["Key"], entry["Size"], entry["LastModified"].timestamp()

    def open(self, path: str) -> BinaryIO:
        from apache_beam.io.aws.s3io import S3IO

        self._boto.head_object(**self._address(path))
        # Beam's client keeps the position of one download, so each stream needs its own.
        return cast(BinaryIO, S3IO(client=copy.copy(self._beam)).open(path, "rb"))

    def read(self, path: str) -> bytes:
        return cast(bytes, self._boto.get_object(**self._address(path))["Body"].read())

    def write(self, path: str, data: bytes | memoryview) -> None:
        self._boto.upload_fileobj(as_stream(data), **self._address(path))

    def move(self, source: str, target: str) -> None:
        self._boto.copy_object(CopySource=self._address(source), **self._address(target))
        self._boto.delete_object(**self._address(source))

    def delete(self, path: str) -> None:
        for file in list(self.walk(path)):
            self._boto.delete_object(**self._address(file.path))

    @staticmethod
    def _address(path: str) -> dict[str, str]:
        return dict(zip(("Bucket", "Key"), bucket_and_key(path), strict=True))
