"""A pool of Python workers that is as far from the launcher as one machine allows."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.engines.network import Machine
from tests.engines.servers import TOOLS, Server, serve

PORT = 20000


def install(home: Path, wheel: Path | None) -> None:
    """Give workers in `home` querysim's libraries, and Beam's own boot program.

    They have querysim itself only from `wheel`, as in an image, or else from what the job brings.
    """
    python = home / "venv/bin/python"
    venv.create(home / "venv", symlinks=True)
    # A path file does not activate the path files in its folder, such as the editable querysim.
    [packages] = home.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copy(Path(__file__).with_name("crashing.py"), packages)
    if wheel:
        flags = ["--quiet", "--no-index", "--no-deps", "--ignore-installed", wheel]
        subprocess.run(
            [sys.executable, "-m", "pip", "--python", python, "install", *flags], check=True
        )
    boot = home / "boot"
    program = shlex.quote(str(TOOLS / "bin/container"))
    boot.write_text(f'#!/bin/sh\nexec {program} --semi_persist_dir="$(mktemp -d -p .)" "$@"\n')
    boot.chmod(0o755)


def pool(home: Path, hidden: Path, on: Machine, engine: int = 0, port: int = PORT) -> Server:
    """Workers from `home` on the machine `on`, each a process, which cannot see `hidden`."""
    python, boot = home / "venv/bin/python", home / "boot"
    (own := home / on.address).mkdir(exist_ok=True)
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    main = ["-m", "apache_beam.runners.worker.worker_pool_main", f"--service_port={port}"]
    variables = {
        "PATH": f"{python.parent}:/usr/bin:/bin",
        "RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT": "1",
        "PIP_NO_INDEX": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "ENGINE_PID": str(engine),
        "QUERYSIM_ENGINE": os.environ["QUERYSIM_ENGINE"],
    }
    return serve([*hide, python, *main, f"--container_executable={boot}"], port, own, variables, on)
