"""A `.pt2` zip archive. Only its directory, its specs and a few small members are read."""

import zipfile
from collections.abc import Sequence
from typing import BinaryIO

from treespec_lsp.formats.common.archives import COMPILED_FOLDER, marked_folder
from treespec_lsp.formats.common.records import (
    RE_EXPORT_HINT,
    Contents,
    Document,
    Obstacle,
    blocked,
    cannot_unpack,
)
from treespec_lsp.formats.pt2.facts import archive_facts
from treespec_lsp.formats.pt2.zip_members import DAMAGE, listed_fault, member_name, unpack
from treespec_lsp.formats.pytorch import aotinductor, exported_program
from treespec_lsp.formats.texts import read_encoded

_FORWARD = "/forward.json"
_NO_PROGRAM = Obstacle("unreadable", "the archive holds no program", RE_EXPORT_HINT)
_CHECKPOINT = Obstacle(
    "no-spec",
    "this is a torch.save or TorchScript checkpoint; it holds no treespec",
    "write it with torch.export.save",
)


def read(path: str, stream: BinaryIO) -> list[Document]:
    """A document for each member with specs, and then one for the archive, if it is a model's."""
    try:
        archive = zipfile.ZipFile(stream)
    except DAMAGE:
        message = "the zip archive is truncated or damaged: its directory cannot be read"
        return [blocked(path, None, Obstacle("unreadable", message, RE_EXPORT_HINT))]
    entries = {member_name(info): info for info in archive.infolist()}
    top = marked_folder(list(entries))
    members = [name for name in entries if _may_hold_specs(name, top)]
    if not members and any(name.rpartition("/")[2] == "data.pkl" for name in entries):
        return [blocked(path, None, _CHECKPOINT)]
    if any(listed_fault(entries[name]) == "encrypted" for name in members):
        return [blocked(path, None, cannot_unpack("encrypted"))]

    # Of the programs that would share a name, the first keeps it.
    members.sort(key=lambda name: (not name.endswith(".json"), name.endswith(_FORWARD), name))
    documents = [_read_member(path, archive, entries[name], top is not None) for name in members]
    _rename_repeated_programs(documents)
    has_programs = any(document.contents.programs for document in documents)
    is_model = has_programs or top is not None or path.lower().endswith(".pt2")
    if not (is_model and all(document.is_fully_read for document in documents)):
        return documents
    if not members and not any(map(_is_misplaced_program, entries)):
        return [blocked(path, None, _NO_PROGRAM)]

    facts = archive_facts(archive, documents)
    samples = {parts.member: parts.samples for parts in facts.exported}
    for document in documents:
        document.archive = facts
        if document.member in samples:
            main, *submodules = document.contents.programs
            main = main._replace(pickled_names=samples[document.member].names)
            document.contents = document.contents._replace(programs=[main, *submodules])
    return [*documents, Document(path, archive=facts)]


def _rename_repeated_programs(documents: Sequence[Document]) -> None:
    taken: set[str] = set()
    for document in documents:
        prefix = "forward" if (document.member or "").endswith(_FORWARD) else "aotinductor"
        programs = [
            program.renamed(f"{prefix}/{program.name}".rstrip("/"))
            if program.name in taken
            else program
            for program in document.contents.programs
        ]
        document.contents = document.contents._replace(programs=programs)
        taken.update(program.name for program in programs)


def _may_hold_specs(name: str, top: str | None = None) -> bool:
    """`top` is the archive's top folder, if that is known. It may be called `models` itself."""

    def is_in(folder: str) -> bool:
        return top is None or not name.startswith(top) or name.startswith(top + folder)

    if aotinductor.MEMBER.search(name):
        return is_in(COMPILED_FOLDER) and not name.endswith(".kernel.cpp")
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
