"""The files in docker/, as far as they can be checked without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import venv
from pathlib import Path

import pytest

from querysim.pipelines.launch.runner import Runner
from querysim.settings import RunSettings
from tests.engines.servers import TOOLS

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()
[BEAM] = re.findall(r"^BEAM := (.+)", (ROOT / "engines.mk").read_text(), re.M)

pytestmark = pytest.mark.skipif(not TOOLS.is_absolute(), reason="run by `make test-docker`")


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_a_cluster_is_valid_on_loopback_and_of_the_tested_release(engine, tmp_path):
    compose = [TOOLS / "conda/bin/docker-compose", "--file", ROOT / f"docker/{engine}.yaml"]
    config = subprocess.check_output(
        [*compose, "--profile=command", "config", "--format=json"],
        env={"QUERYSIM_DATA": str(tmp_path)},
    )
    services = json.loads(config)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert services["jobserver"]["image"].endswith(f":{BEAM}") and f"BEAM={BEAM}" in DOCKERFILE
    assert services["workers"]["build"]["context"] == str(ROOT)
    assert services["workers"]["volumes"] == services["querysim"]["volumes"]
    flags = services["querysim"]["environment"]["QUERYSIM_BEAM_FLAGS"].split()
    assert not Runner(flags, RunSettings(), None).is_local


def test_the_images_install_steps_give_a_working_command(tmp_path, dump):
    context = tmp_path / "context"
    context.mkdir()
    for name in re.findall("^!(.+)", (ROOT / "docker/Dockerfile.dockerignore").read_text(), re.M):
        if (ROOT / name).is_dir():  # Docker copies a link as a link.
            shutil.copytree(ROOT / name, context / name, symlinks=True)
        else:
            shutil.copy(ROOT / name, context)
    venv.create(tmp_path / "image", with_pip=True)
    env = os.environ | {"BEAM": BEAM, "PATH": f"{tmp_path}/image/bin:{os.environ['PATH']}"}

    def shell(command):
        return subprocess.check_output(command, shell=True, cwd=tmp_path, env=env, text=True)

    for step in re.findall("^RUN (.+)", DOCKERFILE, re.M):
        shell(step.replace("/opt/querysim", str(context)))
    shutil.rmtree(context)
    shell(f"image/bin/querysim build {dump} -o model")
    assert float(shell("image/bin/querysim compare model cat cat")) == pytest.approx(1)
