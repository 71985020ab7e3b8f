"""What a model's file states about itself, beside its specs. Rules judge these facts."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from treespec_lsp.formats.common.columns import RootColumn

Layout = Literal["flat", "pickled", "raw", "compiled"]
"""How torch wrote an archive: up to 2.7, in 2.8, from 2.9, or with AOTInductor's output alone."""

UnpackFault = Literal["encrypted", "compression", "damaged"]

FLAT_PROGRAM = "serialized_exported_program.json"
COMPILED_FOLDER = "data/aotinductor/"
MAIN_PROGRAM = "model"


class Entry(NamedTuple):
    """A row of the zip directory. Its `name` has slashes in any case.

    Attributes:
        fault: Why it cannot be opened, as far as that shows without reading its bytes.
    """

    name: str
    size: int
    checksum: int
    has_backslashes: bool
    fault: UnpackFault | None


class PickledName(NamedTuple):
    """A class or function that a pickle imports."""

    module: str
    qualname: str


class SavedPickle(NamedTuple):
    """A member that `torch.save` wrote.

    Attributes:
        names: What it imports from outside torch and the standard library.
        devices: Where its tensors were, such as `cuda:0`. A tensor without data is on `meta` or,
            if it is a fake tensor, on `fake`.
        is_whole: Whether it ends as such a file does and, if it is small, matches its checksum.
    """

    names: Sequence[PickledName] = ()
    devices: Sequence[str] = ()
    is_whole: bool = True


class Weight(NamedTuple):
    """A weight or constant that a table of the raw layout lists.

    Attributes:
        member: The member with its data, by its name in the top folder.
        stored_bytes: The size of that member, or `None` if it is missing.
        least_bytes: The least size that this has to be; 0 for a pickle, or if that is unclear.
    """

    name: str
    member: str
    is_pickled: bool
    device: str | None
    stored_bytes: int | None
    least_bytes: int
    element_bytes: int


class ExportedParts(NamedTuple):
    """An exported program, and what is stored beside it.

    Attributes:
        name: As in the archive, such as `model`.
        member: The one with its graph.
        graph: The whole JSON in that member.
        tables: The rows of each table of weights or constants, by the table's name in the top
            folder. `None` stands for one that is missing or damaged.
        weight_pickles: By member, those with all its weights, or the first few that each hold one.
    """

    name: str
    member: str
    graph: RootColumn
    samples: SavedPickle
    tables: Mapping[str, Sequence[Weight] | None]
    weight_pickles: Mapping[str, SavedPickle]

    @property
    def weights(self) -> list[Weight]:
        return [weight for rows in self.tables.values() for weight in rows or ()]


class CompiledModel(NamedTuple):
    """A model of an AOTInductor package. What its files do not state is `None`.

    Attributes:
        has_library: Also true if it has the flags with which the loader compiles one.
        system: As `sys.platform` has it.
        machine: Such as `x86_64`. It is the library's own, where that can be read.
        is_native: Whether it was compiled for the very processor of the machine that built it.
        library_versions: The least versions of the system's libraries, such as `GLIBC: 2.34`.
    """

    name: str
    has_library: bool
    has_metadata: bool
    device: str | None
    system: str | None
    machine: str | None
    instruction_set: str | None
    is_native: bool
    gpu_architecture: str | None
    library_versions: Mapping[str, str]


class Archive(NamedTuple):
    """A zip archive that is meant as a model.

    Attributes:
        top: The folder in which its loader looks, with its slash; empty if there is none.
        markers: What the members that mark formats and versions hold, by their names in `top`.
        not_utf8: The programs and extra files that are not plain UTF-8.
        damaged: The members that do not match their checksums. It is empty unless all were read.
    """

    layout: Layout
    top: str
    entries: Sequence[Entry]
    markers: Mapping[str, bytes]
    exported: Sequence[ExportedParts]
    compiled: Sequence[CompiledModel]
    not_utf8: Sequence[str]
    damaged: Sequence[str] = ()


class RuntimeParts(NamedTuple):
    """What ExecuTorch's runtime has to be linked with, to load every method of a program."""

    backends: Sequence[str]
    kernels: Sequence[str]


def marked_folder(names: Sequence[str]) -> str | None:
    """The folder of `archive_format`, with its slash; `None` if there is no such member."""
    markers = (name for name in names if f"/{name}".endswith("/archive_format"))
    return min((name.removesuffix("archive_format") for name in markers), key=len, default=None)
