"""The running querysim as a wheel, for workers whose image does not hold it."""

import importlib.metadata
import importlib.resources
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from pathlib import Path

from wheel.wheelfile import WheelFile

import querysim

# A checkout without links keeps these beside the package, where a walk of its folder misses them.
_LAYERS = ("configs", "pipelines", "sketches", "transforms")
_TAG = "py3-none-any"


def write_wheel(folder: Path) -> Path:
    """Pack the installed files, so that workers run the launcher's own code with no checkout."""
    installed = importlib.metadata.distribution("querysim")
    stem = f"querysim-{installed.version}"
    members = dict(_files(importlib.resources.files(querysim), "querysim"))
    for layer in _LAYERS:
        members.update(_files(importlib.resources.files(f"querysim.{layer}"), f"querysim/{layer}"))
    header = ["Metadata-Version: 2.1", "Name: querysim", f"Version: {installed.version}"]
    # Requirements with an extra's marker do not apply: Beam's image has the cloud libraries.
    needs = [f"Requires-Dist: {it}" for it in installed.requires or () if "extra ==" not in it]
    members[f"{stem}.dist-info/METADATA"] = "\n".join([*header, *needs, ""]).encode()
    members[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: querysim\nRoot-Is-Purelib: true\nTag: {_TAG}\n".encode()
    )
    path = folder / f"{stem}-{_TAG}.whl"
    with WheelFile(path, "w") as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return path


def _files(folder: Traversable, name: str) -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.is_file():
            yield f"{name}/{entry.name}", entry.read_bytes()
        elif entry.name != "__pycache__":
            yield from _files(entry, f"{name}/{entry.name}")
