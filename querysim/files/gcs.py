"""Google Cloud Storage."""

from collections.abc import Iterator
from typing import Any, cast

from apache_beam.options.pipeline_options import PipelineOptions

from querysim.files.stores import Buckets, as_stream, bucket_and_key


class Gcs(Buckets):
    """Beam's own delete reads every name as a glob."""

    extra = "gcp"

    def __init__(self, options: PipelineOptions) -> None:
        from apache_beam.io.gcp.gcsio import GcsIO
        from google.api_core.exceptions import GoogleAPIError
        from google.auth.exceptions import GoogleAuthError
        from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
        from requests import RequestException

        transport = (DataCorruption, InvalidResponse, RequestException)
        self.failures = (GoogleAPIError, GoogleAuthError, *transport)
        self._beam = GcsIO(pipeline_options=options)

    def status(self, failure: Any) -> int:
        return int(getattr(failure, "code", None) or 0)

    def objects(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, float]]:
        for blob in self._beam.client.list_blobs(bucket, prefix=prefix):
            yield blob.name, blob.size, blob.updated.timestamp()

    def read(self, path: str, part: range | None = None) -> bytes:
        only = {"start": part[0], "end": part[-1], "checksum": None} if part else {}
        return cast(bytes, self._blob(path).download_as_bytes(raw_download=True, **only))

    def write(self, path: str, data: bytes | memoryview) -> None:
        self._blob(path).upload_from_file(as_stream(data), size=len(data))

    def move(self, source: str, target: str) -> None:
        from google.cloud.storage.retry import DEFAULT_RETRY

        old, new = self._blob(source), self._blob(target)
        # The library does not retry a copy unless asked. Here a late one finds no source.
        old.bucket.copy_blob(old, new.bucket, new.name, retry=DEFAULT_RETRY)
        self._beam.delete(source)

    def delete(self, path: str) -> None:
        for file in list(self.walk(path)):
            self._beam.delete(file.path)

    def erase_versions(self, folder: str) -> str | None:
        name, key = bucket_and_key(folder)
        bucket = self._beam.client.bucket(name)
        # The library would send a Boolean as "True", which not every server understands.
        for blob in list(bucket.list_blobs(prefix=key and f"{key}/", versions="true")):
            if blob.time_deleted:
                bucket.delete_blob(blob.name, generation=blob.generation)
        bucket.reload()
        if seconds := bucket.soft_delete_policy.retention_duration_seconds:
            return f"the bucket's soft delete policy keeps them for {seconds / 86400:.0f} days"
        return None

    def _blob(self, path: str) -> Any:
        bucket, key = bucket_and_key(path)
        return self._beam.client.bucket(bucket).blob(key)
