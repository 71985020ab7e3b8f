"""The members of a zip archive: their names, and their bytes within a bound."""

import io
import struct
import zipfile
import zlib
from typing import IO, Any

from treespec_lsp.formats.common.archives import Entry, UnpackFault
from treespec_lsp.formats.common.records import MAX_TEXT_BYTES, Obstacle, cannot_unpack, too_large

DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError),
    *(OSError, OverflowError, ValueError, struct.error),
)
# The start of a zip entry: its signature, its method, and the sizes of its name and extra field.
ENTRY_HEADER = struct.Struct("<4s4xH16xHH")
_ENCRYPTED_FLAG = 1
# Seeking in a compressed member unpacks all that comes before.
_MOST_BYTES_UNPACKED = 1 << 24
# From Python 3.14 the default is 128 KiB, which is far more than a header needs.
_BUFFER_BYTES = 8 << 10


def member_name(info: zipfile.ZipInfo) -> str:
    """AOTInductor on Windows writes backslashes."""
    return info.filename.replace("\\", "/")


def listed_fault(info: zipfile.ZipInfo) -> UnpackFault | None:
    """Why the member cannot be unpacked, if the directory shows it."""
    if info.flag_bits & _ENCRYPTED_FLAG:
        return "encrypted"
    # zipfile cannot bound what the other methods unpack, and torch reads none of them.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "compression"
    return None


def unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes | Obstacle:
    if info.file_size > MAX_TEXT_BYTES:
        return too_large(info.file_size)
    if fault := listed_fault(info):
        return cannot_unpack(fault)
    try:
        with archive.open(info) as member:
            # Asking for the stated size stops a member that unpacks to far more.
            return member.read(info.file_size + 1)
    except DAMAGE:
        return cannot_unpack("damaged")


def entry_of(archive: zipfile.ZipFile, info: zipfile.ZipInfo, *, with_header: bool) -> Entry:
    """With `with_header`, the header before the member's bytes has to be in its place too."""
    fault = listed_fault(info)
    if with_header and fault is None:
        try:
            archive.open(info).close()
        except DAMAGE:
            fault = "damaged"
    return Entry(member_name(info), info.file_size, info.CRC, "\\" in info.orig_filename, fault)


class Folder:
    """The members under `top`, by their names in it."""

    def __init__(self, archive: zipfile.ZipFile, top: str) -> None:
        self.archive = archive
        self.top = top
        self.members = {
            member_name(info).removeprefix(top): info
            for info in archive.infolist()
            if member_name(info).startswith(top)
        }

    def read(self, name: str) -> bytes:
        """Nothing, for a member that is missing or damaged."""
        data = unpack(self.archive, self.members[name]) if name in self.members else b""
        return data if isinstance(data, bytes) else b""

    def open_seekable(self, name: str) -> IO[bytes] | None:
        """`None` if seeking in it would take long. Raises one of `DAMAGE`."""
        info, file = self.members[name], self.archive.fp
        if info.compress_type != zipfile.ZIP_STORED or file is None:
            return io.BytesIO(self.read(name)) if info.file_size <= _MOST_BYTES_UNPACKED else None
        file.seek(info.header_offset)
        _, _, *sizes = ENTRY_HEADER.unpack(file.read(ENTRY_HEADER.size))
        member = _Slice(file, file.tell() + sum(sizes), info.file_size)
        return io.BufferedReader(member, _BUFFER_BYTES)


class _Slice(io.RawIOBase):
    """A part of a file. Before Python 3.12, zipfile seeks in a member by reading through it."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._offset = file, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = max(offset + (0, self._offset, self._size)[whence], 0)
        return self._offset

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), self._size - self._offset)
        if length <= 0:
            return 0
        self._file.seek(self._start + self._offset)
        data = self._file.read(length)
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
