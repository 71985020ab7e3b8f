"""JSON text of any depth. `json` alone overflows at half the depth that a tree may have."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any, TypeGuard

from treespec_core._base.deep import pack

NAN: float = json.loads("NaN")
"""The one NaN that parsing gives. Containers compare by identity first, so it equals itself."""

# Far more than the deepest tree with the deepest context needs, and still quickly refused.
_MOST_NESTING = 50_000
_SPACE = re.compile(r"[ \t\n\r]*")
_decode_at = json.JSONDecoder().raw_decode


def parse_json(text: str) -> Any:
    """As `json.loads`. Raises `ValueError`."""
    try:
        # Most texts are short contexts, for which skipping white space would be half the work.
        if text[-1:] in ("]", "}") and text[0] in "[{":
            value, end = _decode_at(text)
            if end == len(text):
                return value
        return json.loads(text)
    except RecursionError:
        return _parse_with_a_stack(text)


def dump_json(
    value: Any, allow_nan: bool = True, default: Callable[[Any], Any] | None = None
) -> str:
    """As `json.dumps`."""
    try:
        return json.dumps(value, allow_nan=allow_nan, default=default)
    except RecursionError:
        pass
    pieces: list[str] = []
    separators = [""]  # What precedes each value that is still to come; a closer has its own.
    for cls, content in pack(value):
        pieces.append(separators.pop())
        if cls is None:
            pieces.append(json.dumps(content, allow_nan=allow_nan, default=default))
        else:
            labels = [json.dumps({k: 0})[1:-2] for k in content] if cls is dict else [""] * content
            pieces.append("{" if cls is dict else "[")
            separators.append("}" if cls is dict else "]")
            separators += reversed([", " + label if n else label for n, label in enumerate(labels)])
        while separators and separators[-1] in ("]", "}"):
            pieces.append(separators.pop())
    return "".join(pieces)


def is_names(value: Any) -> TypeGuard[list[str]]:
    """Whether a JSON value is an array of strings."""
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _parse_with_a_stack(text: str) -> Any:
    def next_token(offset: int) -> tuple[str, int]:
        space = _SPACE.match(text, offset)
        offset = space.end() if space else offset
        return text[offset : offset + 1], offset

    top: list[Any] = []
    unclosed: list[Any] = [top]
    token, offset = next_token(0)
    while True:
        parent, key = unclosed[-1], None
        if isinstance(parent, dict):
            if token != '"':
                raise json.JSONDecodeError("Expecting property name", text, offset)
            key, offset = _decode_at(text, offset)
            token, offset = next_token(offset)
            if token != ":":
                raise json.JSONDecodeError("Expecting ':' delimiter", text, offset)
            token, offset = next_token(offset + 1)
        opens = token in ("[", "{")
        value, offset = (
            ([] if token == "[" else {}, offset + 1) if opens else _decode_at(text, offset)
        )
        if key is None:
            parent.append(value)
        else:
            parent[key] = value
        token, offset = next_token(offset)
        if opens:
            unclosed.append(value)
            if len(unclosed) > _MOST_NESTING:
                raise json.JSONDecodeError("Nested too deeply", text, offset)
            if token not in ("]", "}"):
                continue
        while len(unclosed) > 1 and token == ("]" if isinstance(unclosed[-1], list) else "}"):
            unclosed.pop()
            token, offset = next_token(offset + 1)
        if len(unclosed) == 1 and not token:
            return top[0]
        if len(unclosed) == 1 or token != ",":
            raise json.JSONDecodeError("Expecting ',' delimiter", text, offset)
        token, offset = next_token(offset + 1)
