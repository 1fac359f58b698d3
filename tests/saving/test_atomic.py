"""A file is replaced whole or not at all."""

import os
import stat
import types

import pytest

from streamsel.saving import atomic
from streamsel.saving.atomic import atomic_write

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


def write(path):
    with atomic_write(path, "w", encoding="utf-8") as file:
        file.write("new")


def test_an_interrupted_write_leaves_the_old_file_alone(path):
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and os.listdir(path.parent) == ["file"]


def test_an_error_names_the_file_that_caused_it(path):
    with pytest.raises(FileNotFoundError, match=r"absent.+wanted'$"):
        write(path.parent / "absent" / "wanted")
    with pytest.raises(FileNotFoundError, match="source"), atomic_write(path):
        (path.parent / "source").read_bytes()


@posix
def test_a_link_and_the_permissions_are_kept(path):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    write(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600 and path.read_text() == "new"


@posix
def test_the_file_is_synced_before_it_is_named_and_the_folder_after(path, monkeypatch):
    synced = []

    def fsync(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.read_text()))

    monkeypatch.setattr(os, "fsync", fsync)
    write(path)
    assert synced == [(False, "old"), (True, "new")]


@posix
def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == "new" and pipe.is_fifo()


@pytest.mark.parametrize("refusals", [2, 100])
def test_on_windows_it_waits_for_a_reader_to_close_the_file(path, monkeypatch, refusals):
    waits, replace = [], os.replace

    def replace_unless_open(source, target):
        if len(waits) < refusals:
            raise PermissionError(13, "Access is denied", os.fspath(source))
        replace(source, target)

    monkeypatch.setattr(atomic, "sys", types.SimpleNamespace(platform="win32"))
    monkeypatch.setattr(atomic, "time", types.SimpleNamespace(sleep=waits.append))
    monkeypatch.setattr(os, "replace", replace_unless_open)
    if refusals == 2:
        write(path)
    else:
        with pytest.raises(PermissionError, match=r"open in another program.*file"):
            write(path)
    assert path.read_text() == ("new" if refusals == 2 else "old")
    assert os.listdir(path.parent) == ["file"]
