import socket
from collections.abc import Iterator

import pytest

from querysim import files
from tests.engines import network, servers


@pytest.fixture(scope="session")
def offline() -> Iterator[None]:
    """Nothing can come in or go out, and no library looks for credentials."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] or not servers.TOOLS.is_absolute():
        pytest.skip("needs the servers and the private network of a target in engines.mk")
    network.make_bridge()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in servers.NO_METADATA.items():
            patch.setenv(name, value)
        patch.setattr("apache_beam.internal.gcp.auth.get_service_credentials", lambda _: None)
        yield


@pytest.fixture(scope="session")
def s3(offline: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """An empty bucket on a real S3 server."""
    from apache_beam.io.aws.clients.s3.boto3_client import Client
    from apache_beam.options.pipeline_options import PipelineOptions

    with servers.s3(tmp_path_factory.mktemp("s3")):
        Client(PipelineOptions(servers.S3_FLAGS)).client.create_bucket(Bucket="bucket")
        files.configure(servers.S3_FLAGS)
        yield "s3://bucket"


@pytest.fixture(scope="session")
def gs(offline: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with (
        servers.gcs(tmp_path_factory.mktemp("gcs"), "bucket"),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("STORAGE_EMULATOR_HOST", f"http://{servers.HOST}:{servers.GCS_PORT}")
        yield "gs://bucket"
