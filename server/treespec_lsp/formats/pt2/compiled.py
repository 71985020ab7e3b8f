"""What the models of an AOTInductor package were compiled for."""

import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from treespec_lsp.formats.common.archives import COMPILED_FOLDER, CompiledModel
from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.common.records import Document
from treespec_lsp.formats.pt2.zip_members import Folder

_LIBRARY_SUFFIXES = (".so", ".pyd", ".dll", ".dylib")
_METADATA = "_metadata.json"
_ELF_MACHINES = {"EM_386": "i686", "EM_PPC64": "ppc64le", "EM_RISCV": "riscv64", "EM_S390": "s390x"}
_SYMBOL_VERSION = re.compile(r"(GLIBC|GLIBCXX|CXXABI)_([0-9]{1,9}(?:\.[0-9]{1,9})*)")
# The lists of a damaged library may run in circles.
_MOST_LISTED = 100


class _Library(NamedTuple):
    machine: str
    versions: dict[str, str]


def compiled_models(folder: Folder, documents: Sequence[Document]) -> list[CompiledModel]:
    """`documents` have the C++ wrappers, which record the compiler's command."""
    files_by_model: dict[str, list[str]] = {}
    for name in folder.members:
        model, _, file = name.removeprefix(COMPILED_FOLDER).partition("/")
        if name.startswith(COMPILED_FOLDER) and file and not file.startswith("."):
            files_by_model.setdefault(model, []).append(name)
    native = {each.member for each in documents if "-march=native" in each.text}
    return [
        _model(folder, model, files, any(folder.top + name in native for name in files))
        for model, files in files_by_model.items()
    ]


def _model(folder: Folder, name: str, files: Sequence[str], is_native: bool) -> CompiledModel:
    libraries = [file for file in files if file.endswith(_LIBRARY_SUFFIXES)]
    descriptions = [file for file in files if file.endswith(_METADATA)]
    # Each source has the same metadata beside it, and the loader opens that of the last.
    sources = [file.removesuffix(".cpp") for file in files if file.endswith(".cpp")]
    if sources:
        descriptions = [file for file in descriptions if file == sources[-1] + _METADATA]
    metadata = _json(folder.read(descriptions[0])) if descriptions else None
    library = _read_elf(folder, libraries[0]) if libraries else None

    def stated(key: str) -> str | None:
        return pick(metadata, str, f"AOTI_{key}") or None

    return CompiledModel(
        name,
        has_library=bool(libraries) or any(file.endswith("_compile_flags.json") for file in files),
        has_metadata=isinstance(metadata, dict),
        device=stated("DEVICE_KEY"),
        system="linux" if library else stated("PLATFORM"),
        machine=library.machine if library else stated("MACHINE"),
        instruction_set=stated("CPU_ISA"),
        is_native=is_native,
        gpu_architecture=stated("COMPUTE_CAPABILITY"),
        library_versions=library.versions if library else {},
    )


def _json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _read_elf(folder: Folder, name: str) -> _Library | None:
    """Only its headers and its list of needed versions are read. `None` if it is no ELF file."""
    from elftools.elf.elffile import ELFFile
    from elftools.elf.gnuversions import GNUVerNeedSection

    needed = []
    try:
        stream = folder.open_seekable(name)
        if stream is None:
            return None
        elf = ELFFile(stream)
        for section in islice(elf.iter_sections(), _MOST_LISTED):
            if isinstance(section, GNUVerNeedSection):
                for _, versions in islice(section.iter_versions(), _MOST_LISTED):
                    needed += [version.name for version in islice(versions, _MOST_LISTED)]
    # pyelftools lets errors of every kind out of a damaged file.
    except Exception:
        return None
    machine = str(elf["e_machine"])
    return _Library(
        _ELF_MACHINES.get(machine, machine.removeprefix("EM_").lower()), _newest(needed)
    )


def _newest(symbol_versions: Sequence[str]) -> dict[str, str]:
    matches = filter(None, map(_SYMBOL_VERSION.fullmatch, symbol_versions))
    ascending = sorted(matches, key=lambda match: [int(part) for part in match[2].split(".")])
    return {match[1]: match[2] for match in ascending}
