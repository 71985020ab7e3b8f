"""A `.pt2` zip archive. Only its directory and the members that hold specs are read."""

import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from treespec_lsp.sources.common.records import (
    MAX_TEXT_BYTES,
    RE_EXPORT_HINT,
    Contents,
    Document,
    Obstacle,
    blocked,
    too_large,
)
from treespec_lsp.sources.pytorch import aotinductor, exported_program
from treespec_lsp.sources.texts import read_encoded

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError)
_ENCRYPTED_FLAG = 1


def read_archive(path: str, stream: BinaryIO) -> Iterator[Document]:
    try:
        archive = zipfile.ZipFile(stream)
    except (*_DAMAGE, OverflowError):
        message = "the zip archive is truncated or damaged: its directory cannot be read"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))
        return
    members = [info for info in archive.infolist() if _may_hold_specs(info.filename)]
    members.sort(key=lambda info: (not info.filename.endswith(".json"), info.filename))
    names = archive.namelist()
    is_export = any(name.endswith("archive_format") for name in names)
    if not members and any(name.rpartition("/")[2] == "data.pkl" for name in names):
        message = "this is a torch.save or TorchScript checkpoint; it holds no treespec"
        yield blocked(path, None, Obstacle("no-spec", message, "write it with torch.export.save"))
    elif not members and is_export and not any("/aotinductor/" in name for name in names):
        yield blocked(
            path, None, Obstacle("unreadable", "the archive holds no program", RE_EXPORT_HINT)
        )
    elif any(info.flag_bits & _ENCRYPTED_FLAG for info in members):
        hint = "torch cannot load it either; pack it without a password"
        yield blocked(path, None, Obstacle("unreadable", "the archive is encrypted", hint))
    else:
        taken: set[str | None] = set()
        for info in members:
            document = _read_member(path, archive, info, is_export)
            # A program may be packed both as a graph and compiled.
            specs = [
                spec._replace(name=f"aotinductor/{spec.name}") if spec.name in taken else spec
                for spec in document.contents.specs
            ]
            document.contents = document.contents._replace(specs=specs)
            taken.update(spec.name for spec in specs)
            yield document


def _may_hold_specs(name: str) -> bool:
    if aotinductor.MEMBER.search(name):
        return not name.endswith(".kernel.cpp")
    return bool(exported_program.MEMBER.search(name))


def _read_member(
    path: str, archive: zipfile.ZipFile, info: zipfile.ZipInfo, is_export: bool
) -> Document:
    if info.file_size > MAX_TEXT_BYTES:
        return blocked(path, info.filename, too_large(info.file_size))
    # zipfile cannot bound what the other methods unpack, and torch reads none of them.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        message = "the member is compressed by a method that torch cannot read"
        return blocked(path, info.filename, Obstacle("unreadable", message, "use deflate, or none"))
    try:
        with archive.open(info) as member:
            # Asking for the stated size stops a member that unpacks to far more.
            data = member.read(info.file_size + 1)
    except (*_DAMAGE, OverflowError):
        message = "the member is damaged: its contents do not match its stated size and checksum"
        return blocked(path, info.filename, Obstacle("unreadable", message, RE_EXPORT_HINT))
    document = read_encoded(path, info.filename, data, named=False)
    is_program = info.filename.endswith(".json") and (is_export or "/" not in info.filename)
    if is_program and not any(document.contents):
        obstacle = Obstacle(
            "unreadable", "the member is not an exported program's JSON", RE_EXPORT_HINT
        )
        document.contents = Contents(obstacles=[obstacle])
    return document
