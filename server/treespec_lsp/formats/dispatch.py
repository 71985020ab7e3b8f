"""Opens a file, and hands it to the reader that its first bytes call for."""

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
from treespec_lsp.formats.kinds import STREAM_KINDS, Head, model_kind
from treespec_lsp.formats.scanning import pieces_of
from treespec_lsp.formats.texts import START, is_worth_loading, is_worth_reading, read_encoded

_HEAD_BYTES = 4096
_BUFFER_BYTES = 8192  # With a size, `open` does not ask whether the file is a terminal.
# macOS keeps the attributes of `model.pt2` in such a file, `._model.pt2`, on foreign disks.
_APPLE_DOUBLE = b"\x00\x05\x16\x07"
_NOTHING = Obstacle("no-spec", "the file holds no treespec")
_EMPTY = Obstacle("no-spec", "the file is empty, so it holds no treespec")
_EMPTY_MODEL = Obstacle("unreadable", "the file is empty", RE_EXPORT_HINT)
_LFS_POINTER = Obstacle(
    "unreadable", "this is a Git LFS pointer, not the file itself", "fetch it with `git lfs pull`"
)
_PICKLE = Obstacle(
    "no-spec",
    "this is a pickle, such as an old torch.save checkpoint; it holds no treespec",
    "write the model with torch.export.save",
)


def read_file(path: str, *, named: bool = True, with_checksums: bool = False) -> Iterator[Document]:
    """The documents of a file. Whatever goes wrong is an obstacle in one of them.

    A file that is not `named` was met in a walk. It gives nothing if it is not ours, and
    trouble with it counts only if its name, or the chunks beside it, promise a spec. With
    `with_checksums`, every byte of a model's archive is read, and `Archive.damaged` is filled.
    """
    if "\0" in path:  # One file may name another so, but no such file can exist.
        return
    try:
        # Opening a named pipe would wait for a writer, but for this flag.
        with open(path, "rb", _BUFFER_BYTES, opener=_open_without_waiting) as stream:
            if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                yield from read_stream(path, stream, named=named, with_checksums=with_checksums)
                return
        obstacle = Obstacle("unreadable", "this is not a regular file", "pass a stream as `-`")
    except OSError as error:
        obstacle = Obstacle("unreadable", f"cannot read the file: {error.strerror or error}")
        if isinstance(error, FileNotFoundError) and not named:
            return
    if named or promises_spec(path):
        yield blocked(path, None, obstacle)


def read_stream(
    path: str, stream: BinaryIO, *, named: bool = True, with_checksums: bool = False
) -> Iterator[Document]:
    """As `read_file`, for a seekable stream that stands at its start."""
    if is_python(path):
        yield from read_python(path, stream, named)
        return
    found = has_text = False
    for document in _read_by_content(path, stream, named):
        has_text = has_text or bool(document.text)
        if with_checksums and document.archive and document.is_archive:
            from treespec_lsp.formats.pt2.checksums import damaged_members

            document.archive = document.archive._replace(damaged=damaged_members(stream))
        if is_worth_telling(document, named):
            found = True
            yield document
    if named and not found:
        yield blocked(path, None, _NOTHING)
    elif not (found or has_text) and is_index_beside_chunks(path):
        stream.seek(0)
        # A readable LitData index without a spec is no fault, so only a damaged one is kept.
        yield from (each for each in read_stream(path, stream, named=True) if not each.text)


def is_worth_telling(document: Document, named: bool) -> bool:
    programs, obstacles, errors = document.contents
    if programs or errors or document.archive or (named and obstacles):
        return True
    is_damaged = any(obstacle.kind != "no-spec" for obstacle in obstacles)
    return is_damaged and bool(document.member or document.text or promises_spec(document.path))


def is_model_name(path: str) -> bool:
    return model_kind(path) is not None


def promises_spec(path: str) -> bool:
    """Whether a file of this name, in this place, has to hold a spec."""
    return has_spec_suffix(path) or is_model_name(path) or is_index_beside_chunks(path)


def _read_by_content(path: str, stream: BinaryIO, named: bool) -> Iterator[Document]:
    data = stream.read(_HEAD_BYTES)
    encoding = detect_encoding(data)
    head = Head(path, data, data.decode(encoding, "replace"), named)
    for kind in STREAM_KINDS:
        if kind.may_be(head):
            documents = iter(kind.reader.read(path, stream))
            if (first := next(documents, None)) is not None:
                yield first
                yield from documents
                return
    if data.startswith(_APPLE_DOUBLE):
        return
    if data.startswith(b"version https://git-lfs."):
        yield blocked(path, None, _LFS_POINTER)
    elif data[:1] == b"\x80" and data[1:2] in (b"\x02", b"\x03", b"\x04", b"\x05"):
        yield blocked(path, None, _PICKLE)
    elif (document := _read_text(head, stream, encoding)) and any(document.contents):
        yield document
    elif not data:
        yield blocked(path, None, _EMPTY_MODEL if is_model_name(path) else _EMPTY)
    elif (promised := model_kind(path)) and not promised.may_be(head):
        # A failed download leaves an error page, in HTML or in JSON, under the model's name.
        message = f"the file does not start as {promised.description} does"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))


def _read_text(head: Head, stream: BinaryIO, encoding: str) -> Document | None:
    path, named = head.path, head.is_named
    if not is_worth_reading(path, head.text, named):
        return None
    if len(head.data) < _HEAD_BYTES:
        return read_encoded(path, None, head.data, named)
    if (size := stream.seek(0, os.SEEK_END)) > MAX_TEXT_BYTES:
        return blocked(path, None, too_large(size))
    if size > START and not (named or is_worth_loading(path, pieces_of(stream, encoding))):
        return None
    stream.seek(0)
    return read_encoded(path, None, stream.read(size), named)


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
