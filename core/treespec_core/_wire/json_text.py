"""JSON text of any depth. `json` alone overflows at half the depth that a tree may have."""

from __future__ import annotations

import json
import re
from typing import Any

_SPACE = re.compile(r"[ \t\n\r]*")
_decode_at = json.JSONDecoder().raw_decode


def parse_json(text: str) -> Any:
    """As `json.loads`. Raises `ValueError`."""
    try:
        return json.loads(text)
    except RecursionError:
        return _parse_with_a_stack(text)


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
