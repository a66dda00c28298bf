"""Files on the local disk. tests/engines has the remote stores."""

import errno
import os
import stat
from pathlib import Path

import pytest

from querysim import files


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o755], ids=oct)
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path, mode):
    (real := tmp_path / "real").write_text("old")
    real.chmod(mode)
    (link := tmp_path / "link").symlink_to("real")
    files.write(str(link), b"new")
    assert link.is_symlink() and real.read_text() == "new"
    assert stat.S_IMODE(real.stat().st_mode) == mode
    assert sorted(tmp_path.iterdir()) == [link, real]


def test_a_new_file_gets_the_usual_mode_even_behind_a_link(tmp_path):
    (usual := tmp_path / "usual").write_text("")
    (link := tmp_path / "link").symlink_to("folder/real")
    files.write(str(link), b"new")
    assert (tmp_path / "folder/real").stat().st_mode == usual.stat().st_mode


def test_a_named_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        files.write(str(pipe), b"through")
        assert reader.read() == b"through"
    assert pipe.is_fifo()


def test_a_full_disk_names_the_file_and_leaves_it_whole(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "out").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="No space") as error:
        files.write(str(path), b"new")
    assert error.value.filename == str(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
