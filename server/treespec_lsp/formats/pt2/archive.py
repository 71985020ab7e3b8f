"""A `.pt2` zip archive. Only its directory, its specs and a few small members are read."""

import zipfile
from collections.abc import Iterator
from typing import BinaryIO

from treespec_lsp.formats.common.records import (
    RE_EXPORT_HINT,
    Contents,
    Document,
    Obstacle,
    blocked,
)
from treespec_lsp.formats.pt2 import packing, sample_inputs
from treespec_lsp.formats.pt2.zip_members import (
    DAMAGE,
    ENCRYPTED,
    is_encrypted,
    member_name,
    unpack,
)
from treespec_lsp.formats.pytorch import aotinductor, exported_program
from treespec_lsp.formats.texts import read_encoded

_FORWARD = "/forward.json"
_NO_PROGRAM = Obstacle("unreadable", "the archive holds no program", RE_EXPORT_HINT)
_CHECKPOINT = Obstacle(
    "no-spec",
    "this is a torch.save or TorchScript checkpoint; it holds no treespec",
    "write it with torch.export.save",
)


def read(path: str, stream: BinaryIO) -> Iterator[Document]:
    """A document for each member with specs, and then one if torch would refuse the packing."""
    try:
        archive = zipfile.ZipFile(stream)
    except DAMAGE:
        message = "the zip archive is truncated or damaged: its directory cannot be read"
        yield blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))
        return
    entries = {member_name(info): info for info in archive.infolist()}
    top = packing.top_folder(entries)
    members = [name for name in entries if _may_hold_specs(name, top)]
    # Of the programs whose specs would share a name, the first keeps it.
    members.sort(key=lambda name: (not name.endswith(".json"), name.endswith(_FORWARD), name))
    is_export = any(name.endswith("archive_format") for name in entries)
    if any(is_encrypted(entries[name]) for name in members):
        yield blocked(path, None, ENCRYPTED)
        return
    taken: set[str] = set()
    fault, is_intact = None, True
    for name in members:
        document = _read_member(path, archive, entries[name], is_export)
        prefix = "forward" if name.endswith(_FORWARD) else "aotinductor"
        programs = [
            program.renamed(f"{prefix}/{program.name}".rstrip("/"))
            if program.name in taken
            else program
            for program in document.contents.programs
        ]
        samples = entries.get(sample_inputs.member_for(name)) if name.endswith(".json") else None
        if programs and samples:
            pickled = sample_inputs.pickled_names(archive, samples)
            programs[0] = programs[0]._replace(pickled_names=pickled)
        document.contents = document.contents._replace(programs=programs)
        taken.update(program.name for program in programs)
        is_intact &= document.is_fully_read
        if programs and name.endswith(".json") and document.encoding != "utf-8":
            fault = packing.encoding_fault(name)
        yield document
    if not members and any(name.rpartition("/")[2] == "data.pkl" for name in entries):
        fault = _CHECKPOINT
    elif is_intact and (taken or is_export or path.lower().endswith(".pt2")):
        has_program = members or any(map(_is_misplaced_program, entries))
        fault = fault or (packing.packing_fault(archive) if has_program else _NO_PROGRAM)
    if fault:
        yield blocked(path, None, fault)


def _may_hold_specs(name: str, top: str | None = None) -> bool:
    """`top` is the archive's top folder, if that is known. It may be called `models` itself."""

    def is_in(folder: str) -> bool:
        return top is None or not name.startswith(top) or name.startswith(top + folder)

    if aotinductor.MEMBER.search(name):
        return is_in(packing.COMPILED) and not name.endswith(".kernel.cpp")
    return is_in("models/") and bool(exported_program.MEMBER.search(name))


def _is_misplaced_program(name: str) -> bool:
    """Whether it would be a program in a better place, or is a compiled one without its source."""
    return "/aotinductor/" in name or _may_hold_specs("/".join(name.split("/")[-2:]))


def _read_member(
    path: str, archive: zipfile.ZipFile, info: zipfile.ZipInfo, is_export: bool
) -> Document:
    name, data = member_name(info), unpack(archive, info)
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
