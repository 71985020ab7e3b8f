"""A Python file is one document, and a notebook has one for each code cell."""

import io
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from treespec_lsp.formats.common.records import (
    MAX_TEXT_BYTES,
    Contents,
    Document,
    Obstacle,
    blocked,
    lone_tree,
    too_large,
)
from treespec_lsp.formats.texts import read_text

# Code that exports, saves or loads a model matches this. A match only gets the file parsed.
_MAY_USE_A_MODEL = (
    r"torch\.export\b|from torch import (?:\([^)]{0,999}|[\w ,]*)\bexport\b"
    r"|\.export\.(?:export|save|load)\b|load_package|load_pt2|package_pt2|draft_export"
    r"""|\.pt[2e]\\?["']"""
)
_NAMES_A_MODEL = r"treespec: *model\b"


class Code(NamedTuple):
    """The whole file that a document is, or is a cell of.

    Attributes:
        cell: It counts all cells from 1.
        is_named: The user has named the file, or has it open.
    """

    text: str = ""
    cell: int | None = None
    is_named: bool = False


@dataclass
class PythonDocument(Document):
    """Its specs are those in its string literals."""

    code: Code = Code()  # noqa: RUF009


def is_python(path: str) -> bool:
    return path.lower().endswith((".py", ".ipynb"))


def mentions_calls(text: str) -> bool:
    """Whether the code may export, save or load a model."""
    if "treespec:" in text and re.search(_NAMES_A_MODEL, text):
        return True
    return "torch" in text and re.search(_MAY_USE_A_MODEL, text) is not None


def read_python(path: str, stream: BinaryIO, named: bool) -> list[Document]:
    """A file that is not `named` gives nothing unless it mentions the calls or holds a spec."""
    if (size := stream.seek(0, os.SEEK_END)) > MAX_TEXT_BYTES:
        return [blocked(path, None, too_large(size))] if named else []
    stream.seek(0)
    text = _decode(stream.read(size))
    is_wanted = named or mentions_calls(text)
    if not (is_wanted or "children_spec" in text):
        return []
    cells: list[tuple[int | None, str]] = [(None, text)]
    if path.lower().endswith(".ipynb"):
        from treespec_lsp.pysource.notebook import code_cells

        try:
            cells = [*code_cells(text)] or [(1, "")]
        except ValueError:
            cells = []
    documents: list[Document] = [
        python_document(path, code, Code(text, cell, named)) for cell, code in cells
    ]
    # A named file is also searched as any other text is, as for a notebook's outputs.
    if named and (other := read_text(path, text, named=True)).contents.specs:
        documents.append(other)
    if named and not documents:
        return [blocked(path, None, Obstacle("unreadable", "this is not a Jupyter notebook"))]
    return [each for each in documents if is_wanted or each.contents.specs]


def python_document(path: str, text: str, code: Code) -> PythonDocument:
    contents = Contents()
    if "children_spec" in text:
        from treespec_lsp.formats.code.python_strings import specs_in_strings

        contents = Contents(list(map(lone_tree, specs_in_strings(text))))
    member = None if code.cell is None else f"cell {code.cell}"
    return PythonDocument(path, member, text, contents, code=code)


def _decode(data: bytes) -> str:
    """By the file's byte order mark, or else by its `coding:` line."""
    encoding = json.detect_encoding(data)
    if encoding == "utf-8":
        import tokenize

        with suppress(SyntaxError, LookupError, UnicodeError):
            return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0], "replace")
    return data.decode(encoding, "replace")
