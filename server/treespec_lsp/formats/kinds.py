"""Every kind of file that is read. A new one is a row here, and the module that the row names.

A reader is imported only when a file may be of its kind.
"""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any, BinaryIO, NamedTuple, Protocol, cast

from treespec_lsp.formats.common.json_container import JsonContainer
from treespec_lsp.formats.common.records import Contents, Document


class Head(NamedTuple):
    """The start of a file, as bytes and as text. It `is_named` unless a walk has met it."""

    path: str
    data: bytes
    text: str
    is_named: bool


class StreamReader(Protocol):
    def read(self, path: str, stream: BinaryIO) -> Iterable[Document]:
        """Gives no document if the file turns out to be of another kind."""


class JsonFileReader(Protocol):
    def recognises(self, container: JsonContainer) -> bool: ...

    def read(self, container: JsonContainer) -> None:
        """Adds the programs and the obstacles to `container`."""


class CodeReader(Protocol):
    def read(self, text: str, name: str) -> Contents | None: ...


class StreamKind(NamedTuple):
    """A file that its reader takes as bytes.

    Attributes:
        may_be: Tells by the file's start whether to ask the reader.
        suffixes: A file with one of these is a model, so it is damaged if it is of no kind.
    """

    module: str
    description: str
    may_be: Callable[[Head], bool]
    suffixes: tuple[str, ...] = ()

    @property
    def reader(self) -> StreamReader:
        return cast(StreamReader, _import(self.module))


class JsonKind(NamedTuple):
    """A JSON file with specs in its strings."""

    module: str
    suffixes: tuple[str, ...] = (".json",)

    @property
    def reader(self) -> JsonFileReader:
        return cast(JsonFileReader, _import(self.module))


class CodeKind(NamedTuple):
    """Generated code with specs in its literals. A long file is read only if it holds `mark`."""

    module: str
    suffixes: tuple[str, ...]
    mark: str

    @property
    def reader(self) -> CodeReader:
        return cast(CodeReader, _import(self.module))


def _is_zip(head: Head) -> bool:
    return head.data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _is_executorch(head: Head) -> bool:
    return head.data[4:6] == b"ET" and head.data[6:8].isdigit()


def _may_be_jax_export(head: Head) -> bool:
    """It has no magic bytes, so a walk would have to look inside every binary file."""
    return head.is_named and b"\0" in head.data


def _is_orbax(head: Head) -> bool:
    if '_metadata"' not in head.text:
        return False
    is_named_so = os.path.basename(head.path) == "_METADATA" and '"key_metadata"' in head.text
    return is_named_so or re.match(r'\s*\{\s*"tree_metadata"\s*:', head.text) is not None


KINDS = (
    StreamKind("pt2.archive", "a zip archive", _is_zip, (".pt2",)),
    StreamKind("pytorch.executorch", "an ExecuTorch program", _is_executorch, (".pte",)),
    StreamKind("jax.export", "an exported JAX function", _may_be_jax_export),
    StreamKind("jax.orbax", "the metadata of an Orbax checkpoint", _is_orbax),
    JsonKind("pytorch.exported_program"),
    JsonKind("data.litdata"),
    JsonKind("pytorch.transformers_export"),
    JsonKind("pytorch.torch_xla", (".meta",)),
    JsonKind("stored_signature"),
    CodeKind("pytorch.aotinductor", (".cpp", ".cc", ".cxx"), "_spec_"),
    CodeKind("pytorch.mlir", (".mlir",), "_schema"),
)
"""They are tried in this order. Only a lone spec and the user's Python have no row."""

STREAM_KINDS = [kind for kind in KINDS if isinstance(kind, StreamKind)]
JSON_KINDS = [kind for kind in KINDS if isinstance(kind, JsonKind)]
CODE_KINDS = [kind for kind in KINDS if isinstance(kind, CodeKind)]

SUFFIXES = tuple(sorted({".treespec", *(suffix for kind in KINDS for suffix in kind.suffixes)}))
"""Those of all the files that may hold a spec, Python aside."""


def model_kind(path: str) -> StreamKind | None:
    """The kind of model that a file of this name has to be."""
    name = path.lower()
    for kind in STREAM_KINDS:
        if name.endswith(kind.suffixes):
            return kind
    return None


def code_kind(path: str) -> CodeKind | None:
    name = path.lower()
    for kind in CODE_KINDS:
        if name.endswith(kind.suffixes):
            return kind
    return None


@cache
def _import(module: str) -> Any:
    return import_module(f"{__package__}.{module}")
