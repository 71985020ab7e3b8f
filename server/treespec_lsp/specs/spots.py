"""Says what stands at an offset: which node, which of its JSON values, and which name."""

from collections.abc import Sequence
from typing import NamedTuple

from treespec_core._internal import Node, Reference, Steps, WireNode
from treespec_lsp.specs.located import Cursor, LocatedSpec, with_text
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.specs.spec import Site, Spec
from treespec_lsp.text.json_reader import unquoted
from treespec_lsp.text.lines import Span

_KEYS_OF_A_NAMED_LIST = ("keys", "dict_context", "fields")


class Spot(NamedTuple):
    """The innermost JSON value at an offset.

    Attributes:
        steps: The way from the node to that value. It goes on inside a context that is text.
        is_key: Whether the offset is on the value's key.
    """

    ref: NodeRef
    steps: Steps
    cursor: Cursor
    is_key: bool

    @property
    def span(self) -> Span:
        """The key or the value in the file, without quotes."""
        embedding, value = self.cursor
        span = (value.key_span if self.is_key else None) or value.span
        return embedding.to_file(unquoted(embedding.text, span))


def spec_at(specs: Sequence[Spec], offset: int) -> LocatedSpec | None:
    return next(
        (spec for spec in with_text(specs) if spec.embedding.from_file(offset) is not None), None
    )


def spot_at(specs: Sequence[Spec], offset: int) -> Spot | None:
    """`None` outside every node."""
    spec = spec_at(specs, offset)
    if spec is None or (index := spec.node_at(offset)) is None:
        return None
    ref, cursor = NodeRef(spec, index), spec.cursor(Site(index))
    steps: Steps = ()
    while (inner := cursor.embedding.from_file(offset)) is not None:
        if (item := cursor.value.item_at(inner)) is None:
            break
        steps, cursor = (*steps, item.key), Cursor(cursor.embedding, item)
        if inner < item.start:
            return Spot(ref, steps, cursor, True)
        if steps == ("context",) and isinstance(ref.node, WireNode) and ref.node.in_text:
            cursor = spec.enter(cursor) or cursor
    return Spot(ref, steps, cursor, False)


def child_named_at(spot: Spot) -> NodeRef | None:
    """The child whose key or field, in its parent's context, the spot is on."""
    at = _place_of_names(spot.ref.node)
    if at is None or spot.steps[: len(at) + 1] != ("context", *at):
        return None
    position = next(iter(spot.steps[len(at) + 1 :]), None)
    return spot.ref.child(position) if isinstance(position, int) else None


def reference_at(spot: Spot) -> Reference | None:
    """The name that a loader has to resolve, if the spot is on one."""
    for reference in references_of(spot.ref.node):
        if spot.steps == (("type",) if reference.at is None else ("context", *reference.at)):
            return reference
    return None


def references_of(node: Node) -> Sequence[Reference]:
    return node.references if isinstance(node, WireNode) else ()


def _place_of_names(node: Node) -> Steps | None:
    """Where the context lists a name for each child."""
    if not isinstance(node, WireNode) or node.kind.names(node) is None:
        return None
    value = node.value
    if isinstance(value, dict):
        return next(((key,) for key in _KEYS_OF_A_NAMED_LIST if key in value), None)
    if isinstance(value, list) and value:
        return (0,) if isinstance(value[0], list) else ()
    return None
