"""The key or field before each child, and the flat index after each leaf."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from treespec_core._internal import LEAF
from treespec_lsp.contract.labels import last_step
from treespec_lsp.contract.leaves import caption
from treespec_lsp.contract.model import Call
from treespec_lsp.features.markup import clipped
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.placed import Placed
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
    call, pending = spec.contract.call, [iter([Placed.root(spec)])]
    while pending:
        placed = next(pending[-1], None)
        if placed is None:
            pending.pop()
            continue
        start, end = placed.span
        if start > within.end:
            return
        if placed.node and (name := _name(spec, call, placed.node)):
            yield Hint(start, f"{clipped(name, _WIDEST_HINT)}:", "name")
        if spec.nodes[placed.node] is LEAF:
            leaf = spec.extents.leaves_before[placed.node]
            yield Hint(
                end,
                clipped(f"#{leaf} {caption(spec.leaf(leaf))}".rstrip(), _WIDEST_HINT),
                "leaf",
            )
        pending.append(_children_from(placed, within.start))


def _children_from(parent: Placed, offset: int) -> Iterator[Placed]:
    first = bisect_left(range(parent.arity), offset, key=lambda each: parent.child(each).span.end)
    return map(parent.child, range(first, parent.arity))


def _name(spec: LocatedSpec, call: Call | None, index: int) -> str | None:
    """`None` for a child that has only a position."""
    step, parent = last_step(spec.contract, index), spec.nodes[spec.extents.parents[index]]
    if not step.startswith("["):
        return step.removeprefix(".")
    if parent.kind.places(parent) is not None:
        return step
    return None if parent.kind.names(parent) is None else step[1:-1]
