"""`pytest --quick` skips a test at the moment it starts a process, a server or a Beam job.

So no test needs a mark. The one job that still runs builds the model that many tests share.
"""

import sys
import threading
from multiprocessing.process import BaseProcess

import apache_beam as beam
import pytest

_EVENTS = {"subprocess.Popen", "os.fork", "os.posix_spawn", "os.system", "socket.bind"}


class Quick:
    """The pytest plugin."""

    def __init__(self):
        from playwright.sync_api import PlaywrightContextManager

        self.is_watching = False
        sys.addaudithook(lambda event, _: event in _EVENTS and self.skip(event))
        # These raise no event, or only where a skip would not get through.
        self.skip_at(beam.Pipeline, "run")
        self.skip_at(BaseProcess, "start")
        self.skip_at(PlaywrightContextManager, "__enter__")

    def skip_at(self, owner, name):
        method = getattr(owner, name)

        def skip_or_call(*arguments, **options):
            self.skip(f"{owner.__name__}.{name}")
            return method(*arguments, **options)

        setattr(owner, name, skip_or_call)

    def skip(self, cause):
        if self.is_watching and threading.current_thread() is threading.main_thread():
            frame = sys._getframe()
            # Some libraries run a small program as they are imported.
            while frame and frame.f_code.co_name != "_find_and_load":
                frame = frame.f_back
            if not frame:
                pytest.skip(f"not quick: {cause}")

    def watching(self, value):
        before, self.is_watching = self.is_watching, value
        try:
            return (yield)
        finally:
            self.is_watching = before

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        return (yield from self.watching(fixturedef.argname != "model_path"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        return (yield from self.watching(True))
