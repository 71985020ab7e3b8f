"""A `.pt2` zip archive. Only its directory, its specs and a few small members are read."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from treespec_lsp.sources import packing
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

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError),
    *(OSError, OverflowError, ValueError),
)
_ENCRYPTED = Obstacle(
    "unreadable",
    "the archive is encrypted",
    "torch cannot load it either; pack it without a password",
)
_CHECKPOINT = Obstacle(
    "no-spec",
    "this is a torch.save or TorchScript checkpoint; it holds no treespec",
    "write it with torch.export.save",
)


def read_archive(path: str, stream: BinaryIO) -> Iterator[Document]:
    """A document for each member with specs, and then one if torch would refuse the packing."""
    try:
        archive = zipfile.ZipFile(stream)
    except _DAMAGE:
        message = "the zip archive is truncated or damaged: its directory cannot be read"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))
        return
    entries = {packing.member_name(info): info for info in archive.infolist()}
    members = sorted(filter(_may_hold_specs, entries), key=lambda it: (it[-5:] != ".json", it))
    is_export = any(name.endswith("archive_format") for name in entries)
    if any(packing.is_encrypted(entries[name]) for name in members):
        yield blocked(path, None, _ENCRYPTED)
        return
    taken: set[str | None] = set()
    fault, is_intact = None, True
    for name in members:
        document = _read_member(path, archive, entries[name], is_export)
        # A program may be packed both as a graph and compiled.
        specs = [
            spec._replace(name=f"aotinductor/{spec.name}") if spec.name in taken else spec
            for spec in document.contents.specs
        ]
        document.contents = document.contents._replace(specs=specs)
        taken.update(spec.name for spec in specs)
        is_intact &= document.is_fully_read
        if specs and name.endswith(".json") and document.encoding != "utf-8":
            fault = packing.encoding_fault(name)
        yield document
    if not members and any(name.rpartition("/")[2] == "data.pkl" for name in entries):
        fault = _CHECKPOINT
    elif is_intact and (taken or is_export or path.lower().endswith(".pt2")):
        fault = fault or _packing_fault(archive, list(entries))
    if fault:
        yield blocked(path, None, fault)


def _may_hold_specs(name: str) -> bool:
    if aotinductor.MEMBER.search(name):
        return not name.endswith(".kernel.cpp")
    return bool(exported_program.MEMBER.search(name))


def _packing_fault(archive: zipfile.ZipFile, names: list[str]) -> Obstacle | None:
    # A program in the wrong folder counts here, so that the fault can say where it belongs.
    has_program = any(
        "/aotinductor/" in name or _may_hold_specs("/".join(name.split("/")[-2:])) for name in names
    )
    if has_program or any(map(_may_hold_specs, names)):
        return packing.packing_fault(archive.infolist(), partial(_unpack, archive))
    return Obstacle("unreadable", "the archive holds no program", RE_EXPORT_HINT)


def _unpack(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes | Obstacle:
    if info.file_size > MAX_TEXT_BYTES:
        return too_large(info.file_size)
    if packing.is_encrypted(info):
        return _ENCRYPTED
    # zipfile cannot bound what the other methods unpack, and torch reads none of them.
    if not packing.has_known_compression(info):
        message = "the member is compressed by a method that torch cannot read"
        return Obstacle("unreadable", message, "use deflate, or none")
    try:
        with archive.open(info) as member:
            # Asking for the stated size stops a member that unpacks to far more.
            return member.read(info.file_size + 1)
    except _DAMAGE:
        message = "the member is damaged: its contents do not match its stated size and checksum"
        return Obstacle("unreadable", message, RE_EXPORT_HINT)


def _read_member(
    path: str, archive: zipfile.ZipFile, info: zipfile.ZipInfo, is_export: bool
) -> Document:
    name, data = packing.member_name(info), _unpack(archive, info)
    if isinstance(data, Obstacle):
        return blocked(path, name, data)
    document = read_encoded(path, name, data, named=False)
    is_program = name.endswith(".json") and (is_export or "/" not in name)
    if is_program and not any(document.contents):
        obstacle = Obstacle(
            "unreadable", "the member is not an exported program's JSON", RE_EXPORT_HINT
        )
        document.contents = Contents(obstacles=[obstacle])
    return document
