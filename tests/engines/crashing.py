"""A Beam plugin. The first worker to count a block dies, and its node's engine with it.

On Flink, the first to store a block dies too, alone.
"""

import os
import signal
from contextlib import suppress
from pathlib import Path

from querysim import files
from querysim.learn.counter import BlockCounter


class Plugin:
    """Beam imports the module of each class in --beam_plugins."""


def _dying_after(function, mark, when=lambda *_: True):
    def call(*arguments):
        result = function(*arguments)
        if when(*arguments):
            with suppress(FileExistsError):
                Path(os.environ["HOME"]).with_name(mark).touch(exist_ok=False)
                if mark == "killed-node":
                    os.killpg(int(os.environ["ENGINE_PID"]), signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)
        return result

    return call


BlockCounter.count = _dying_after(BlockCounter.count, "killed-node")
if os.environ["QUERYSIM_ENGINE"] == "flink":
    files.write = _dying_after(files.write, "killed-worker", lambda path, _: "/counts/" in path)
