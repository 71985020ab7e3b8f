"""Hands a text to the reader that knows its kind."""

import re
from json import detect_encoding

from treespec_lsp.formats.common import bare
from treespec_lsp.formats.common.json_container import JsonContainer
from treespec_lsp.formats.common.records import Contents, Document, Obstacle
from treespec_lsp.formats.data import json_strings
from treespec_lsp.formats.kinds import CODE_KINDS, JSON_KINDS, code_kind
from treespec_lsp.formats.scanning import Pieces, contains
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonReader, read_json, read_json_for_its_data
from treespec_lsp.text.lines import Span
from treespec_lsp.text.patterns import lazy_pattern

# JSON, perhaps after a comment, a conflict marker or a Markdown fence.
_JSON_START = lazy_pattern(r"""(?:\s++|//[^\n]*+|/\*.*?\*/|(?:<{7}|```)[^\n]*+)*+[\[{"']""", re.S)
# Nearly every other JSON file has none of these, and is skipped without being parsed.
_MARKS = lazy_pattern(r"""children_spec|(?:["'](?:in|out|data)|_pytree)_spec["']""")
# The first key of a file that is ours, though its specs may have been cut off.
_FIRST_KEY = lazy_pattern(
    r'\s*\{\s*"(?:graph_module"|treespec_signature"|chunks"\s*:\s*\[\s*\{\s*"chunk_bytes")'
)
# The start of a JSON string that `bare.starts_as_spec` may accept.
_SPEC_STRING = lazy_pattern(r"""(?x)
    ["'] (?:\s|\\[nrt])*+ (?:
        \[ (?:\s|\\[nrt])*+ [^\s,\[\]{}]{1,20}+ \s*+ , (?:\s|\\[nrt])*+ \{ (?:\s|\\[nrt])*+
        (?:\\?["']|\\u0022) (?:type|context|children_spec)
      | \{ (?:\s|\\[nrt])*+ (?:\\?"|\\u0022) (?:namespace|none_is_leaf|root|version)
    )""")

START = 1 << 16
"""So many characters of a longer text are parsed to tell its kind."""


def is_worth_reading(path: str, head: str, named: bool) -> bool:
    """Whether a file that starts with the text `head` may hold a spec."""
    name = path.lower()
    if bare.has_spec_suffix(path) or code_kind(path):
        return True
    if _JSON_START.match(head) or (head.isspace() and name.endswith(".json")):
        # What a notebook once printed, or a page quotes, is nobody's spec.
        return named or not name.endswith((".ipynb", ".md"))
    return named and "\0" not in head


def is_worth_loading(path: str, pieces: Pieces) -> bool:
    """Whether a long text that `is_worth_reading` may hold a spec. It costs about one scan."""
    if bare.has_spec_suffix(path):
        return True
    if kind := code_kind(path):
        return contains(pieces, kind.mark)
    return _may_be_our_json(path, pieces)


def read_encoded(path: str, member: str | None, data: bytes, named: bool) -> Document:
    encoding = detect_encoding(data)
    try:
        text, fault = data.decode(encoding), None
    except UnicodeDecodeError as error:
        text, fault = data.decode(encoding, "replace"), error
    del data  # The text alone is large enough.
    # An exported graph is large, and few places in it are ever asked for.
    reader = read_json if member is None else read_json_for_its_data
    document = read_text(path, text, member=member, named=named, reader=reader)
    document.encoding = encoding
    if fault is not None and document.contents.programs:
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
    for kind in CODE_KINDS:
        if contents is None and (named or kind is code_kind(name)):
            contents = kind.reader.read(text, name)
    return Document(path, member, text, contents or Contents())


def _may_be_our_json(name: str, pieces: Pieces) -> bool:
    """Whether it starts as one of our kinds of file, or has a spec in a string further on."""
    start = next(iter(pieces()), "")[:START]
    if _read_json(name, start, None, read_json) is not None:
        return True
    return contains(pieces, "children_spec") and contains(pieces, _SPEC_STRING)


def _is_marked(name: str, text: str) -> bool:
    if len(text) > START:
        return _may_be_our_json(name, lambda: [text])
    return bool(
        ("_spec" in text and _MARKS.search(text))
        or bare.starts_as_spec(text)
        or _FIRST_KEY.match(text)
        or name.lower().endswith("index.json")
    )


def _read_json(name: str, text: str, member: str | None, reader: JsonReader) -> Contents | None:
    if not (member or _is_marked(name, text)):
        return None
    json = reader(text)
    if json.root is None:
        return None
    if member is None and bare.is_spec(text, json.root.data):
        return bare.contents(text, json)
    container = JsonContainer(name, Embedding(text), json, json.root, member is not None)
    for kind in JSON_KINDS:
        if kind.reader.recognises(container):
            kind.reader.read(container)
            return container.contents()
    return json_strings.read(container)
