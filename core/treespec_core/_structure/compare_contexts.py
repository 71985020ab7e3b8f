"""Finds the places where two contexts differ."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from treespec_core._base.deep import equal, show
from treespec_core._base.layout import Group, lay_out
from treespec_core._model.keys import (
    GetAttrKey,
    KeyEntry,
    KeyPath,
    MappingKey,
    SequenceKey,
    describe_place,
)
from treespec_core._model.nodes import MAX_DEPTH, Attributes
from treespec_core._stored import tagged
from treespec_core._structure.difference import Difference

NOTHING = "nothing"
_ABSENT = object()
_WIDEST_TEXT = 60


def context_differences(first: Any, second: Any, label: str, tags: bool) -> Iterator[Difference]:
    """Each smallest change. With `tags`, both are read as the objects that they describe."""
    pending: list[tuple[KeyPath, Any, Any, int]] = [((), first, second, 0)]
    while pending:
        path, first, second, more = pending.pop()
        (head, parts), (other_head, other_parts) = _open(first, tags), _open(second, tags)
        is_alike = head == other_head and len(path) <= MAX_DEPTH
        if is_alike and parts is not None and other_parts is not None:
            pending += reversed(list(_pair(path, parts, other_parts)))
        elif not equal(first, second):
            yield _changed(path, first, second, more, label, tags)


def _pair(
    path: KeyPath, parts: dict[KeyEntry, Any], other_parts: dict[KeyEntry, Any]
) -> Iterator[tuple[KeyPath, Any, Any, int]]:
    """The parts in pairs. Of the extra items of a sequence, only the first is given."""
    keys = parts | other_parts
    surplus = [k for k in keys if type(k) is SequenceKey and (k in parts) != (k in other_parts)]
    unreported = set(surplus[1:])
    for key in keys:
        if key not in unreported:
            more = len(unreported) if surplus and key is surplus[0] else 0
            yield (*path, key), parts.get(key, _ABSENT), other_parts.get(key, _ABSENT), more


def _open(value: Any, tags: bool) -> tuple[object, dict[KeyEntry, Any] | None]:
    """What sort of container `value` is, and its parts; no parts if it is compared as one value."""
    if type(value) is Attributes:
        return Attributes, {GetAttrKey(name): item for name, item in value.items()}
    if tags and tagged.is_tag(value):
        name = value["_t"]
        if name in tagged.CHILD_TAGS:
            return name, {}  # Its index is ignored: any earlier change shifts it.
        if name not in (*tagged.CONTAINER_TAGS, "items", "obj"):
            return name, None
        head = dict if name == "items" else (name.replace("pairs", "map"), value["p"])
        return head, {key: item for _, key, item in tagged.parts(value)}
    if type(value) is dict:
        return dict, {MappingKey(key): item for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value), {SequenceKey(n): item for n, item in enumerate(value)}
    return None, None


def _changed(
    path: KeyPath, first: Any, second: Any, more: int, label: str, tags: bool
) -> Difference:
    expected, actual = _around_difference(_describe(first, tags), _describe(second, tags))
    if more and first is not _ABSENT:
        expected += f" and {more:,} more"
    if more and second is not _ABSENT:
        actual += f" and {more:,} more"
    if expected == actual:
        if tags and tagged.is_tag(first) and tagged.is_tag(second):
            expected += f" ({first.get('p', first['_t'])!r})"
            actual += f" ({second.get('p', second['_t'])!r})"
        else:
            actual += " (an unequal value that prints alike)"
    place = f" at {describe_place(path).removeprefix('.')}" if path else ""
    message = f"the context of {label} differs{place}: expected {expected}, found {actual}"
    return Difference((), "context-changed", message, expected, actual, path)


def _describe(value: Any, tags: bool) -> str:
    if value is _ABSENT:
        return NOTHING
    doc = tagged.draw(value, None) if tags else show(value)
    if isinstance(doc, Group) and doc.width > _WIDEST_TEXT:
        doc = f"{doc.opener}...{doc.closer}"
    return lay_out(doc, None)


def _around_difference(first: str, second: str) -> tuple[str, str]:
    """Both texts shortened, so that the place where they start to differ stays in sight."""
    lengths = sorted([len(first), len(second)])
    common = next((n for n in range(lengths[0]) if first[n] != second[n]), lengths[0])
    start = common - _WIDEST_TEXT // 3
    if start < _WIDEST_TEXT // 10 or first == second or lengths[1] <= _WIDEST_TEXT:
        return shorten(first), shorten(second)
    stop = start + _WIDEST_TEXT - 3
    one, other = (f"...{text[start:stop]}{'...' * (len(text) > stop)}" for text in (first, second))
    return one, other


def shorten(text: str) -> str:
    half = _WIDEST_TEXT // 2
    return text if len(text) <= _WIDEST_TEXT else f"{text[:half]}...{text[3 - half :]}"
