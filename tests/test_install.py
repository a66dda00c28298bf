"""The package as users get it: installed outside the checkout, and the demo."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from querysim.pipelines.launch.shipping import write_wheel

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
SOURCES = ["configs", "pipelines", "querysim", "sketches", "transforms"]


def call(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def checkout(source, links):
    """Without `links`, as where Git cannot make them: each is a file that holds its target."""
    for name in SOURCES:
        left_out = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=left_out)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    for name in set(SOURCES) - {"querysim"}:
        (link := source / "querysim" / name).unlink()
        (link.symlink_to if links else link.write_text)(f"../{name}")
    return source


def packaged():
    """What a wheel must hold, under the names that it has there."""
    found = (it.relative_to(ROOT) for name in SOURCES for it in (ROOT / name).rglob("*.*"))
    names = (it.as_posix() for it in found if "__pycache__" not in it.parts)
    return {f"querysim/{name.removeprefix('querysim/')}" for name in names}


def contents(wheel):
    return sorted(it for it in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in it)


@pytest.mark.parametrize("links", [True, False])
def test_the_built_wheel_and_the_shipped_one_hold_every_file(tmp_path, links):
    source, site = checkout(tmp_path / "source", links), tmp_path / "site"
    call(*PIP, "wheel", "--no-deps", "-w", tmp_path / "built", source)
    assert contents(*tmp_path.glob("built/*.whl")) == sorted(packaged())

    call(*PIP, "install", "--no-deps", "--target", site, "--editable", source)
    program = f"""
import pathlib, site, sys
site.addsitedir({str(site)!r})
sys.path.append({sysconfig.get_path("purelib")!r})  # The libraries, without this checkout.
from querysim.pipelines.launch import shipping
assert shipping.__file__.startswith({str(source)!r})
print(shipping.write_wheel(pathlib.Path()))"""
    shipped = call(sys.executable, "-IS", "-c", program, cwd=tmp_path).strip()
    assert contents(tmp_path / shipped) == sorted(packaged())


def test_workers_are_asked_for_the_versions_that_run_here(tmp_path):
    [shipped] = metadata.distributions(path=[str(write_wheel(tmp_path))])
    pins = dict(it.split("==") for it in shipped.requires)
    assert {"numpy", "pystemmer", "llvmlite", "apache-beam"} <= set(pins)
    assert pins == {name: metadata.version(name) for name in pins}
    assert not {"pytest", "protobuf"} & set(pins)


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # Root can write anywhere, so a file stands in the way of each folder that numba tries.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    (tmp_path / "loop.py").write_text(
        "from querysim.sketches.compiled import kernel\nprint(kernel(lambda n: n + 1)(1))"
    )
    env = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    assert call(sys.executable, "loop.py", cwd=tmp_path, env=env | {"HOME": "home"}) == "2\n"


def test_a_copy_installed_from_git_runs_the_main_job(tmp_path, dump):
    source, site = checkout(tmp_path / "source", links=True), tmp_path / "site"
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]):
        call("git", *step, cwd=source)
    call(*PIP, "install", "--no-deps", "--target", site, f"git+{source.as_uri()}")
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    home = call(sys.executable, "-c", "import querysim.sketches as s; print(s.__file__)", **there)
    assert home.startswith(str(site))
    call(site / "bin/querysim", "build", dump, "-o", "model", **there)
    near, far = (
        float(call(site / "bin/querysim", "compare", "model", "kitten", other, **there))
        for other in ("puppy", "diesel")
    )
    assert near > far


def test_the_demo_tells_near_from_far(tmp_path):
    shown = call(sys.executable, ROOT / "examples/demo.py", tmp_path)
    scores = [re.findall(r"-?\d\.\d\d", line) for line in shown.splitlines()[2:]]
    assert len(scores) == 6
    assert all(float(near) > float(far) + 0.1 for near, far in scores)
