"""The outline: a symbol for each node, named so that the breadcrumbs spell its path."""

from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

from treespec_core._internal import LEAF, Node, count
from treespec_lsp.features.hover import summary
from treespec_lsp.features.markup import clipped
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.text.lines import Span

MOST_SYMBOLS = 5000
MOST_LEVELS = 50

_WIDEST_NAME = 100

Shape = Literal["leaf", "sequence", "mapping", "custom", "note"]


class OutlineEntry(NamedTuple):
    name: str
    detail: str
    shape: Shape
    span: Span
    children: list["OutlineEntry"]


def outline(specs: Sequence[LocatedSpec]) -> list[OutlineEntry]:
    """A symbol for each spec. Under the cap the upper levels win, and a note counts the rest."""
    top: list[OutlineEntry] = []
    room = MOST_SYMBOLS - 1
    roots = [NodeRef(spec) for spec in specs if spec.nodes][:room]
    pending = deque((root, 1, top) for root in roots)
    room -= len(roots)
    while pending:
        ref, level, siblings = pending.popleft()
        name = ref.last_step if ref.index else ref.spec.name or "root"
        symbol = OutlineEntry(
            clipped(name if name.strip() else repr(name), _WIDEST_NAME),
            clipped(summary(ref), _WIDEST_NAME),
            _shape(ref.node),
            ref.span,
            [],
        )
        siblings.append(symbol)
        listed = min(ref.node.arity, room) if level < MOST_LEVELS else 0
        pending.extend((ref.child(each), level + 1, symbol.children) for each in range(listed))
        room -= listed
    if left_out := sum(len(spec.nodes) for spec in specs) - (MOST_SYMBOLS - 1 - room):
        end = top[-1].span.end
        note = f"... {count(left_out, 'more node')}"
        top.append(OutlineEntry(note, "not listed", "note", Span(end, end), []))
    return top


def _shape(node: Node) -> Shape:
    if node is LEAF:
        return "leaf"
    if node.kind.is_custom:
        return "custom"
    return "sequence" if node.kind.names(node) is None else "mapping"
