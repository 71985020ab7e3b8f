"""Opens a file, and hands it to the source that its first bytes call for."""

import os
import stat
from collections.abc import Iterator
from json import detect_encoding
from typing import BinaryIO

from treespec_lsp.formats.code.python_files import is_python, read_python
from treespec_lsp.formats.common.bare import has_spec_suffix
from treespec_lsp.formats.common.records import (
    MAX_TEXT_BYTES,
    RE_EXPORT_HINT,
    Document,
    Obstacle,
    blocked,
    too_large,
)
from treespec_lsp.formats.data.litdata import is_index_beside_chunks
from treespec_lsp.formats.jax import orbax
from treespec_lsp.formats.pytorch import executorch
from treespec_lsp.formats.scanning import pieces_of
from treespec_lsp.formats.texts import START, is_worth_loading, is_worth_reading, read_encoded

_HEAD_BYTES = 4096
_BUFFER_BYTES = 8192  # With a size, `open` does not ask whether the file is a terminal.
_BINARY_KINDS = {".pt2": "a zip archive", ".pte": "an ExecuTorch program"}
# macOS keeps the attributes of `model.pt2` in such a file, `._model.pt2`, on foreign disks.
_APPLE_DOUBLE = b"\x00\x05\x16\x07"
_NOTHING = Obstacle("no-spec", "the file holds no treespec")
_LFS_POINTER = Obstacle(
    "unreadable", "this is a Git LFS pointer, not the file itself", "fetch it with `git lfs pull`"
)
_PICKLE = Obstacle(
    "no-spec",
    "this is a pickle, such as an old torch.save checkpoint; it holds no treespec",
    "write the model with torch.export.save",
)


def read_file(path: str, *, named: bool = True) -> Iterator[Document]:
    """The documents of a file. Whatever goes wrong is an obstacle in one of them.

    A file that is not `named` was met in a walk. It gives nothing if it is not ours, and
    trouble with it counts only if its name, or the chunks beside it, promise a spec.
    """
    if "\0" in path:  # One file may name another so, but no such file can exist.
        return
    try:
        # Opening a named pipe would wait for a writer, but for this flag.
        with open(path, "rb", _BUFFER_BYTES, opener=_open_without_waiting) as stream:
            if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                yield from read_stream(path, stream, named=named)
                return
        obstacle = Obstacle("unreadable", "this is not a regular file", "pass a stream as `-`")
    except OSError as error:
        obstacle = Obstacle("unreadable", f"cannot read the file: {error.strerror or error}")
        if isinstance(error, FileNotFoundError) and not named:
            return
    if named or promises_spec(path):
        yield blocked(path, None, obstacle)


def read_stream(path: str, stream: BinaryIO, *, named: bool = True) -> Iterator[Document]:
    """As `read_file`, for a seekable stream that stands at its start."""
    if is_python(path):
        yield from read_python(path, stream, named)
        return
    found = has_text = False
    for document in _read_by_content(path, stream, named):
        has_text = has_text or bool(document.text)
        if is_worth_telling(document, named):
            found = True
            yield document
    if named and not found:
        yield blocked(path, None, _NOTHING)
    elif not (found or has_text) and is_index_beside_chunks(path):
        stream.seek(0)
        # What has a text was read as an index, and one may well have no spec.
        yield from (each for each in read_stream(path, stream, named=True) if not each.text)


def is_worth_telling(document: Document, named: bool) -> bool:
    specs, obstacles, errors = document.contents
    if specs or errors or (named and obstacles):
        return True
    is_damaged = any(obstacle.kind != "no-spec" for obstacle in obstacles)
    return is_damaged and bool(document.member or document.text or promises_spec(document.path))


def is_model_name(path: str) -> bool:
    return path[-4:].lower() in _BINARY_KINDS


def promises_spec(path: str) -> bool:
    """Whether a file of this name, in this place, has to hold a spec."""
    return has_spec_suffix(path) or is_model_name(path) or is_index_beside_chunks(path)


def _read_by_content(path: str, stream: BinaryIO, named: bool) -> Iterator[Document]:
    head = stream.read(_HEAD_BYTES)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from treespec_lsp.formats.pt2 import archive

        yield from archive.read_archive(path, stream)
    elif executorch.is_program(head):
        yield from executorch.read_program(path, stream)
    elif head.startswith(_APPLE_DOUBLE):
        return
    elif head.startswith(b"version https://git-lfs."):
        yield blocked(path, None, _LFS_POINTER)
    elif head[:1] == b"\x80" and head[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        yield blocked(path, None, _PICKLE)
    elif (document := _read_unmarked(path, stream, head, named)) and any(document.contents):
        yield document
    elif promised := _BINARY_KINDS.get(path[-4:].lower()):
        # A failed download leaves an error page, in HTML or in JSON, under the model's name.
        message = f"the file does not start as {promised} does" if head else "the file is empty"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))
    elif not head:
        yield blocked(path, None, Obstacle("no-spec", "the file is empty, so it holds no treespec"))


def _read_unmarked(path: str, stream: BinaryIO, head: bytes, named: bool) -> Document | None:
    """A file that no magic bytes give away."""
    if named and b"\0" in head:
        from treespec_lsp.formats.jax import export

        if export.is_export(stream):
            return export.read_export(path, stream)
    return _read_text(path, stream, head, named)


def _read_text(path: str, stream: BinaryIO, head: bytes, named: bool) -> Document | None:
    encoding = detect_encoding(head)
    start = head.decode(encoding, "replace")
    if not is_worth_reading(path, start, named):
        return None
    is_checkpoint = orbax.is_metadata(path, start)
    if len(head) < _HEAD_BYTES and not is_checkpoint:
        return read_encoded(path, None, head, named)
    if (size := stream.seek(0, os.SEEK_END)) > MAX_TEXT_BYTES:
        return blocked(path, None, too_large(size))
    if is_checkpoint:
        stream.seek(0)
        return orbax.read_metadata(path, stream.read(size))
    if size > START and not (named or is_worth_loading(path, pieces_of(stream, encoding))):
        return None
    stream.seek(0)
    return read_encoded(path, None, stream.read(size), named)


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
