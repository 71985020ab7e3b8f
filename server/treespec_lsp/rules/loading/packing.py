"""What torch's loaders demand of the names and the small members of a `.pt2` archive.

There are three loaders. The one for exported programs is strict about every entry. The one for
compiled models looks only into their folders, and the one for the flat layout of torch 2.7 and
older only at the members that it needs.
"""

from collections.abc import Iterator
from itertools import islice

from treespec_core._internal import quote
from treespec_lsp.formats.common.archives import (
    COMPILED_FOLDER,
    FLAT_PROGRAM,
    Archive,
    ExportedParts,
    Weight,
    marked_folder,
)
from treespec_lsp.formats.common.records import RE_EXPORT_HINT, Document, cannot_unpack
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding
from treespec_lsp.rules.unreadable_file import RULE
from treespec_lsp.text.lines import Span

_MARKERS = {"archive_format": b"pt2", "archive_version": b"0"}
_CONTAINER_VERSIONS = {b"%d" % number for number in range(1, 11)}
_REPACK = (
    "unpack it, and from the folder above the one that holds `archive_format` run "
    "`zip -rD new.pt2 FOLDER -x '*.DS_Store' '*/._*'`"
)
_REPACK_FLAT = f"unpack it, and in the folder that holds `{FLAT_PROGRAM}` run `zip -r new.pt2 .`"


def check_packing(document: Document, project: Project) -> Iterator[Finding]:
    """Only the first fault, since one slip in packing makes many."""
    if document.archive and document.is_archive:
        yield from islice(_faults(document.archive), 1)


def is_well_packed(archive: Archive) -> bool:
    """If it is not, what it seems to lack may only be out of place."""
    return next(_faults(archive), None) is None


def check_compiled_parts(document: Document, project: Project) -> Iterator[Finding]:
    """A package without these still gives its signature, so only loading it fails."""
    archive = document.archive
    if not (archive and document.is_archive):
        return
    for model in archive.compiled:
        parts = {"library": model.has_library, "metadata": model.has_metadata}
        missing = " and no ".join(part for part, is_there in parts.items() if not is_there)
        if missing and is_well_packed(archive):
            hint = "compile it again with `aoti_compile_and_package`, and keep all its files"
            yield _fault(f"the compiled model {quote(model.name, 200)} has no {missing}", hint)


def _fault(message: str, hint: str = _REPACK) -> Finding:
    return Finding(RULE, Span(0, 0), f"torch cannot load this archive: {message}", hint)


