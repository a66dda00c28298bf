"""The steps of docs/tutorial.md, and a shell to run them in."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
_STEP = re.compile(r"^\$ (.*)\n((?:[^$].*\n)*)", re.MULTILINE)


def blocks(language):
    text = (ROOT / "docs/tutorial.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def steps():
    """Each command that needs no server, and the output that the page shows for it."""
    return _STEP.findall("".join(blocks("console")))


def shell(folder, command, **variables):
    """What `command` prints in `folder`, which stands for the root of a clone."""
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(ROOT / "examples")
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", command],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout
