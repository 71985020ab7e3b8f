"""A fold for each node that takes several lines. Its closing line stays in sight."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.text.lines import Span

MOST_FOLDS = 5000


class Fold(NamedTuple):
    first_line: int
    last_line: int


def folds(
    specs: Sequence[LocatedSpec], line_of: Callable[[int], int], limit: int = MOST_FOLDS
) -> list[Fold]:
    """In the order of the text. Under the `limit`, the upper levels win."""
    found: dict[int, int] = {}

    def add(span: Span) -> bool:
        first, last = line_of(span.start), line_of(span.end - 1) - 1
        if last > first and len(found) < limit:
            found.setdefault(first, last)
        return last > first

    pending = deque([iter([NodeRef(spec) for spec in specs if spec.nodes])])
    while pending and len(found) < limit:
        for ref in pending.popleft():
            if add(ref.span) and (array := ref.children_span):
                add(array)
                pending.append(ref.children())
            if len(found) == limit:
                break
    return sorted(map(Fold._make, found.items()))
