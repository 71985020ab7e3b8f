"""The key or field before each child, and the flat index after each leaf."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from treespec_lsp.contract.leaves import caption
from treespec_lsp.features.markup import clipped
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.text.lines import Span

MOST_HINTS = 2000

_WIDEST_HINT = 40


class Hint(NamedTuple):
    offset: int
    text: str
    kind: Literal["name", "leaf", "note"]


def inlay_hints(specs: Sequence[LocatedSpec], within: Span) -> list[Hint]:
    """The hints in a range of the file. Past the cap, a last one says that they stop."""
    every = (hint for spec in specs if spec.nodes for hint in _hints(spec, within))
    wanted = (hint for hint in every if within.start <= hint.offset <= within.end)
    hints = list(islice(wanted, MOST_HINTS + 1))
    if len(hints) > MOST_HINTS:
        hints[-1] = Hint(hints[-1].offset, f"(hints stop after {MOST_HINTS:,})", "note")
    return hints


def _hints(spec: LocatedSpec, within: Span) -> Iterator[Hint]:
    pending = [iter([NodeRef(spec)])]
    while pending:
        ref = next(pending[-1], None)
        if ref is None:
            pending.pop()
            continue
        start, end = ref.span
        if start > within.end:
            return
        if name := _name(ref):
            yield Hint(start, f"{clipped(name, _WIDEST_HINT)}:", "name")
        if (leaf := ref.leaf) is not None:
            text = f"#{ref.leaf_numbers.start} {caption(leaf)}".rstrip()
            yield Hint(end, clipped(text, _WIDEST_HINT), "leaf")
        pending.append(_children_from(ref, within.start))


def _children_from(parent: NodeRef, offset: int) -> Iterator[NodeRef]:
    positions = range(parent.node.arity)
    first = bisect_left(positions, offset, key=lambda position: parent.child(position).span.end)
    return parent.children(first)


def _name(ref: NodeRef) -> str | None:
    """`None` for the root, and for a child that has only a position."""
    if (parent := ref.parent) is None:
        return None
    step, container = ref.last_step, parent.node
    if not step.startswith("["):
        return step.removeprefix(".")
    if container.kind.places(container) is not None:
        return step
    return None if container.kind.names(container) is None else step[1:-1]
