"""Hands a text to the source that knows its kind."""

import re
from json import detect_encoding

from treespec_lsp.sources.common import bare
from treespec_lsp.sources.common.json_container import JsonContainer
from treespec_lsp.sources.common.records import Contents, Document, Obstacle
from treespec_lsp.sources.data import json_strings, litdata
from treespec_lsp.sources.pytorch import (
    aotinductor,
    exported_program,
    mlir,
    torch_xla,
    transformers_export,
)
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonReader, read_json
from treespec_lsp.text.lines import Span

_JSON_SOURCES = (exported_program, litdata, transformers_export, torch_xla)
_CODE_SOURCES = (aotinductor, mlir)
_CODE_SUFFIXES = tuple(suffix for source in _CODE_SOURCES for suffix in source.SUFFIXES)

# JSON, perhaps after a comment, a conflict marker or a Markdown fence.
_JSON_START = re.compile(r"""(?:\s++|//[^\n]*+|/\*.*?\*/|(?:<{7}|```)[^\n]*+)*+[\[{"']""", re.S)
# Nearly every other JSON file is passed over by these, without being parsed.
_MARKS = ("children_spec", '_spec"', "_spec'")


def is_worth_reading(path: str, head: str, named: bool) -> bool:
    """Whether a file that starts with the text `head` may hold a spec."""
    name = path.lower()
    if bare.has_spec_suffix(path) or name.endswith(_CODE_SUFFIXES):
        return True
    if _JSON_START.match(head) or (head.isspace() and name.endswith(".json")):
        # What a notebook once printed, or a page quotes, is nobody's spec.
        return named or not name.endswith((".ipynb", ".md"))
    return named and "\0" not in head


def read_encoded(path: str, member: str | None, data: bytes, named: bool) -> Document:
    encoding = detect_encoding(data)
    try:
        text, fault = data.decode(encoding), None
    except UnicodeDecodeError as error:
        text, fault = data.decode(encoding, "replace"), error
    del data  # The text alone is large enough.
    document = read_text(path, text, member=member, named=named)
    document.encoding = encoding
    if fault is not None and document.contents.specs:
        offset = len(bytes(fault.object[: fault.start]).decode(encoding))
        obstacle = Obstacle(
            "unreadable",
            f"the byte 0x{fault.object[fault.start]:02x} is not valid {fault.encoding.upper()}",
            "save the file as UTF-8",
            Span(offset, offset + 1),
        )
        obstacles = [*document.contents.obstacles, obstacle]
        document.contents = document.contents._replace(obstacles=obstacles)
    return document


def read_text(
    path: str,
    text: str,
    *,
    member: str | None = None,
    named: bool = False,
    reader: JsonReader = read_json,
) -> Document:
    """The document for a decoded text. Only a `named` one is searched as C++ or MLIR whatever
    its suffix, since source code and prose may quote either."""
    name = member or path
    if bare.has_spec_suffix(name):
        return Document(path, member, text, bare.contents(text, reader(text)))
    contents = _read_json(name, text, member, reader) if _JSON_START.match(text) else None
    for source in _CODE_SOURCES:
        if contents is None and (named or name.lower().endswith(source.SUFFIXES)):
            contents = source.read(text, name)
    return Document(path, member, text, contents or Contents())


def _read_json(name: str, text: str, member: str | None, reader: JsonReader) -> Contents | None:
    is_marked = any(mark in text for mark in _MARKS) or bare.starts_as_spec(text)
    if not (is_marked or member or name.lower().endswith("index.json")):
        return None
    json = reader(text)
    if json.root is None:
        return None
    if bare.is_spec(text, json.root.data):
        return bare.contents(text, json)
    container = JsonContainer(name, Embedding(text), json, json.root, member is not None)
    for source in _JSON_SOURCES:
        if source.recognises(container):
            source.read(container)
            return container.contents()
    return json_strings.read(container)