class _TopFolder:
    """The entries in which the loader looks, by their names in that folder."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.entries = {
            entry.name.removeprefix(archive.top): entry
            for entry in archive.entries
            if entry.name.startswith(archive.top)
        }

    def quoted(self, name: str) -> str:
        return quote(self.archive.top + name, 200)

    def inside(self, folder: str) -> list[str]:
        return [name for name in self.entries if name.startswith(folder)]

    def require(self, *names: str, hint: str = RE_EXPORT_HINT) -> Iterator[Finding]:
        """A fault unless one of `names` is there. The first is the usual one."""
        if not any(name in self.entries for name in names):
            yield _fault(f"{self.quoted(names[0])} is missing", hint)

    def require_unpackable(self, name: str) -> Iterator[Finding]:
        if name not in self.entries:
            yield from self.require(name)
        elif fault := self.entries[name].fault:
            obstacle = cannot_unpack(fault)
            yield _fault(f"in {self.quoted(name)}, {obstacle.message}", obstacle.hint or _REPACK)


def _faults(archive: Archive) -> Iterator[Finding]:
    folder = _TopFolder(archive)
    for name in archive.not_utf8:
        if not name.startswith(f"{archive.top}extra/"):
            hint = "save it as UTF-8 without a byte order mark, and pack the archive again"
            yield _fault(f"{quote(name, 200)} is not plain UTF-8", hint)
    if archive.layout == "flat":
        yield from _flat_faults(folder)
    elif archive.layout == "compiled":
        yield from _package_faults(folder)
    else:
        yield from _name_faults(archive)
        yield from _program_faults(folder)


def _flat_faults(folder: _TopFolder) -> Iterator[Finding]:
    if FLAT_PROGRAM not in folder.entries:
        yield _fault(f"{FLAT_PROGRAM} is in a folder, and has to be at the top", _REPACK_FLAT)
    yield from folder.require("version")
    yield from folder.require("serialized_state_dict.pt", "serialized_state_dict.json")
    # Older schemas are for older releases of torch, which did not all write these two.
    if folder.archive.markers.get("version", b"").startswith(b"8."):
        yield from folder.require("serialized_constants.pt", "serialized_constants.json")
        yield from folder.require("serialized_example_inputs.pt")
    for parts in folder.archive.exported:
        yield from _pickle_faults(folder, parts, "serialized_example_inputs.pt")


def _package_faults(folder: _TopFolder) -> Iterator[Finding]:
    if folder.archive.top == "/" or not folder.inside(COMPILED_FOLDER):
        yield _fault(
            f"{COMPILED_FOLDER} has to be directly inside one top folder, which comes first"
        )
    for name in _MARKERS:
        if name in folder.entries:
            yield from _marker_faults(folder, name)
    yield from _compiled_model_faults(folder)


def _compiled_model_faults(folder: _TopFolder) -> Iterator[Finding]:
    for name in folder.inside(COMPILED_FOLDER):
        if not name.endswith("/"):
            yield from folder.require_unpackable(name)
        elif name != COMPILED_FOLDER:
            yield _fault(f"it has an entry for the folder {folder.quoted(name)}")


def _name_faults(archive: Archive) -> Iterator[Finding]:
    """Every entry has to be in the top folder, which is the folder of the first."""
    top = marked_folder([entry.name for entry in archive.entries])
    if top is None:
        top = archive.top
    elif top.count("/") != 1:
        where = f"inside {quote(top, 200)}" if top else "at the top"
        yield _fault(f"its files are {where}, and have to be in exactly one top folder")
    checksums: dict[str, int] = {}
    for entry in archive.entries:
        name = entry.name
        if not name.startswith(top):
            yield _fault(f"{quote(name, 200)} is outside the top folder {quote(top, 200)}")
        elif entry.has_backslashes and not name.startswith((top + COMPILED_FOLDER, f"{top}extra/")):
            yield _fault(f"the name of {quote(name, 200)} is written with backslashes")
        elif checksums.setdefault(name, entry.checksum) != entry.checksum:
            message = f"the archive has two different members named {quote(name, 200)}"
            yield Finding(RULE, Span(0, 0), f"{message}, and torch may load either", _REPACK)


def _program_faults(folder: _TopFolder) -> Iterator[Finding]:
    archive = folder.archive
    for name in folder.inside("models/"):
        if name.endswith("/"):
            yield _fault(f"it has an entry for the folder {folder.quoted(name)}")
        elif not name.endswith(".json") or "/._" in name:
            yield _fault(f"{folder.quoted(name)} is not a program, and is among the programs")
    for name in _MARKERS:
        yield from folder.require_unpackable(name)
        yield from _marker_faults(folder, name)
    hint = "pack the hidden folder `.data` too: name the top folder to zip, and not `FOLDER/*`"
    yield from folder.require(".data/version", "version", hint=hint)
    version = ".data/version" if ".data/version" in folder.entries else "version"
    if archive.markers.get(version, b"").strip() not in _CONTAINER_VERSIONS:
        yield _fault(f"{folder.quoted(version)} holds no version that it reads", RE_EXPORT_HINT)
    for parts in archive.exported:
        yield from _data_faults(folder, parts)
    for name in archive.not_utf8:
        yield _fault(f"the extra file {quote(name, 200)} is not UTF-8 text")
    yield from _compiled_model_faults(folder)
    if not (folder.inside("models/") or archive.compiled):
        yield _fault(f"{folder.quoted('models/')} holds no program", RE_EXPORT_HINT)


def _marker_faults(folder: _TopFolder, name: str) -> Iterator[Finding]:
    found, expected = folder.archive.markers.get(name, b""), _MARKERS[name]
    if found != expected:
        text = quote(found.decode(errors="replace"))
        message = f"{folder.quoted(name)} holds {text} instead of {quote(expected.decode())}"
        yield _fault(message, RE_EXPORT_HINT)


def _data_faults(folder: _TopFolder, parts: ExportedParts) -> Iterator[Finding]:
    """A program needs its sample inputs, and each weight and constant that its tables list."""
    samples = f"data/sample_inputs/{parts.name}.pt"
    yield from folder.require_unpackable(samples)
    for table, weights in parts.tables.items():
        yield from folder.require_unpackable(table)
        if weights is None:
            yield _fault(f"{folder.quoted(table)} is damaged", RE_EXPORT_HINT)
        for weight in weights or ():
            yield from _weight_faults(folder, weight)
    yield from _pickle_faults(folder, parts, samples)


def _pickle_faults(folder: _TopFolder, parts: ExportedParts, samples: str) -> Iterator[Finding]:
    for name, pickle in {samples: parts.samples, **parts.weight_pickles}.items():
        if not pickle.is_whole:
            yield _fault(f"{folder.quoted(name)} is truncated or damaged", RE_EXPORT_HINT)


def _weight_faults(folder: _TopFolder, weight: Weight) -> Iterator[Finding]:
    """An empty file loads, and is a fault of its own."""
    yield from folder.require_unpackable(weight.member)
    size = weight.stored_bytes or 0
    if 0 < size < weight.least_bytes < 1 << 63:
        need = f"needs {weight.least_bytes:,}"
    elif weight.element_bytes and size % weight.element_bytes:
        need = f"needs a multiple of {weight.element_bytes}"
    else:
        return
    stored = f"{folder.quoted(weight.member)} has {size:,} bytes"
    yield _fault(f"{stored}, and {quote(weight.name, 200)} {need}", RE_EXPORT_HINT)


CHECKS = [FileCheck(check_packing), FileCheck(check_compiled_parts, is_about_loading=True)]
