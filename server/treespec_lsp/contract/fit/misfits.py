"""The record of one way in which a call does not fit. `wording.py` puts it into words."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from treespec_lsp.contract.fit.given import Given
from treespec_lsp.contract.sizes.expressions import Expression, Symbol

MisfitKind: TypeAlias = Literal[
    "positional-by-keyword",
    "keyword-by-position",
    "unknown-keyword",
    "missing-keywords",
    "keyword-order",
    "argument-count",
    "keyword-in-flat-list",
    "leaf-count",
    "wrong-type",
    "wrong-length",
    "unknown-key",
    "missing-keys",
    "key-order",
    "field-was-none",
    "other-context",
    "constant",
    "dtype",
    "device",
    "rank",
    "size",
    "too-large",
    "too-small",
    "not-multiple",
    "guard",
]

Steps: TypeAlias = tuple[object, ...]
"""A way into a call: a position or a keyword, then indices, keys and the names of fields."""


class Placed(NamedTuple):
    """A value of the call, the way to it, and the node of the contract that it stands for."""

    node: int
    path: Steps
    given: Given


class GivenSize(NamedTuple):
    """A size of the leaf that is the contract's `node`, or with no `axis` the number that it is."""

    node: int
    axis: int | None
    size: int


class Misfit(NamedTuple):
    """One fault of a call.

    Attributes:
        node: The index in the contract of the node that is not met, or of a key's parent.
        path: The way to the value or the key at fault. It is empty for the call as a whole.
        given: The value at `path`, or for a key its parent.
        keys: The keys or keywords that the call lacks.
        meant: For an unknown key or keyword, a missing one that is spelled much like it.
        size: The size at fault.
        expected: The size or the bound that the program takes, the guard that fails, or the
            position of an argument that was passed by keyword.
        because: The sizes of the call from which `expected` follows.
        values: For a guard, what its symbols are in this call.
    """

    kind: MisfitKind
    node: int
    path: Steps
    given: Given = None
    keys: Sequence[object] = ()
    meant: str | None = None
    size: GivenSize | None = None
    expected: Expression | None = None
    because: Sequence[GivenSize] = ()
    values: Mapping[Symbol, Expression] = {}

    @property
    def axis(self) -> int | None:
        return self.size.axis if self.size else None


def closest(name: object, candidates: Sequence[object]) -> str | None:
    names = [each for each in candidates if isinstance(each, str)]
    return next(iter(difflib.get_close_matches(str(name), names, n=1)), None)
