"""Replaces a file completely or not at all."""

import errno
import os
import shutil
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
# Python turns Ctrl-C into an exception. These would end the process on the spot.
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def write_atomically(path: str, data: bytes) -> None:
    """Replace or create a file. It keeps its mode, owner, group and links.

    Raises `OSError` for a read-only file, even to root, whom the system would let through.
    """
    if os.path.basename(path) in ("", os.curdir, os.pardir):
        raise IsADirectoryError(errno.EISDIR, "it names a folder")
    with _ending_signals_delayed():
        _write(os.path.realpath(path), data)


@contextmanager
def _ending_signals_delayed() -> Iterator[None]:
    received: list[int] = []
    handlers = {}
    with suppress(ValueError):  # Only the main thread can set a handler.
        for number in _ENDING_SIGNALS:
            handlers[number] = signal.signal(number, lambda caught, _: received.append(caught))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)


def _write(path: str, data: bytes) -> None:
    try:
        original = os.stat(path)
    except FileNotFoundError:
        _replace(path, data, None)
        return
    if not stat.S_ISREG(original.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if not (original.st_mode & _ANY_WRITE_PERMISSION and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only")
    if original.st_nlink > 1:
        _overwrite(path, data)  # The file's other names would keep the old contents.
        return
    try:
        _replace(path, data, original)
    except PermissionError:  # We may write to the file, but not make another just like it.
        _overwrite(path, data)


def _replace(path: str, data: bytes, original: os.stat_result | None) -> None:
    temporary = os.path.join(os.path.dirname(path), f".treespec-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as stream:
            if original:
                new = os.fstat(stream.fileno())
                if (new.st_uid, new.st_gid) != (original.st_uid, original.st_gid):
                    os.fchown(stream.fileno(), original.st_uid, original.st_gid)
                shutil.copystat(path, temporary)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.remove(temporary)


def _overwrite(path: str, data: bytes) -> None:
    """Write into the file itself. If that fails half way, the old contents are put back."""
    with open(path, "rb") as stream:
        old = stream.read()
    try:
        _write_in_place(path, data)
    except BaseException:
        _write_in_place(path, old)
        raise


def _write_in_place(path: str, data: bytes) -> None:
    # The file is cut only at the end, so that a full disk still has room for the old contents.
    with open(path, "r+b") as stream:
        stream.write(data)
        stream.truncate()
        os.fsync(stream.fileno())
