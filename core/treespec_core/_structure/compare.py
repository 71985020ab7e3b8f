"""Compares two nodes. Diffs and structure errors both come from here, so they always agree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from treespec_core._base.deep import equal, show
from treespec_core._base.wording import count
from treespec_core._model.keys import keystr
from treespec_core._model.nodes import LEAF, Attributes, Kind, Node
from treespec_core._stored.unresolved import UnresolvedKind, UnresolvedTuple
from treespec_core._structure.compare_contexts import NOTHING, context_differences, shorten
from treespec_core._structure.difference import Difference, DifferenceKind


class NodeComparison(NamedTuple):
    """How two nodes differ, leaving their children aside.

    Attributes:
        differences: With paths that start at the nodes.
        pairs: The positions of the children that correspond, in the first node's order.
    """

    differences: list[Difference]
    pairs: Sequence[tuple[int, int]] = ()


def compare(first: Node, second: Node) -> NodeComparison:
    if first is LEAF or second is LEAF:
        if first is second:
            return NodeComparison([])
        return NodeComparison([mismatch("leaf-vs-subtree", describe(first), describe(second))])
    if not _same_type(first.kind, second.kind):
        return NodeComparison([_type_changed(first.kind, second.kind)])
    places, other_places = first.kind.places(first), second.kind.places(second)
    if places is not None and other_places is not None:
        return _compare_graphs(first, second, places, other_places)
    names, other_names = _distinct_names(first), _distinct_names(second)
    if names is None or other_names is None:
        return _compare_by_position(first, second)
    differences, pairs = compare_names(first, second, names, other_names)
    if type(first.kind) is not type(second.kind) and first.kind.is_custom:
        settings, other_settings, tags = first.context, second.context, False
    else:
        settings, other_settings = first.kind.settings(first), second.kind.settings(second)
        tags = first.kind.has_tags
    if first.kind.is_custom and type(settings) is type(other_settings) is Attributes:
        # A field that turned from a child into None, or back, is already reported as a key.
        settings = Attributes({k: v for k, v in settings.items() if k not in other_names})
        other_settings = Attributes({k: v for k, v in other_settings.items() if k not in names})
    differences += context_differences(settings, other_settings, first.kind.label, tags)
    return NodeComparison(differences, pairs)


def compare_names(
    first: Node, second: Node, names: Sequence[Any], other_names: Sequence[Any]
) -> NodeComparison:
    """Pair the children by key or field, and report the keys alone."""
    pairs = _pair_by(names, other_names)
    kept, other_kept = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    removed = [position for position in range(first.arity) if position not in kept]
    added = [position for position in range(second.arity) if position not in other_kept]
    differences = []
    for position in removed:
        name = shorten(show(names[position]))
        message = f"{first.kind.label} lacks {name}"
        if len(removed) == len(added) == 1:
            message += f", and has {shorten(show(other_names[added[0]]))}"
        path = (first.kind.key(first, position),)
        differences.append(Difference(path, "key-removed", message, name, NOTHING))
    for position in added:
        name = shorten(show(other_names[position]))
        message = f"{second.kind.label} has an extra {name}"
        path = (second.kind.key(second, position),)
        differences.append(Difference(path, "key-added", message, NOTHING, name))
    return NodeComparison(differences + _reordered([show(name) for name in names], pairs), pairs)


def mismatch(kind: DifferenceKind, expected: str, actual: str) -> Difference:
    return Difference((), kind, f"expected {expected}, found {actual}", expected, actual)


def describe(node: Node) -> str:
    if node is LEAF:
        return "a leaf"
    if node.kind.type is type(None):
        return "None"
    return f"{node.kind.label} with {count(node.arity, 'child', 'children')}"


def _same_type(first: Kind, second: Kind) -> bool:
    if isinstance(first, UnresolvedKind) and isinstance(second, UnresolvedKind):
        # The namespace belongs to the whole file, so it is not reported at every node.
        are_tuples = isinstance(first, UnresolvedTuple), isinstance(second, UnresolvedTuple)
        return bool(first.type == second.type) and are_tuples[0] == are_tuples[1]
    return first == second


def _type_changed(first: Kind, second: Kind) -> Difference:
    for name_of in (lambda kind: kind.label, _full_name):
        if name_of(first) != name_of(second):
            return mismatch("type-changed", name_of(first), name_of(second))
    return mismatch("type-changed", first.label, f"another definition of {second.label}")


def _full_name(kind: Kind) -> str:
    name = kind.label
    if isinstance(kind.type, type):
        name = f"{kind.type.__module__}.{kind.type.__qualname__}"
    elif isinstance(kind, UnresolvedTuple):
        name = f"the namedtuple {name}"
    return f"{name} of namespace {kind.namespace!r}" if kind.namespace else name


def _distinct_names(node: Node) -> Sequence[Any] | None:
    names = node.kind.names(node)
    try:
        return names if names is not None and len(set(names)) == node.arity else None
    except TypeError:  # A flatten function may give entries that cannot be hashed.
        return None


def _pair_by(names: Sequence[Any], other_names: Sequence[Any]) -> list[tuple[int, int]]:
    positions = {name: position for position, name in enumerate(other_names)}
    return [(position, positions[name]) for position, name in enumerate(names) if name in positions]


def _reordered(names: Sequence[str], pairs: list[tuple[int, int]]) -> list[Difference]:
    in_other_order = sorted(pairs, key=lambda pair: pair[1])
    moved = [n for n, pair in enumerate(pairs) if pair != in_other_order[n]]
    if not moved:
        return []
    start, stop = moved[0], min(moved[-1] + 1, moved[0] + 4)
    before = ["..."] if start > 0 else []
    after = ["..."] if stop < len(pairs) else []
    expected, actual = (
        ", ".join([*before, *(shorten(names[pair[0]]) for pair in order[start:stop]), *after])
        for order in (pairs, in_other_order)
    )
    message = f"expected the order {expected}; found {actual}"
    return [Difference((), "keys-reordered", message, expected, actual)]


def _compare_by_position(first: Node, second: Node) -> NodeComparison:
    differences = []
    if first.arity != second.arity:
        expected, actual = (count(node.arity, "child", "children") for node in (first, second))
        message = f"expected {describe(first)}, found {second.arity:,}"
        differences.append(Difference((), "length-changed", message, expected, actual))
    # An unresolved namedtuple's context is its fields, which the torch dialect does not store.
    if not isinstance(first.kind, UnresolvedTuple):
        contexts = [
            node.context if node.kind.is_custom else node.kind.settings(node)
            for node in (first, second)
        ]
        differences += context_differences(contexts[0], contexts[1], first.kind.label, tags=False)
    return NodeComparison(differences, [(n, n) for n in range(min(first.arity, second.arity))])


def _compare_graphs(
    first: Node, second: Node, places: Sequence[Any], other_places: Sequence[Any]
) -> NodeComparison:
    label = first.kind.label
    pairs = _pair_by(places, other_places)
    differences = list(context_differences(first.context, second.context, label, tags=True))
    differences += _reordered([keystr(place).removeprefix(".") for place in places], pairs)
    if not differences and not equal(first.context, second.context):
        differences += context_differences(first.context, second.context, label, tags=False)
    return NodeComparison(differences, pairs)
