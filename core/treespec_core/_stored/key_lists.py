"""Decodes the keys of a stored mapping, and notes those that would not come back."""

from __future__ import annotations

from typing import Any

from treespec_core._base.wording import count, describe_json, quote
from treespec_core._stored.records import Findings, Reference, Steps, WireNode
from treespec_core._stored.unresolved import EnumName


def decode_keys(node: WireNode, keys: Any, at: Steps, findings: Findings) -> tuple[Any, ...]:
    if not isinstance(keys, list):
        is_text = isinstance(keys, str) and keys.startswith("[")
        findings.report(
            "encoding" if is_text else "shape",
            f"the keys of a {node.kind.label} are an array; found {describe_json(keys)}",
            at,
        )
        return ()
    check_count(node, keys, "key", at, findings)
    try:
        if len(set(keys)) == len(keys):
            return tuple(keys)
    except TypeError:
        pass
    first_spelling: dict[Any, Any] = {}
    for position, key in enumerate(keys):
        place = (*at, position)
        if isinstance(key, list | dict):
            key = _decode_compound_key(node, key, place, findings)
            if key is None:
                continue
        if key in first_spelling:
            first = first_spelling[key]
            message = f"the key {quote(key)} appears twice"
            if type(first) is not type(key):
                message = f"the key {quote(key)} is the same key as {quote(first)} to Python"
            findings.report("duplicate", message, place, "only the last child under it survives")
        first_spelling.setdefault(key, key)
    return tuple(first_spelling)


def _decode_compound_key(
    node: WireNode, key: list[Any] | dict[str, Any], at: Steps, findings: Findings
) -> EnumName | None:
    if isinstance(key, list):
        message = "a tuple key comes back as a list, which cannot be a key"
        findings.report("unhashable", message, at, "use string keys, and write the file again")
    elif "__enum__" not in key:
        findings.report("unhashable", "an object cannot be a key", at, "use a string or a number")
    elif not node.in_text:
        message = "an enum key is not decoded here: it comes back as a dict, which cannot be a key"
        findings.report("unhashable", message, at, "use the member's name or value as the key")
    else:
        return decode_enum(key, at, findings)
    return None


def decode_enum(value: dict[str, Any], at: Steps, findings: Findings) -> EnumName | None:
    for key in ("fqn", "name"):
        if not isinstance(value.get(key), str):
            place = (*at, key) if key in value else at
            findings.report("shape", f"an enum member needs a string under {key!r}", place)
            return None
    findings.references.append(Reference("enum", value["fqn"], (*at, "fqn"), value["name"]))
    return EnumName(value["fqn"], value["name"])


def check_count(node: WireNode, names: list[Any], noun: str, at: Steps, findings: Findings) -> None:
    if len(names) != node.arity:
        findings.report(
            "count",
            f"{node.kind.label} has {count(len(names), noun)} but "
            f"{count(node.arity, 'child', 'children')}",
            at,
            f"each child needs one {noun}, in the same order",
        )
