import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from querysim import files
from querysim.errors import BusyError
from querysim.store.lease import lease

TERM = 1.5
HOLDER = f"""
import sys, time
from querysim.store.lease import lease
with lease(sys.argv[1], {TERM}) as held:
    print("holding", flush=True)
    input()
    time.sleep({TERM} / 4)
    held.check()
"""


@pytest.fixture
def holder(tmp_path: Path) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", HOLDER, str(tmp_path)]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.stdout and process.stdout.readline() == "holding\n"
        yield process
        process.kill()


def test_a_live_writer_keeps_the_folder_past_its_term(tmp_path: Path) -> None:
    with lease(str(tmp_path), TERM) as held:
        time.sleep(TERM * 1.2)
        with pytest.raises(BusyError, match="another command"), lease(str(tmp_path), TERM):
            pass
        held.check()
    assert files.walk(str(tmp_path)) == []


def test_a_killed_writer_needs_no_repair(tmp_path: Path, holder: subprocess.Popen[str]) -> None:
    holder.kill()
    holder.wait()
    with lease(str(tmp_path), TERM) as held:
        held.check()
    assert files.walk(str(tmp_path)) == []


def test_a_paused_writer_cannot_publish_after_another_came_and_went(
    tmp_path: Path, holder: subprocess.Popen[str]
) -> None:
    holder.send_signal(signal.SIGSTOP)
    with lease(str(tmp_path), TERM) as held:
        held.check()
    holder.send_signal(signal.SIGCONT)
    assert "lost its lease" in holder.communicate("\n")[1]


def test_a_heartbeat_that_lands_late_does_not_revive_the_lease(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    write = files.write

    def stall_once(path: str, data: bytes) -> None:
        monkeypatch.undo()
        time.sleep(TERM)
        write(path, data)

    with lease(str(tmp_path), TERM) as held:
        monkeypatch.setattr(files, "write", stall_once)
        time.sleep(TERM * 1.4)
        with pytest.raises(BusyError, match="lost its lease"):
            held.check()


def test_one_of_several_simultaneous_writers_wins(tmp_path: Path) -> None:
    writers = 4
    start, end = threading.Barrier(writers), threading.Barrier(writers, timeout=30)

    def compete(_: int) -> bool:
        start.wait()
        try:
            with lease(str(tmp_path), TERM * 4):
                end.wait()
        except BusyError:
            end.wait()
            return False
        return True

    with ThreadPoolExecutor(writers) as pool:
        assert sum(pool.map(compete, range(writers))) == 1
