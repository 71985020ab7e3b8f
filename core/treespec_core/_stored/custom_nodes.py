"""Reads what it can from the context of a type that is known only by name."""

from __future__ import annotations

from typing import Any

from treespec_core._base.json_text import is_names, parse_json
from treespec_core._stored import tagged
from treespec_core._stored.key_lists import decode_enum
from treespec_core._stored.records import Findings, Options, Reference, Steps, WireNode
from treespec_core._stored.torch_fields import read_torch_fields
from treespec_core._stored.unresolved import (
    UnresolvedGraph,
    UnresolvedKind,
    UnresolvedMapping,
    UnresolvedRecord,
)


def decode_custom(node: WireNode, options: Options, findings: Findings) -> None:
    """Only its class knows what a custom context means, so the usual forms are a best guess."""
    findings.references.append(Reference("type", node.name, None))
    if node.dialect == "torch" and isinstance(node.stored, str):
        try:
            node.value, node.in_text = parse_json(node.stored), True
        except ValueError:
            pass  # The class may have a codec of its own.
        else:
            _find_enums(node, findings)
    value = node.context = node.value
    kind_class = UnresolvedKind
    if tagged.is_tag(value) and ("p" in value or ":" in node.name):
        kind_class, node.detail = UnresolvedGraph, tagged.inspect(value, node.arity, findings)
        if findings.has_float_tags and not findings.problems:
            node.context = tagged.without_float_tags(value)
    elif (record := as_record(node)) is not None and len(record["fields"]) == node.arity:
        kind_class, node.context, node.detail = UnresolvedRecord, record, record["fields"]
        for name, setting in record.get("meta", {}).items():
            tagged.inspect(setting, 0, findings, ("meta", name))
    elif isinstance(value, list) and value:
        names = value[0] if isinstance(value[0], list) else value
        if is_names(names) and len(names) == node.arity:
            kind_class, node.detail = UnresolvedMapping, names
    node.kind = kind_class(node.name, options.namespace)


def as_record(node: WireNode) -> dict[str, Any] | None:
    """The context in the native form of a dataclass's, if it has that shape in its dialect."""
    value = node.value
    if node.dialect == "torch":
        fields = read_torch_fields(value) if node.in_text else None
        if fields is None:
            return None
        return {"fields": fields.with_child, "meta": dict.fromkeys(fields.none)}
    if not (isinstance(value, dict) and value.keys() <= {"fields", "meta"}):
        return None
    is_record = is_names(value.get("fields")) and isinstance(value.get("meta", {}), dict)
    return value if is_record else None


def _find_enums(node: WireNode, findings: Findings) -> None:
    if "__enum__" not in node.stored:
        return
    pending: list[tuple[Steps, Any]] = [((), node.value)]
    while pending:
        at, value = pending.pop()
        if isinstance(value, dict) and "__enum__" in value:
            decode_enum(value, at, findings)
        elif isinstance(value, list | dict):
            items = list(value.items() if isinstance(value, dict) else enumerate(value))
            pending.extend(((*at, step), item) for step, item in reversed(items))
