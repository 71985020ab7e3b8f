"""Lays a spec's JSON out, one node a line or as its producer writes it. Every value is kept."""

import json
import re
from collections.abc import Sequence
from typing import Any

from treespec_core._internal import ENVELOPE_KEYS, NODE_KEYS, dump_json
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.embedding import JSON_ESCAPES

_LOSABLE = re.compile(r'"(?:[^"\\]++|\\.)*+"|Infinity')


class FormatError(ValueError):
    """The spec is too broken to be laid out without guessing."""


def format_spec(spec: LocatedSpec, *, compact: bool = False, indent: str = "  ") -> str:
    """The text of `spec`. The readable form ends its lines as the spec's own text does."""
    top, reading = spec.json.root, spec.reading
    if spec.json.errors:
        raise FormatError(f"invalid JSON: {spec.json.errors[0].message}")
    if top is None or reading is None or not (spec.has_valid_shape and spec.envelope.is_valid):
        raise FormatError("it does not have the shape of a treespec")
    newline = "" if compact else "\r\n" if "\r\n" in spec.embedding.text else "\n"
    if spec.dialect == "torch":
        opener, closer, root = f"[{json.dumps(top.data[0])}, ", "]", top.data[1]
    else:
        keys = ENVELOPE_KEYS if compact else ("version", "namespace", "none_is_leaf", "root")
        (opener, closer), root = _around(top.data, keys, "root"), top.data["root"]
    # Sorted keys put the children first, which suits a program but not a reader.
    order = sorted(NODE_KEYS) if compact and spec.dialect == "native" else NODE_KEYS
    text = opener + _lay_out(root, order, newline, "" if compact else indent) + closer + newline
    if _LOSABLE.subn("", text)[1] != _LOSABLE.subn("", spec.embedding.text)[1]:
        raise FormatError("an object has a key twice, or a number is too large, and would be lost")
    return text if compact else _unescape_like(text, spec.embedding.text)


def _unescape_like(text: str, original: str) -> str:
    """Take back the escapes of those non-ASCII characters that `original` writes out."""
    if original.isascii():
        return text
    readable = {json.dumps(each)[1:-1]: each for each in set(original) if not each.isascii()}
    return JSON_ESCAPES.pattern.sub(lambda escape: readable.get(escape[0], escape[0]), text)


def _lay_out(root: Any, order: Sequence[str], newline: str, indent: str) -> str:
    pieces: list[str] = []
    leaf = "[]".join(_around({"type": None, "context": None}, order, "children_spec"))
    pending: list[tuple[int, Any]] = [(0, root)]
    while pending:
        depth, item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        if item["type"] is None and len(item) == len(NODE_KEYS):
            pieces.append(leaf)
            continue
        opener, closer = _around(item, order, "children_spec")
        children = item["children_spec"]
        margin = newline + indent * depth if children else ""
        pieces.append(f"{opener}[{margin and margin + indent}")
        pending.append((depth, f"{margin}]{closer}"))
        for position in reversed(range(len(children))):
            pending.append((depth + 1, children[position]))
            if position:
                pending.append((depth, f",{margin + indent or ' '}"))
    return "".join(pieces)


def _around(members: dict[str, Any], order: Sequence[str], hole: str) -> tuple[str, str]:
    """The text of an object before and after the value of the key `hole`."""
    keys = [*order, *(key for key in members if key not in order)]
    texts = [f"{json.dumps(key)}: {'' if key == hole else dump_json(members[key])}" for key in keys]
    split = keys.index(hole) + 1
    return "{" + ", ".join(texts[:split]), "".join(f", {text}" for text in texts[split:]) + "}"
