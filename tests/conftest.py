import subprocess
import sys

import pytest
from hypothesis import settings

from querysim import pipelines
from tests.dumps import make_rows, write_dump
from tests.quick import Quick

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

COMMAND = [sys.executable, "-m", "querysim.cli"]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="start no process, server or Beam job")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(Quick())


@pytest.fixture(scope="session")
def dump(tmp_path_factory):
    """400 rows about pets, cars, food and code."""
    return write_dump(tmp_path_factory.mktemp("dump") / "dump.parquet", make_rows(400))


@pytest.fixture(scope="session")
def model_path(dump, tmp_path_factory):
    """A default model of `dump`. Tests must not change it."""
    path = tmp_path_factory.mktemp("model") / "model"
    pipelines.build(dump, path)
    return path


@pytest.fixture
def run(tmp_path):
    """Run the real command in `tmp_path`. It must exit with `code`, and never with a traceback."""

    def run(*arguments, code=0, **options):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
