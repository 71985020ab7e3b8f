"""One member of a zip archive: its name, and its bytes within a bound."""

import zipfile
import zlib

from treespec_lsp.formats.common.records import MAX_TEXT_BYTES, RE_EXPORT_HINT, Obstacle, too_large

DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError),
    *(OSError, OverflowError, ValueError),
)
ENCRYPTED = Obstacle(
    "unreadable",
    "the archive is encrypted",
    "torch cannot load it either; pack it without a password",
)
_ENCRYPTED_FLAG = 1


def member_name(info: zipfile.ZipInfo) -> str:
    """AOTInductor on Windows writes backslashes."""
    return info.filename.replace("\\", "/")


def is_encrypted(info: zipfile.ZipInfo) -> bool:
    return bool(info.flag_bits & _ENCRYPTED_FLAG)


def unpack(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, *, only_open: bool = False
) -> bytes | Obstacle:
    """With `only_open`, the member's header is checked and no bytes are read."""
    if info.file_size > MAX_TEXT_BYTES and not only_open:
        return too_large(info.file_size)
    if is_encrypted(info):
        return ENCRYPTED
    # zipfile cannot bound what the other methods unpack, and torch reads none of them.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        message = "the member is compressed by a method that torch cannot read"
        return Obstacle("unreadable", message, "use deflate, or none")
    try:
        with archive.open(info) as member:
            # Asking for the stated size stops a member that unpacks to far more.
            return b"" if only_open else member.read(info.file_size + 1)
    except DAMAGE:
        message = "the member is damaged: its contents do not match its stated size and checksum"
        return Obstacle("unreadable", message, RE_EXPORT_HINT)
