"""Questions about a spec: its paths, its slices and its parts."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from treespec_core._base.deep import show
from treespec_core._kernel.active import kernel
from treespec_core._model.containers import LIST
from treespec_core._model.keys import KeyEntry, KeyPath, PyTreeAccessor, SequenceKey, describe_place
from treespec_core._model.nodes import LEAF, Node
from treespec_core._model.preorder import key_steps, leaf_paths, paths_of, raw_steps
from treespec_core._structure.difference import StructureError
from treespec_core._structure.prefix import check_prefix
from treespec_core._structure.spec import TreeSpec, check_compatible, extents_of, nodes_of, subspec


def treespec_custom_types(treespec: TreeSpec) -> set[Any]:
    """The types that must be registered to rebuild `treespec`; names, if it is unresolved.

    >>> Pair = pytree.make_dataclass("Pair", ["left", "right"])
    >>> pytree.treespec_custom_types(pytree.tree_structure([Pair(1, {})])) == {Pair}
    True
    """
    return {node.kind.type for node in nodes_of(treespec) if node.kind.is_custom}


def treespec_keypaths(treespec: TreeSpec) -> list[KeyPath]:
    """The key path of each leaf.

    >>> pytree.treespec_keypaths(pytree.tree_structure({"sizes": [8]}))
    [(MappingKey('sizes'), SequenceKey(0))]
    """
    return leaf_paths(nodes_of(treespec), key_steps)


def treespec_accessors(treespec: TreeSpec) -> list[PyTreeAccessor]:
    """An accessor for each leaf.

    >>> pytree.treespec_accessors(pytree.tree_structure({"sizes": [8]}))
    [PyTreeAccessor(*['sizes'][0])]
    """
    return list(map(PyTreeAccessor, treespec_keypaths(treespec)))


def treespec_path_map(treespec: TreeSpec) -> dict[KeyPath, int]:
    """The flat index of each leaf, by its key path.

    >>> pytree.treespec_path_map(pytree.tree_structure({"ids": 7, "mask": 1}))
    {(MappingKey('ids'),): 0, (MappingKey('mask'),): 1}
    """
    return {path: index for index, path in enumerate(treespec_keypaths(treespec))}


def treespec_slices(treespec: TreeSpec) -> dict[KeyPath, slice]:
    """The flat leaves under each node, leaves included, by its key path.

    >>> slices = pytree.treespec_slices(pytree.tree_structure([0, [1, 2]]))
    >>> slices[pytree.SequenceKey(1),], len(slices)
    (slice(1, 3, None), 5)
    """
    paths = paths_of(nodes_of(treespec), key_steps)
    return {path: _slice_at(treespec, index) for index, (_, path) in enumerate(paths)}


def path_to_slice(treespec: TreeSpec, path: Sequence[Any]) -> slice:
    """The flat leaves under `path`, whose steps are key entries, keys, indices or field names.

    >>> pytree.path_to_slice(pytree.tree_structure({"lr": 0, "sizes": [1, (2, 3)]}), ("sizes", 1))
    slice(2, 4, None)

    Raises:
        ValueError: No node has that path.
    """
    extents = extents_of(treespec)
    index = 0
    for step in path:
        node = extents.nodes[index]
        position = _find_child(node, step)
        if position is None:
            place = describe_place(extents.path(index))
            known = [key.entry for key in key_steps(node)]
            shown = ", ".join(map(show, known[:8]))
            if len(known) > 8:
                shown += ", ..."
            hint = f"; it has {shown}" if known else ""
            raise ValueError(f"the {node.kind.label} at {place} has no entry {step!r}{hint}")
        index = extents.children(index)[position]
    return _slice_at(treespec, index)


def entry_to_slice(treespec: TreeSpec, entry: Any) -> slice:
    """The flat leaves under one child of the root, named as a step of `path_to_slice` is.

    >>> pytree.entry_to_slice(pytree.tree_structure({"lr": 0, "sizes": [1, 2]}), "sizes")
    slice(1, 3, None)

    Raises:
        ValueError: The root has no such child.
    """
    return path_to_slice(treespec, (entry,))


def _find_child(node: Node, step: Any) -> int | None:
    keys = key_steps(node)
    entries = list(raw_steps(node))
    if not isinstance(step, KeyEntry):
        spellings = [entries, [key.entry for key in keys]]
    elif node.kind.family in ("namedtuple", "structseq"):
        spellings = [keys, list(map(SequenceKey, entries))]
    else:
        spellings = [keys]
    return next((names.index(step) for names in spellings if step in names), None)


def _slice_at(treespec: TreeSpec, index: int) -> slice:
    leaves = extents_of(treespec).leaf_range(index)
    return slice(leaves.start, leaves.stop)


class TreeSpecSubspecs(NamedTuple):
    """What `treespec_subspecs` gives.

    >>> pytree.treespec_subspecs(pytree.tree_structure({"sizes": [8]})).path_to_entry
    {('sizes',): 'sizes', ('sizes', 0): 0}

    Attributes:
        path_to_spec: The spec under each raw path; the empty path has the spec itself.
        entry_to_spec: The spec under each entry of the root.
        path_to_entry: The last entry of each path but the empty one.
    """

    path_to_spec: dict[tuple[Any, ...], TreeSpec]
    entry_to_spec: dict[Any, TreeSpec]
    path_to_entry: dict[tuple[Any, ...], Any]


TreeSpecSubspecs.__module__ = "treespec_core"


def treespec_subspecs(treespec: TreeSpec) -> TreeSpecSubspecs:
    """The spec under every raw path. A custom node is opened only if it is the root.

    >>> pytree.treespec_subspecs(pytree.tree_structure({"sizes": [8, 16]})).entry_to_spec
    {'sizes': TreeSpec([*, *])}
    """
    extents = extents_of(treespec)
    specs: dict[tuple[Any, ...], TreeSpec] = {}
    closed_until = 0
    for index, (node, path) in enumerate(paths_of(extents.nodes, raw_steps)):
        if index >= closed_until:
            specs[path] = subspec(treespec, index)
            if index and node.kind.family == "custom":
                closed_until = extents.ends[index]
    return TreeSpecSubspecs(
        specs,
        {path[0]: spec for path, spec in specs.items() if len(path) == 1},
        {path: path[-1] for path in specs if path},
    )


def treespec_empty_template(treespec: TreeSpec, *, keep_custom: bool = False) -> Any:
    """A tree of this shape with `None` at every leaf, to stand in for an absent input.

    Each custom node becomes a list of its children, so no registration is needed. With
    `keep_custom` its own unflatten function rebuilds it.

    >>> Pair = pytree.make_dataclass("Pair", ["left", "right"])
    >>> pytree.treespec_empty_template(pytree.tree_structure({"pair": Pair(1, (2,))}))
    {'pair': [None, (None,)]}
    """
    nodes = list(nodes_of(treespec))
    for index, node in enumerate(() if keep_custom else nodes):
        if node is not LEAF and (node.kind.is_custom or isinstance(node.kind.type, str)):
            nodes[index] = Node(LIST, node.arity)
    return kernel.rebuild(tuple(nodes), [None] * treespec.num_leaves)


def treespec_widest(treespecs: Iterable[TreeSpec]) -> TreeSpec:
    """The spec with the most leaves, or the first of those. The others must be prefixes of it.

    >>> samples = [{"ids": 1, "cache": None}, {"ids": 1, "cache": (2, 3)}]
    >>> pytree.treespec_widest(map(pytree.tree_structure, samples))
    TreeSpec({'ids': *, 'cache': (*, *)})

    Raises:
        ValueError: There are no specs.
        StructureError: One is not a prefix of the widest.
    """
    specs = list(treespecs)
    if not specs:
        raise ValueError("expected at least one treespec")
    check_compatible(specs)
    widest = max(specs, key=len)
    for spec in specs:
        try:
            check_prefix(extents_of(spec), extents_of(widest))
        except StructureError as error:
            subject = f"{_brief(spec)} is not a prefix of the widest, {_brief(widest)},"
            raise StructureError(error.difference, subject) from None
    return widest


def _brief(spec: TreeSpec) -> str:
    text = repr(spec)
    return text if len(text) <= 120 else f"{text[:116]}...)"
