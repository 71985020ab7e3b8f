"""Gathers the facts of a model's archive from its directory and a few small members."""

import io
import zipfile
from collections.abc import Sequence

from treespec_lsp.formats.common.archives import (
    COMPILED_FOLDER,
    FLAT_PROGRAM,
    Archive,
    CompiledModel,
    Layout,
    marked_folder,
)
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.pt2.weights import exported_parts
from treespec_lsp.formats.pt2.zip_members import Folder, entry_of, member_name

_MARKERS = ("archive_format", "archive_version", ".data/version", "version")
_MOST_EXTRA_BYTES = 1 << 20


def archive_facts(archive: zipfile.ZipFile, documents: Sequence[Document]) -> Archive:
    """`documents` are those of its members with specs."""
    layout, top = _layout_and_top(list(map(member_name, archive.infolist())))
    folder = Folder(archive, top)
    graphs = {each.member: each for each in documents if each.member and each.graph}
    exported = [
        exported_parts(folder, member, document.graph)
        for member, document in graphs.items()
        if member == FLAT_PROGRAM or member.startswith(f"{top}models/")
    ]
    if layout == "raw" and exported and not any(parts.tables for parts in exported):
        layout = "pickled"
    compiled: list[CompiledModel] = []
    if any(name.startswith(COMPILED_FOLDER) for name in folder.members):
        from treespec_lsp.formats.pt2.compiled import compiled_models

        compiled = compiled_models(folder, documents)
    # A hole in a download shows in the headers, but over a network each would be a request.
    with_header = _is_on_disk(archive)
    return Archive(
        layout,
        top,
        [entry_of(archive, info, with_header=with_header) for info in archive.infolist()],
        {name: folder.read(name) for name in _MARKERS if name in folder.members},
        exported,
        compiled,
        [member for member, document in graphs.items() if document.encoding != "utf-8"]
        + _binary_extra_files(folder),
    )


def _layout_and_top(names: Sequence[str]) -> tuple[Layout, str]:
    """Which loader it is meant for, even if it is badly packed, and where that one looks."""
    marked = marked_folder(names)
    paths = [f"/{name.removeprefix(marked or '')}" for name in names if "/._" not in name]
    if marked is None and any(path.endswith(f"/{FLAT_PROGRAM}") for path in paths):
        return "flat", ""
    has_graph = any("/models/" in path and path.endswith(".json") for path in paths)
    if has_graph or not any(f"/{COMPILED_FOLDER}" in path for path in paths):
        return "raw", names[0].partition("/")[0] + "/"
    # The top folder is what the first two entries share. Packages of old releases have none.
    tops = {"".join(name.partition("/")[:2]) for name in names[:2]}
    return "compiled", tops.pop() if len(tops) == 1 else ""


def _binary_extra_files(folder: Folder) -> list[str]:
    found = []
    for name, info in folder.members.items():
        if name.startswith("extra/") and info.file_size <= _MOST_EXTRA_BYTES:
            try:
                folder.read(name).decode()
            except UnicodeDecodeError:
                found.append(folder.top + name)
    return found


def _is_on_disk(archive: zipfile.ZipFile) -> bool:
    return isinstance(getattr(archive.fp, "raw", None), io.FileIO)
