"""Google Cloud Storage."""

from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from apache_beam.options.pipeline_options import PipelineOptions

from querysim.files.stores import Buckets, as_stream, bucket_and_key


class Gcs(Buckets):
    """Beam's own delete reads every name as a glob."""

    extra = "gcp"

    def __init__(self, options: PipelineOptions) -> None:
        from apache_beam.io.gcp.gcsio import GcsIO
        from google.api_core.exceptions import GoogleAPIError
        from google.auth.exceptions import GoogleAuthError

        self.failures = (GoogleAPIError, GoogleAuthError)
        self._beam = GcsIO(pipeline_options=options)

    def status(self, failure: Any) -> int:
        return int(getattr(failure, "code", None) or 0)

    def objects(self, bucket: str, prefix: str) -> Iterator[tuple[str, int, float]]:
        for blob in self._beam.client.list_blobs(bucket, prefix=prefix):
            yield blob.name, blob.size, blob.updated.timestamp()

    def open(self, path: str) -> BinaryIO:
        self._beam.size(path)  # The stream would report a missing object only at its first read.
        return cast(BinaryIO, self._beam.open(path, "rb"))

    def read(self, path: str) -> bytes:
        return cast(bytes, self._blob(path).download_as_bytes(raw_download=True))

    def write(self, path: str, data: bytes | memoryview) -> None:
        self._blob(path).upload_from_file(as_stream(data), size=len(data))

    def move(self, source: str, target: str) -> None:
        old, new = self._blob(source), self._blob(target)
        old.bucket.copy_blob(old, new.bucket, new.name)
        self._beam.delete(source)

    def delete(self, path: str) -> None:
        for file in list(self.walk(path)):
            self._beam.delete(file.path)

    def _blob(self, path: str) -> Any:
        bucket, key = bucket_and_key(path)
        return self._beam.client.bucket(bucket).blob(key)
