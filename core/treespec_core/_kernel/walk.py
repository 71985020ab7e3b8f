"""The walks that both kernels leave to Python, and the wording of the errors of every walk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import suppress
from typing import Any, NoReturn, TypeAlias

from treespec_core._model.containers import DICT, LIST, TUPLE
from treespec_core._model.keys import KeyPath, describe_place
from treespec_core._model.nodes import LEAF, MAX_DEPTH, Node
from treespec_core._model.preorder import next_path
from treespec_core._model.registry import KindTable, find_kind

LeafPredicate: TypeAlias = Callable[[Any], bool]

UNWATCHED_DEPTH = 32
"""Walks look for cycles only below this depth, which costs ordinary trees nothing."""


def walk(tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable) -> Iterator[tuple[Node, Any]]:
    """Each node of `tree` in preorder, with its value."""
    nodes: list[Node] = []
    # By id: the depth, the container, and its size if that can change.
    ancestors: dict[int, tuple[int, Any, int | None]] = {}
    pending: list[Iterator[Any]] = [iter((tree,))]
    while pending:
        for value in pending[-1]:
            kind = find_kind(kinds, type(value))
            if (is_leaf is not None and is_leaf(value)) or kind is None:
                nodes.append(LEAF)
                yield LEAF, value
                continue
            if id(value) in ancestors:
                path = next_path(nodes)
                raise ValueError(
                    f"the tree has a cycle: the {kind.label} at {describe_place(path)} is the one "
                    f"at {describe_place(path[: ancestors[id(value)][0]])}"
                )
            if len(pending) > MAX_DEPTH:
                place = describe_place(next_path(nodes))
                raise ValueError(f"the tree is deeper than {MAX_DEPTH} levels at {place}")
            node, children = kind.open(value)
            nodes.append(node)
            ancestors[id(value)] = (len(ancestors), value, len(value) if kind.can_resize else None)
            yield node, value
            pending.append(iter(children))
            break
        else:
            pending.pop()
            if ancestors:
                depth, container, size = ancestors.popitem()[1]
                if size is not None and len(container) != size:
                    raise _resized(container, size, next_path(nodes[:-1])[:depth])


def iterate_leaves(tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable) -> Iterator[Any]:
    """The leaves, one at a time. It makes no nodes, and so is much faster than `walk`."""
    # For each open container: its remaining siblings, and what must keep its size.
    pending: list[tuple[Iterator[Any], Sized, int]] = []
    siblings: Iterator[Any] = iter((tree,))
    guard = None
    while True:
        for value in siblings:
            try:
                kind = kinds[type(value)]
            except KeyError:
                kind = find_kind(kinds, type(value))
            if (is_leaf is not None and is_leaf(value)) or kind is None:
                yield value
                continue
            if kind is DICT:
                children = value.copy().values()
            else:
                children = value[:] if kind is LIST or kind is TUPLE else kind.children(value)
            pending.append((siblings, value, len(value)) if kind.can_resize else (siblings, (), 0))
            siblings = iter(children)
            if len(pending) > UNWATCHED_DEPTH:
                guard = guard or DepthGuard(tree, is_leaf, kinds)
                guard.enter(value, len(pending))
            break
        else:
            if not pending:
                return
            siblings, container, size = pending.pop()
            if len(container) != size:
                raise_resized(container, size, tree, kinds)


def note_place(error: Exception, nodes: Sequence[Node]) -> None:
    """Say that `error` came from opening the value whose node would follow `nodes`."""
    error.add_note(f"while flattening {describe_place(next_path(nodes))}")


def raise_resized(container: Sized, size: int, tree: Any, kinds: KindTable) -> NoReturn:
    """Raise for a container that had `size` items. Fast walks keep no path, so it is looked for."""
    nodes: list[Node] = []
    path = None
    with suppress(Exception):  # Without `is_leaf`, this walk may open what the first did not.
        for node, value in walk(tree, lambda value: value is container, kinds):
            if value is container:
                path = next_path(nodes)
                break
            nodes.append(node)
    raise _resized(container, size, path)


def _resized(container: Sized, size: int, path: KeyPath | None) -> RuntimeError:
    place = "" if path is None else f" at {describe_place(path)}"
    return RuntimeError(
        f"the {type(container).__name__}{place} changed size from {size} to {len(container)} "
        "while it was flattened"
    )


class DepthGuard:
    """Watches the deep part of a fast walk. At a cycle, `walk` runs again to find its path."""

    __slots__ = ("ancestors", "arguments")

    def __init__(self, tree: Any, is_leaf: LeafPredicate | None, kinds: KindTable) -> None:
        self.arguments = (tree, is_leaf, kinds)
        self.ancestors: dict[int, Any] = {}

    def enter(self, value: Any, depth: int) -> None:
        """Note a container that is the `depth`th on its path, past `UNWATCHED_DEPTH`."""
        while len(self.ancestors) >= depth - UNWATCHED_DEPTH:
            self.ancestors.popitem()
        if id(value) in self.ancestors or depth > MAX_DEPTH:
            for _ in walk(*self.arguments):
                pass
            # The tree changed under the first walk, or a flatten function answers differently.
            raise ValueError(f"the tree has a cycle, or is deeper than {MAX_DEPTH} levels")
        self.ancestors[id(value)] = value
