"""The running querysim as a wheel, for workers whose image does not hold it."""

import importlib.metadata
import importlib.resources
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources.abc import Traversable
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from wheel.wheelfile import WheelFile

# In a checkout these lie beside the package, and its folder has at most a link to each.
_LAYERS = ("configs", "pipelines", "sketches", "transforms")
# The extras that workers use. Beam's image has the cloud libraries.
_EXTRAS = ("languages", "neural")
# Beam's image keeps its own copies, which its cloud libraries were chosen to fit.
_UNPINNED = ("grpcio", "protobuf")
_TAG = "py3-none-any"


def write_wheel(folder: Path) -> Path:
    """Pack the installed files into a wheel in `folder`, and give its path.

    Workers then run the launcher's own code, on the launcher's own version of each library.
    """
    version = importlib.metadata.version("querysim")
    stem = f"querysim-{version}"
    members = dict(_files(importlib.resources.files("querysim"), "querysim", _LAYERS))
    for layer in _LAYERS:
        members.update(_files(importlib.resources.files(f"querysim.{layer}"), f"querysim/{layer}"))
    header = ["Metadata-Version: 2.1", "Name: querysim", f"Version: {version}"]
    needs = [f"Requires-Dist: {name}=={exact}" for name, exact in sorted(_libraries().items())]
    members[f"{stem}.dist-info/METADATA"] = "\n".join([*header, *needs, ""]).encode()
    members[f"{stem}.dist-info/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: querysim\nRoot-Is-Purelib: true\nTag: {_TAG}\n".encode()
    )
    path = folder / f"{stem}-{_TAG}.whl"
    with WheelFile(path, "w") as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return path


def _libraries() -> dict[str, str]:
    """The installed version of each library that querysim needs, and of those that they need."""
    versions: dict[str, str] = {}
    waiting = list(_requirements("querysim", _EXTRAS))
    while waiting:
        if (name := waiting.pop()) in versions or name in _UNPINNED:
            continue
        with suppress(importlib.metadata.PackageNotFoundError):  # An extra that is not installed.
            versions[name] = Version(importlib.metadata.version(name)).public
            if name != "apache-beam":  # The image has what Beam needs.
                waiting += _requirements(name, ())
    return versions


def _requirements(name: str, extras: tuple[str, ...]) -> Iterator[str]:
    for needed in map(Requirement, importlib.metadata.requires(name) or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": it}) for it in ("", *extras)):
            yield canonicalize_name(needed.name)


def _files(
    folder: Traversable, name: str, without: tuple[str, ...] = ()
) -> Iterator[tuple[str, bytes]]:
    for entry in folder.iterdir():
        if entry.name in ("__pycache__", *without):
            continue
        if entry.is_file():
            yield f"{name}/{entry.name}", entry.read_bytes()
        else:
            yield from _files(entry, f"{name}/{entry.name}")
