"""Stores keys and contexts so that they come back equal, or raises."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from enum import Enum
from math import isfinite
from typing import Any

from treespec_core._base.deep import equal, pack, show, unpack
from treespec_core._base.dialects import Dialect
from treespec_core._base.import_names import import_enum, name_of
from treespec_core._base.json_text import NAN, dump_json, parse_json
from treespec_core._base.wording import describe_json
from treespec_core._model.nodes import MAX_DEPTH
from treespec_core._model.registry import NodeRegistryEntry
from treespec_core._stored.records import WireNode
from treespec_core._stored.torch_fields import TorchFields
from treespec_core._stored.unresolved import EnumName

_HOOKS = "register to_dumpable_context and from_dumpable_context"
_KEY_ADVICE = "keys must be strings, numbers, booleans or None"
_PLAIN = frozenset({str, int, bool, type(None)})
# One level of a tagged context takes up to three of JSON.
_DEEPEST_CONTEXT = 4 * MAX_DEPTH


def dump_custom_context(entry: NodeRegistryEntry, context: Any, dialect: Dialect) -> Any:
    if entry.to_dumpable_context is None or entry.from_dumpable_context is None:
        if dialect == "torch":
            return torch_text(context, _HOOKS)
        check_json_data(context, _HOOKS)
        return context
    stored = entry.to_dumpable_context(context)
    try:
        text = dump_json(stored, allow_nan=dialect == "torch")
    except TypeError as error:
        raise TypeError(f"to_dumpable_context did not return JSON data: {error}") from error
    if not equal(restored := entry.from_dumpable_context(parse_json(text)), context):
        raise ValueError(f"its hooks turn the context {show(context)} into {show(restored)}")
    return parse_json(text)


def load_custom_context(entry: NodeRegistryEntry, node: WireNode) -> Any:
    if entry.from_dumpable_context is not None:
        return entry.from_dumpable_context(node.stored)
    if node.dialect == "torch" and not node.in_text:
        raise ValueError(f"its context should be JSON text; found {describe_json(node.stored)}")
    if node.in_text and "__enum__" in node.stored:
        return json.loads(node.stored, object_hook=_load_enum)
    return node.value


def checked_keys(keys: Sequence[Any], dialect: Dialect, in_text: bool) -> list[Any]:
    """The keys of a mapping as JSON data. Only torch's text can hold an enum member."""
    if _PLAIN.issuperset(map(type, keys)):
        return list(keys)
    written = []
    for key in keys:
        # torch writes a member that is also a number or a string as that, and it equals it.
        is_scalar = isinstance(key, Enum) and isinstance(key, int | float | str)
        if dialect == "torch" and is_scalar:
            key = json.loads(json.dumps(key))
        elif isinstance(key, Enum | EnumName):
            if not in_text:
                where = "in a defaultdict" if dialect == "torch" else "in the native dialect"
                raise TypeError(f"the enum member {key!r} cannot be a key {where}; {_KEY_ADVICE}")
            key = _enum_object(*key) if isinstance(key, EnumName) else _dump_enum(key)
        elif type(key) is float:
            _check_number(key, _KEY_ADVICE, may_be_infinite=dialect == "torch")
        elif type(key) not in _PLAIN:
            raise TypeError(f"the key {show(key)} is a {type(key).__name__}; {_KEY_ADVICE}")
        written.append(key)
    return written


def torch_text(context: Any, advice: str) -> str:
    """`context` as the JSON text that torch writes for it."""
    check_json_data(context, advice, in_torch_text=True)
    return dump_json(context, default=_dump_enum)


def torch_record(fields: Sequence[str], meta: Mapping[str, Any]) -> str:
    """The context of a dataclass as torch has it: the children's names, then the None fields'."""
    for name, value in meta.items():
        if value is not None:
            raise ValueError(
                f"the torch dialect cannot hold the meta field {name!r}, which is not None"
            )
    return TorchFields(fields, list(meta)).text()


def graph_context(context: Any, dialect: Dialect) -> Any:
    """A tagged context for a file. Strict JSON has no infinity or NaN, so those become tags."""
    if dialect == "torch":
        if any(cls is dict and "__enum__" in keys for cls, keys in pack(context)):
            raise ValueError("the torch dialect reserves the key '__enum__'")
        return dump_json(context)
    return unpack(
        [
            (None, {"_t": "float", "s": repr(item)})
            if type(item) is float and not isfinite(item)
            else (cls, item)
            for cls, item in pack(context)
        ]
    )


def check_json_data(value: Any, advice: str, in_torch_text: bool = False) -> None:
    """Raise unless JSON gives `value` back as it is. torch's text holds enums and infinity too."""
    pending = [(0, value)]
    while pending:
        depth, value = pending.pop()
        cls = type(value)
        if cls is list or cls is dict:
            if depth > _DEEPEST_CONTEXT:
                raise ValueError(f"its context has a cycle, or over {_DEEPEST_CONTEXT} levels")
            items = value
            if cls is dict:
                _check_keys(value, advice, in_torch_text)
                items = value.values()
            pending += [(depth + 1, item) for item in items]
        elif cls is float:
            _check_number(value, advice, may_be_infinite=in_torch_text)
        elif cls not in _PLAIN and not (in_torch_text and isinstance(value, Enum)):
            raise TypeError(f"its context holds a {cls.__name__}, which is not JSON data; {advice}")


def _check_keys(mapping: dict[Any, Any], advice: str, in_torch_text: bool) -> None:
    for key in mapping:
        if type(key) is not str or (in_torch_text and key == "__enum__"):
            raise TypeError(f"a dict with the key {key!r} would not come back; {advice}")


def _check_number(value: float, advice: str, may_be_infinite: bool) -> None:
    # No NaN equals another, so only the one that `json` itself returns comes back.
    if not isfinite(value) and not (may_be_infinite and (value == value or value is NAN)):
        raise ValueError(f"the number {value} would not come back; {advice}")


def _dump_enum(member: Enum) -> dict[str, Any]:
    if member.name not in type(member).__members__:
        raise ValueError(f"{member!r} is not a named member of its enum")
    return _enum_object(name_of(type(member)), member.name)


def _enum_object(path: str, member: str) -> dict[str, Any]:
    return {"__enum__": True, "fqn": path, "name": member}


def _load_enum(value: dict[str, Any]) -> Any:
    return import_enum(value["fqn"], value["name"]) if "__enum__" in value else value
