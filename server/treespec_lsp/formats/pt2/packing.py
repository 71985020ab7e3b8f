"""What torch's loaders demand of the names and the small members of a `.pt2` archive.

There are three loaders. The one for exported programs is strict about every entry. The one for
compiled models looks only into their folders, and the one for the flat layout of torch 2.7 and
older only at the members that it needs.
"""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence

from treespec_core._internal import quote
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.common.records import RE_EXPORT_HINT, Obstacle
from treespec_lsp.formats.pt2.zip_members import member_name, unpack
from treespec_lsp.formats.pytorch.graph_values import stored_bytes

_FLAT_PROGRAM = "serialized_exported_program.json"
COMPILED = "data/aotinductor/"
_MARKERS = {"archive_format": b"pt2", "archive_version": b"0"}
_CONTAINER_VERSIONS = {b"%d" % number for number in range(1, 11)}
_MOST_BYTES_READ = 1 << 20
_REPACK = (
    "unpack it, and from the folder above the one that holds `archive_format` run "
    "`zip -rD new.pt2 FOLDER -x '*.DS_Store' '*/._*'`"
)
_REPACK_FLAT = f"unpack it, and in the folder that holds `{_FLAT_PROGRAM}` run `zip -r new.pt2 .`"


def top_folder(names: Iterable[str]) -> str | None:
    """The folder of `archive_format`, with its slash; `None` if there is no such member."""
    markers = (name for name in names if f"/{name}".endswith("/archive_format"))
    return min((name.removesuffix("archive_format") for name in markers), key=len, default=None)


def packing_fault(archive: zipfile.ZipFile) -> Obstacle | None:
    """The first reason why torch would refuse an archive that is meant as a model."""
    names = list(map(member_name, archive.infolist()))
    top = top_folder(names)
    paths = [f"/{name.removeprefix(top or '')}" for name in names if "/._" not in name]
    has_graph = any("/models/" in path and path.endswith(".json") for path in paths)
    if top is None and any(path.endswith(f"/{_FLAT_PROGRAM}") for path in paths):
        faults = _flat_faults(_Folder(archive, ""))
    elif not has_graph and any(f"/{COMPILED}" in path for path in paths):
        faults = _compiled_faults(archive)
    else:
        faults = _program_faults(archive)
    return next(faults, None)


def encoding_fault(name: str) -> Obstacle:
    """For a program that we can decode and torch cannot."""
    hint = "save it as UTF-8 without a byte order mark, and pack the archive again"
    return _fault(f"{quote(name, 200)} is not plain UTF-8", hint)


def _fault(message: str, hint: str = _REPACK) -> Obstacle:
    return Obstacle("badly-packed", f"torch cannot load this archive: {message}", hint)


class _Folder:
    """The entries under `top`, by their names in it."""

    def __init__(self, archive: zipfile.ZipFile, top: str) -> None:
        self.top = top
        self.entries = {
            name.removeprefix(top): info
            for info in archive.infolist()
            if (name := member_name(info)).startswith(top)
        }
        self._archive = archive

    def quoted(self, name: str) -> str:
        return quote(self.top + name, 200)

    def inside(self, folder: str) -> list[str]:
        return [name for name in self.entries if name.startswith(folder)]

    def size(self, name: str) -> int:
        return self.entries[name].file_size if name in self.entries else 0

    def read(self, name: str) -> bytes:
        """Nothing, for a member that is missing or damaged."""
        data = unpack(self._archive, self.entries[name]) if name in self.entries else b""
        return data if isinstance(data, bytes) else b""

    def require(self, *names: str, hint: str = RE_EXPORT_HINT) -> Iterator[Obstacle]:
        """A fault unless one of `names` is there. The first is the usual one."""
        if not any(name in self.entries for name in names):
            yield _fault(f"{self.quoted(names[0])} is missing", hint)

    def unpackable(self, *names: str) -> Iterator[Obstacle]:
        for name in names:
            if name not in self.entries:
                yield from self.require(name)
                continue
            opened = unpack(self._archive, self.entries[name], only_open=True)
            if isinstance(opened, Obstacle):
                yield _fault(f"in {self.quoted(name)}, {opened.message}", opened.hint or _REPACK)


def _flat_faults(folder: _Folder) -> Iterator[Obstacle]:
    if _FLAT_PROGRAM not in folder.entries:
        yield _fault(f"{_FLAT_PROGRAM} is in a folder, and has to be at the top", _REPACK_FLAT)
    yield from folder.require("version")
    yield from folder.require("serialized_state_dict.pt", "serialized_state_dict.json")
    # Older schemas are for older releases of torch, which did not all write these two.
    if folder.read("version").startswith(b"8."):
        yield from folder.require("serialized_constants.pt", "serialized_constants.json")
        yield from folder.require("serialized_example_inputs.pt")


def _compiled_faults(archive: zipfile.ZipFile) -> Iterator[Obstacle]:
    # The top folder is what the first two entries share. Packages of old releases have none.
    tops = {"".join(member_name(info).partition("/")[:2]) for info in archive.infolist()[:2]}
    folder = _Folder(archive, tops.pop() if len(tops) == 1 else "")
    if folder.top == "/" or not folder.inside(COMPILED):
        yield _fault(f"{COMPILED} has to be directly inside one top folder, which comes first")
    for name, expected in _MARKERS.items():
        if name in folder.entries:
            yield from _marker_faults(folder, name, expected)
    yield from _compiled_model_faults(folder)


