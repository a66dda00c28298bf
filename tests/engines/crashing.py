"""A Beam plugin: the first worker to count a block dies, and so does the first to store one."""

import os
import signal
from pathlib import Path

from querysim import files
from querysim.learn.counter import BlockCounter


class Plugin:
    """Beam imports the module of each class in --beam_plugins."""


def _dying_after(function, mark, when=lambda *_: True):
    def call(*arguments):
        result = function(*arguments)
        if when(*arguments) and not Path(mark).exists():
            Path(mark).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return call


BlockCounter.count = _dying_after(BlockCounter.count, "killed-counting")
files.write = _dying_after(files.write, "killed-writing", lambda path, _: "/counts/" in path)
