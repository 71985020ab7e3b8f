"""Prints nodes as the Python that would build the tree, with `*` for each leaf."""

from __future__ import annotations

from collections.abc import Sequence

from treespec_core._base.layout import Doc, Group, lay_out
from treespec_core._model.nodes import Node

COLUMNS = 80


def print_spec(nodes: Sequence[Node], none_is_leaf: bool, columns: int | None) -> str:
    """`TreeSpec(...)` around the drawing of `nodes`; on one line if `columns` is `None`."""
    options = "" if none_is_leaf else ", none_is_leaf=False"
    if namespace := namespace_of(nodes):
        options += f", namespace={namespace!r}"
    return lay_out(draw(nodes), columns, "TreeSpec(", f"{options})")


def draw(nodes: Sequence[Node]) -> Doc:
    """The drawing of a subtree. If `nodes` is only its start, notes stand for the rest."""
    drawn: list[Doc] = []
    for node in reversed(nodes):
        children = [drawn.pop() for _ in range(min(node.arity, len(drawn)))]
        doc = node.kind.draw(node, children)
        if len(children) < node.arity and isinstance(doc, Group):
            note = f"... {node.arity - len(children):,} more"
            doc = Group(doc.opener, [*doc.items, ("", note)], doc.closer)
        drawn.append(doc)
    return drawn[0]


def namespace_of(nodes: Sequence[Node]) -> str:
    """The namespace that some node's registration belongs to; `""` when all are global."""
    return next((node.kind.namespace for node in nodes if node.kind.namespace), "")
