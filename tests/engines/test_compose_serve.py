"""docker/serve.yaml, as far as it can be checked without a Docker engine."""

import json
import subprocess
from pathlib import Path

import pytest

from querysim.cli.serve import serve
from tests.engines.servers import TOOLS

pytestmark = pytest.mark.skipif(not TOOLS.is_absolute(), reason="run by `make test-docker`")


def test_the_service_needs_a_key_and_reads_the_model_only(tmp_path):
    file = Path(__file__).parents[2] / "docker/serve.yaml"
    command = [TOOLS / "conda/bin/docker-compose", "--file", file, "config", "--format=json"]
    env = {"QUERYSIM_DATA": str(tmp_path)}
    assert b"QUERYSIM_API_KEY" in subprocess.run(command, env=env, capture_output=True).stderr
    config = subprocess.check_output(command, env=env | {"QUERYSIM_API_KEY": "key"})
    service = json.loads(config)["services"]["serve"]
    flags = serve.make_context("serve", service["command"]).params
    [port], [volume] = service["ports"], service["volumes"]
    assert (port["host_ip"], port["target"]) == ("127.0.0.1", flags["port"])
    assert volume["read_only"] and flags["model"] == f"{volume['target']}/model"
