"""Stores the context of a registered type so that it comes back equal, or raises."""

from __future__ import annotations

import json
from enum import Enum
from math import isfinite
from typing import Any

from treespec_core._custom import NodeRegistryEntry
from treespec_core._wire.names import import_enum, name_of
from treespec_core._wire.records import Dialect, WireNode, describe_json
from treespec_core._wire.unresolved import EnumName

_HOOKS = "register to_dumpable_context and from_dumpable_context"


def dump_custom_context(entry: NodeRegistryEntry, context: Any, dialect: Dialect) -> Any:
    if entry.to_dumpable_context is None or entry.from_dumpable_context is None:
        if dialect == "torch":
            return torch_text(context, _HOOKS)
        check_json_data(context, _HOOKS)
        return context
    stored = entry.to_dumpable_context(context)
    try:
        reloaded = json.loads(json.dumps(stored, allow_nan=dialect == "torch"))
    except TypeError as error:
        raise TypeError(f"to_dumpable_context did not return JSON data: {error}") from error
    if not (restored := entry.from_dumpable_context(reloaded)) == context:
        raise ValueError(f"its hooks turn the context {context!r} into {restored!r}")
    return stored


def load_custom_context(entry: NodeRegistryEntry, node: WireNode) -> Any:
    if entry.from_dumpable_context is not None:
        return entry.from_dumpable_context(node.stored)
    if node.dialect == "torch" and not node.in_text:
        raise ValueError(f"its context should be JSON text; found {describe_json(node.stored)}")
    if any(reference.role == "enum" for reference in node.references) and node.in_text:
        return json.loads(node.stored, object_hook=_load_enum)
    return node.value


def torch_text(context: Any, advice: str) -> str:
    """`context` as the JSON text that torch writes for it."""
    check_json_data(context, advice, in_torch_text=True)
    return json.dumps(_spell_enum_names(context), default=_dump_enum)


def check_json_data(value: Any, advice: str, in_torch_text: bool = False) -> None:
    """Raise unless JSON gives `value` back as it is. torch's text holds enums and infinity too."""
    pending = [value]
    while pending:
        value = pending.pop()
        cls = type(value)
        if cls is list:
            pending.extend(value)
        elif cls is dict:
            for key in value:
                if type(key) is not str or (in_torch_text and key == "__enum__"):
                    raise TypeError(f"a dict with the key {key!r} would not come back; {advice}")
            pending.extend(value.values())
        elif cls is float and not isfinite(value):
            # No NaN equals another, so only the one that `json` itself returns comes back.
            if not in_torch_text or (value != value and value is not json.loads("NaN")):
                raise ValueError(f"the number {value} would not come back; {advice}")
        elif in_torch_text and isinstance(value, Enum | EnumName):
            continue
        elif value is not None and cls not in (str, int, float, bool):
            raise TypeError(f"{cls.__name__} is not JSON data; {advice}")


def _spell_enum_names(context: Any) -> Any:
    if not isinstance(context, list):
        return context
    return [_enum_object(*key) if isinstance(key, EnumName) else key for key in context]


def _dump_enum(member: Enum) -> dict[str, Any]:
    if member.name not in type(member).__members__:
        raise ValueError(f"{member!r} is not a named member of its enum")
    return _enum_object(name_of(type(member)), member.name)


def _enum_object(path: str, member: str) -> dict[str, Any]:
    return {"__enum__": True, "fqn": path, "name": member}


def _load_enum(value: dict[str, Any]) -> Any:
    return import_enum(value["fqn"], value["name"]) if "__enum__" in value else value