def _compiled_model_faults(folder: _Folder) -> Iterator[Obstacle]:
    for name in folder.inside(COMPILED):
        if not name.endswith("/"):
            yield from folder.unpackable(name)
        elif name != COMPILED:
            yield _fault(f"it has an entry for the folder {folder.quoted(name)}")


def _program_faults(archive: zipfile.ZipFile) -> Iterator[Obstacle]:
    entries = archive.infolist()
    yield from _name_faults(entries)
    folder = _Folder(archive, member_name(entries[0]).partition("/")[0] + "/")
    for name in folder.inside("models/"):
        if name.endswith("/"):
            yield _fault(f"it has an entry for the folder {folder.quoted(name)}")
        elif not name.endswith(".json") or "/._" in name:
            yield _fault(f"{folder.quoted(name)} is not a program, and is among the programs")
    for name, expected in _MARKERS.items():
        yield from folder.unpackable(name)
        yield from _marker_faults(folder, name, expected)
    hint = "pack the hidden folder `.data` too: name the top folder to zip, and not `FOLDER/*`"
    yield from folder.require(".data/version", "version", hint=hint)
    version = ".data/version" if ".data/version" in folder.entries else "version"
    if folder.read(version).strip() not in _CONTAINER_VERSIONS:
        yield _fault(f"{folder.quoted(version)} holds no version that it reads", RE_EXPORT_HINT)
    for name in folder.inside("models/"):
        yield from _data_faults(folder, name.removeprefix("models/").removesuffix(".json"))
    for name in folder.inside("extra/"):
        if folder.size(name) <= _MOST_BYTES_READ and not _is_utf8(folder.read(name)):
            yield _fault(f"the extra file {folder.quoted(name)} is not UTF-8 text")
    yield from _compiled_model_faults(folder)


def _name_faults(entries: Sequence[zipfile.ZipInfo]) -> Iterator[Obstacle]:
    """Every entry has to be in the top folder, which is the folder of the first."""
    names = list(map(member_name, entries))
    top = top_folder(names)
    if top is None:
        top = names[0].partition("/")[0] + "/"
    elif top.count("/") != 1:
        where = f"inside {quote(top, 200)}" if top else "at the top"
        yield _fault(f"its files are {where}, and have to be in exactly one top folder")
    checksums: dict[str, int] = {}
    for name, info in zip(names, entries, strict=True):
        if not name.startswith(top):
            yield _fault(f"{quote(name, 200)} is outside the top folder {quote(top, 200)}")
        elif "\\" in info.orig_filename and not name.startswith((top + COMPILED, f"{top}extra/")):
            yield _fault(f"the name of {quote(name, 200)} is written with backslashes")
        elif checksums.setdefault(name, info.CRC) != info.CRC:
            message = f"the archive has two different members named {quote(name, 200)}"
            yield Obstacle("badly-packed", f"{message}, and torch may load either", _REPACK)


def _marker_faults(folder: _Folder, name: str, expected: bytes) -> Iterator[Obstacle]:
    if (found := folder.read(name)) != expected:
        text = quote(found.decode(errors="replace"))
        message = f"{folder.quoted(name)} holds {text} instead of {quote(expected.decode())}"
        yield _fault(message, RE_EXPORT_HINT)


def _data_faults(folder: _Folder, program: str) -> Iterator[Obstacle]:
    """A program needs its sample inputs, and each weight and constant that its tables list."""
    yield from _sample_faults(folder, f"data/sample_inputs/{program}.pt")
    for kind in ("weights", "constants"):
        if f"data/{kind}/{program}.pt" in folder.entries:  # One pickle, as torch 2.8 wrote them.
            continue
        table = f"data/{kind}/{program}_{kind}_config.json"
        yield from folder.unpackable(table)
        try:
            listed = pick(json.loads(folder.read(table).decode()), dict, "config")
        except (ValueError, RecursionError):
            listed = None
        if listed is None:
            yield _fault(f"{folder.quoted(table)} is damaged", RE_EXPORT_HINT)
        else:
            for key, entry in listed.items():
                if file := pick(entry, str, "path_name"):
                    yield from _weight_faults(folder, f"data/{kind}/{file}", key, entry)


def _sample_faults(folder: _Folder, name: str) -> Iterator[Obstacle]:
    """They are a zip archive of their own, a bare pickle, or empty."""
    yield from folder.unpackable(name)
    if 0 < folder.size(name) <= _MOST_BYTES_READ:
        data = folder.read(name)
        if not (data.startswith(b"\x80") or zipfile.is_zipfile(io.BytesIO(data))):
            yield _fault(f"{folder.quoted(name)} is truncated or damaged", RE_EXPORT_HINT)


def _weight_faults(folder: _Folder, name: str, key: str, entry: object) -> Iterator[Obstacle]:
    """An empty file stands for a weight that has no data, and torch fills it with zeros."""
    yield from folder.unpackable(name)
    needed = (
        0 if pick(entry, bool, "use_pickle") else stored_bytes(pick(entry, dict, "tensor_meta"))
    )
    if 0 < (size := folder.size(name)) < needed < 1 << 63:
        message = (
            f"{folder.quoted(name)} has {size:,} bytes, and {quote(key, 200)} needs {needed:,}"
        )
        yield _fault(message, RE_EXPORT_HINT)


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
