"""Lays nested brackets out in lines. It knows nothing of trees or types."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

_INDENT = "  "


class Group:
    """Labelled items between brackets, such as `{'a': *, 'b': *}`.

    `lone_comma` asks for the comma that marks a tuple of one item.
    """

    __slots__ = ("closer", "items", "lone_comma", "opener", "width")

    def __init__(
        self, opener: str, items: Iterable[tuple[str, Doc]], closer: str, lone_comma: bool = False
    ) -> None:
        self.opener = opener
        self.items = list(items)
        self.closer = closer
        self.lone_comma = lone_comma and len(self.items) == 1
        inside = sum(len(label) + _width(doc) + 2 for label, doc in self.items)
        self.width: int = len(opener) + max(inside - 2, 0) + self.lone_comma + len(closer)


Doc: TypeAlias = Group | str


def unlabelled(docs: Iterable[Doc]) -> list[tuple[str, Doc]]:
    return [("", doc) for doc in docs]


def printable(name: str) -> str:
    """`name` as it is, or quoted if it is empty or has control characters."""
    return name if name and name.isprintable() else repr(name)


def lay_out(doc: Doc, columns: int | None, before: str = "", after: str = "") -> str:
    """The text of `doc`. A group that does not fit in `columns` gets one item a line."""
    lines: list[str] = []
    pending = [(0, before, doc, after)]
    while pending:
        depth, before, doc, after = pending.pop()
        lead = _INDENT * depth + before
        fits = columns is None or len(lead) + _width(doc) + len(after) <= columns
        if isinstance(doc, str) or fits or not doc.items:
            lines.append(lead + _one_line(doc) + after)
            continue
        lines.append(lead + doc.opener)
        pending.append((depth, "", doc.closer, after))
        pending.extend((depth + 1, label, item, ",") for label, item in reversed(doc.items))
    return "\n".join(lines)


def _width(doc: Doc) -> int:
    return len(doc) if isinstance(doc, str) else doc.width


def _one_line(doc: Doc) -> str:
    pieces: list[str] = []
    pending = [doc]
    while pending:
        doc = pending.pop()
        if isinstance(doc, str):
            pieces.append(doc)
            continue
        pieces.append(doc.opener)
        pending.append("," + doc.closer if doc.lone_comma else doc.closer)
        for position in reversed(range(len(doc.items))):
            label, item = doc.items[position]
            pending += (item, ", " + label if position else label)
    return "".join(pieces)
