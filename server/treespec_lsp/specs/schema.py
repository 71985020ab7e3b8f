"""Applies the JSON Schemas in `schemas/`, one node at a time.

Only envelopes and nodes that the engine found malformed are validated against the schema, so a
valid file never pays for importing jsonschema. Each distinct shape is validated once, and
without its children, so depth costs nothing.
"""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from treespec_core._internal import Dialect, Steps
from treespec_lsp.files.bundled import load_schema

_LEAF: dict[str, Any] = {"type": None, "context": None, "children_spec": []}


class Violation(NamedTuple):
    """A schema keyword that the value at `at` fails, and what that keyword asks for."""

    at: Steps
    keyword: str
    expected: Any


def envelope_violations(document: Any, dialect: Dialect) -> tuple[Violation, ...]:
    """What is wrong around the root node, whatever the version."""
    if isinstance(document, list):
        outline: Any = [1, _LEAF, None][: len(document)]
    elif isinstance(document, dict):
        given = {"root": _LEAF, "version": 1}
        outline = {key: given.get(key, _blank(value)) for key, value in document.items()}
    else:
        outline = _blank(document)
    return _validate(dialect, "#", json.dumps(outline))


def node_violations(stored: Any, dialect: Dialect) -> tuple[Violation, ...]:
    """What is wrong with a node's own keys. The engine judges the context of each type."""
    outline = _blank(stored)
    if isinstance(stored, dict):
        outline = {key: _blank(value) for key, value in stored.items()}
        if isinstance(stored.get("children_spec"), list):
            outline["children_spec"] = [_LEAF][: len(stored["children_spec"])]
    return _validate(dialect, "#/$defs/node", json.dumps(outline))


def _blank(value: Any) -> Any:
    """A value of the same JSON type that holds nothing."""
    return None if value is None else type(value)()


@lru_cache(maxsize=256)
def _validate(dialect: Dialect, pointer: str, outline: str) -> tuple[Violation, ...]:
    from jsonschema import Draft202012Validator

    schema = load_schema(dialect)
    if pointer != "#":
        schema = {"$ref": pointer, "$defs": schema["$defs"]}
    found: dict[tuple[Steps, str], Violation] = {}
    for error in Draft202012Validator(schema).iter_errors(json.loads(outline)):
        at, keyword = tuple(error.path), str(error.validator)
        found.setdefault((at, keyword), Violation(at, keyword, error.validator_value))
    return tuple(found.values())
