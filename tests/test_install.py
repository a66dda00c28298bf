"""The package as users get it: installed outside the checkout, and the demo."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
SOURCES = ["configs", "pipelines", "querysim", "sketches", "transforms"]


def call(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job(tmp_path, dump, origin):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in SOURCES:
        # Without the links, as where Git cannot make them.
        left_out = shutil.ignore_patterns("__pycache__", *SOURCES)
        shutil.copytree(ROOT / name, source / name, ignore=left_out)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if origin == "git":
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]):
            call("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    else:
        call(*PIP, "wheel", "--no-deps", "-w", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    call(*PIP, "install", "--no-deps", "--target", site, package)

    # An editable install would quietly supply whatever the wheel lacks.
    def modules(root, folders):
        found = (path for name in folders for path in (root / name).rglob("*") if path.is_file())
        return sorted(path.name for path in found if "__pycache__" not in path.parts)

    assert modules(site, ["querysim"]) == modules(source, SOURCES)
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
