"""`TreeSpec`: the shape of a tree, with its leaves taken out."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, SupportsIndex

from treespec_core._base.deep import pack, unpack
from treespec_core._base.wording import count
from treespec_core._kernel.active import kernel
from treespec_core._model.keys import PyTreeAccessor
from treespec_core._model.nodes import LEAF, Extents, Node
from treespec_core._model.preorder import fold, key_steps, leaf_paths, raw_steps
from treespec_core._model.registry import is_registered_in
from treespec_core._model.shortcuts import Form
from treespec_core._structure.difference import StructureError
from treespec_core._structure.pprint import namespace_of, print_spec
from treespec_core._structure.prefix import check_prefix, flatten_up_to, merge

_FOREIGN_SPECS = {
    ("torch", "TreeSpec"): "torch",
    ("jaxlib", "PyTreeDef"): "jax",
    ("optree", "PyTreeSpec"): "optree",
}


class _Slots:
    """The slots of a `TreeSpec`, in a class that does not forbid setting them."""

    __slots__ = ("__weakref__", "_extents", "_hash", "_nodes", "_none_is_leaf", "_num_leaves")
    _nodes: tuple[Node, ...]
    _num_leaves: int
    _none_is_leaf: bool
    # These two are set when they are first needed.
    _extents: Extents
    _hash: int | None


class TreeSpec(_Slots):
    """The shape of a tree. It is immutable, hashable and picklable.

    `tree_flatten`, `treespec_loads` and the `treespec_*` constructors make one. `len` gives its
    number of leaves, and `<=`, `<`, `>=` and `>` ask whether one is a prefix of another.

    >>> spec = pytree.tree_structure({"ids": [7, 8], "mask": None})
    >>> spec.num_leaves, spec.entries(), spec.child(0)
    (3, ['ids', 'mask'], TreeSpec([*, *]))
    """

    __module__ = "treespec_core"
    __slots__ = ()

    def __new__(cls, nodes: tuple[Node, ...], num_leaves: int, none_is_leaf: bool) -> TreeSpec:
        return make_spec(nodes, num_leaves, none_is_leaf)

    @property
    def num_leaves(self) -> int:
        """How many leaves there are."""
        return self._num_leaves

    @property
    def num_nodes(self) -> int:
        """How many nodes there are, leaves included."""
        return len(self._nodes)

    @property
    def num_children(self) -> int:
        """How many children the root has."""
        return self._nodes[0].arity

    @property
    def none_is_leaf(self) -> bool:
        """Whether `None` counted as a leaf."""
        return self._none_is_leaf

    @property
    def namespace(self) -> str:
        """The namespace that rebuilding needs; `""` when every type in the spec is global."""
        return namespace_of(self._nodes)

    @property
    def type(self) -> Any:
        """The class of the root: `None` for a leaf, and a name if it was not resolved."""
        return self._nodes[0].kind.type

    @property
    def kind(self) -> str:
        """`"leaf"`, `"custom"`, or the built-in family in lower case, such as `"namedtuple"`."""
        return self._nodes[0].kind.family

    @property
    def context(self) -> Any:
        """What the root needs, beside its children, to be rebuilt. Lists and dicts are copies."""
        return unpack(pack(self._nodes[0].context))

    def is_leaf(self, *, strict: bool = True) -> bool:
        """Whether this is a single leaf. Without `strict`, an empty container counts too."""
        return self._nodes[0] is LEAF if strict else len(self._nodes) == 1

    def is_one_level(self) -> bool:
        """Whether the root is a node and all its children are leaves."""
        return len(self._nodes) == self.num_children + 1 and self._num_leaves == self.num_children

    def entries(self) -> list[Any]:
        """The index, key or field name of each child of the root."""
        return list(raw_steps(self._nodes[0]))

    def entry(self, index: SupportsIndex) -> Any:
        """The index, key or field name of one child. Raises `IndexError`."""
        return raw_steps(self._nodes[0])[self._position(index)]

    def children(self) -> list[TreeSpec]:
        """The spec of each child of the root."""
        return [subspec(self, index) for index in extents_of(self).children(0)]

    def child(self, index: SupportsIndex) -> TreeSpec:
        """The spec of one child. Raises `IndexError`."""
        return subspec(self, extents_of(self).children(0)[self._position(index)])

    def _position(self, given: SupportsIndex) -> int:
        index = operator.index(given)
        if not -self.num_children <= index < self.num_children:
            children = count(self.num_children, "child", "children")
            raise IndexError(f"there is no child {index}: the root has {children}")
        return index

    def one_level(self) -> TreeSpec | None:
        """The root with a leaf for each child; `None` if the root is a leaf."""
        return None if self.is_leaf() else _one_level(self._nodes[0], self._none_is_leaf)

    def paths(self) -> list[tuple[Any, ...]]:
        """The raw entries on the way to each leaf."""
        return leaf_paths(self._nodes, raw_steps)

    def accessors(self) -> list[PyTreeAccessor]:
        """An accessor for each leaf."""
        return list(map(PyTreeAccessor, leaf_paths(self._nodes, key_steps)))

    def unflatten(self, leaves: Iterable[Any]) -> Any:
        """The tree of this shape that holds `leaves`."""
        if type(leaves) is not list or len(leaves) != self._num_leaves:
            leaves = self._counted(leaves)
        return kernel.rebuild(self._nodes, leaves)

    def _counted(self, leaves: Iterable[Any]) -> list[Any]:
        given = list(leaves)
        if len(given) != self._num_leaves:
            expected = count(self._num_leaves, "leaf", "leaves").replace(",", "")
            raise ValueError(f"the treespec has {expected}, but got {len(given)}")
        return given

    def flatten_up_to(self, tree: Any) -> list[Any]:
        """What `tree` has at each leaf of this spec. Raises `StructureError` if it does not fit."""
        return flatten_up_to(self._nodes, tree, self._none_is_leaf)

    def is_prefix(self, other: TreeSpec, *, strict: bool = False) -> bool:
        """Whether `other` is this spec with subtrees for some leaves: one at least, if `strict`."""
        extents = extents_of(other)
        try:
            is_deeper = check_prefix(extents_of(self), extents)
        except StructureError:
            return False
        return self._none_is_leaf == other._none_is_leaf and (is_deeper or not strict)

    def is_suffix(self, other: TreeSpec, *, strict: bool = False) -> bool:
        """Whether `other` is a prefix of this spec."""
        nodes_of(other)
        return other.is_prefix(self, strict=strict)

    def compose(self, inner: TreeSpec) -> TreeSpec:
        """This spec with `inner` in place of every leaf."""
        check_compatible([self, inner])
        nodes: list[Node] = []
        for node in self._nodes:
            nodes += inner._nodes if node is LEAF else (node,)
        return combined_spec(nodes, self._none_is_leaf)

    def broadcast_to_common_suffix(self, other: TreeSpec) -> TreeSpec:
        """The smallest spec that has both as prefixes. Raises `StructureError` if there is none."""
        check_compatible([self, other])
        return combined_spec(merge(extents_of(self), extents_of(other)).nodes, self._none_is_leaf)

    def transform(
        self,
        f_node: Callable[[TreeSpec], TreeSpec] | None = None,
        f_leaf: Callable[[TreeSpec], TreeSpec] | None = None,
    ) -> TreeSpec:
        """Replace each node, seen as a one-level spec, by `f_node`, and each leaf by `f_leaf`."""
        nodes: list[Node] = []
        parts = [self]
        for node in self._nodes:
            function = f_leaf if node is LEAF else f_node
            if function is None:
                nodes.append(node)
                continue
            part = function(_one_level(node, self._none_is_leaf))
            replacement = nodes_of(part)
            if node is not LEAF and not (part.is_one_level() and part.num_children == node.arity):
                leaves = count(node.arity, "leaf", "leaves")
                raise ValueError(f"f_node must return one level with {leaves}, not {part}")
            nodes += replacement if node is LEAF else replacement[:1]
            parts.append(part)
        check_compatible(parts)
        return combined_spec(nodes, self._none_is_leaf)

    def traverse(
        self,
        leaves: Iterable[Any],
        f_node: Callable[[Any], Any] | None = None,
        f_leaf: Callable[[Any], Any] | None = None,
    ) -> Any:
        """Unflatten, passing each leaf through `f_leaf` and each rebuilt node through `f_node`."""

        def on_node(node: Node, children: list[Any]) -> Any:
            value = node.kind.close(node, children)
            return value if f_node is None else f_node(value)

        return self._fold(leaves, on_node, f_leaf)

    def walk(
        self,
        leaves: Iterable[Any],
        f_node: Callable[[Any, Any, tuple[Any, ...]], Any] | None = None,
        f_leaf: Callable[[Any], Any] | None = None,
    ) -> Any:
        """Like `traverse`, but `f_node(type, context, children)` takes the place of rebuilding."""
        if f_node is None:
            return self.traverse(leaves, None, f_leaf)

        def on_node(node: Node, children: list[Any]) -> Any:
            return f_node(node.kind.type, unpack(pack(node.context)), tuple(children))

        return self._fold(leaves, on_node, f_leaf)

    def _fold(
        self,
        leaves: Iterable[Any],
        on_node: Callable[[Node, list[Any]], Any],
        f_leaf: Callable[[Any], Any] | None,
    ) -> Any:
        take = iter(self._counted(leaves)).__next__
        return fold(self._nodes, take if f_leaf is None else lambda: f_leaf(take()), on_node)

    def __len__(self) -> int:
        return self._num_leaves

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TreeSpec):
            return NotImplemented
        return self._none_is_leaf == other._none_is_leaf and kernel.nodes_equal(
            self._nodes, other._nodes
        )

    def __le__(self, other: TreeSpec) -> bool:
        return self.is_prefix(other) if isinstance(other, TreeSpec) else NotImplemented

    def __lt__(self, other: TreeSpec) -> bool:
        return self.is_prefix(other, strict=True) if isinstance(other, TreeSpec) else NotImplemented

    def __hash__(self) -> int:
        known = self._hash
        if known is None:
            _set_hash(self, known := kernel.hash_nodes(self._nodes) ^ self._none_is_leaf)
        return known

    def __repr__(self) -> str:
        return print_spec(self._nodes, self._none_is_leaf, columns=None)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a TreeSpec cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a TreeSpec cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        return TreeSpec, (_share_repeated(self._nodes), self._num_leaves, self._none_is_leaf)

    def __copy__(self) -> TreeSpec:
        return self

    def __deepcopy__(self, memo: object) -> TreeSpec:
        return self


_set_hash = vars(_Slots)["_hash"].__set__


def make_spec(nodes: tuple[Node, ...], num_leaves: int, none_is_leaf: bool) -> TreeSpec:
    """Filling a `_Slots` and changing its class takes half the time of `object.__setattr__`."""
    spec: Any = _Slots()
    spec._nodes = nodes
    spec._num_leaves = num_leaves
    spec._none_is_leaf = none_is_leaf
    spec._hash = None
    spec.__class__ = TreeSpec
    return spec  # type: ignore[no-any-return]


def nodes_of(spec: TreeSpec) -> tuple[Node, ...]:
    if not isinstance(spec, TreeSpec):
        found = type(spec).__name__
        if library := library_of(spec):
            found = f"{library}'s {found}; convert it with treespec_from"
        raise TypeError(f"expected a TreeSpec, got {found}")
    return spec._nodes


def library_of(spec: object) -> str | None:
    """The other library that `spec` is a spec of. It goes by names, and so imports nothing."""
    for cls in type(spec).__mro__:
        if library := _FOREIGN_SPECS.get((str(cls.__module__).partition(".")[0], cls.__name__)):
            return library
    return None


def extents_of(spec: TreeSpec) -> Extents:
    try:
        return spec._extents
    except AttributeError:
        pass
    object.__setattr__(spec, "_extents", Extents(nodes_of(spec)))
    return spec._extents


def subspec(spec: TreeSpec, index: int) -> TreeSpec:
    """The spec of the subtree under the node at `index`."""
    extents = extents_of(spec)
    nodes = spec._nodes[index : extents.ends[index]]
    return TreeSpec(nodes, len(extents.leaf_range(index)), spec.none_is_leaf)


def check_compatible(specs: Sequence[TreeSpec], namespace: str = "") -> str:
    """Raise unless `specs` can be parts of one spec, and give the namespace of that one."""
    for spec in specs:
        own = namespace_of(nodes_of(spec))
        if spec.none_is_leaf != specs[0].none_is_leaf:
            raise ValueError("the treespecs disagree on none_is_leaf")
        if own and namespace and own != namespace:
            raise ValueError(f"the treespecs disagree on the namespace: {namespace!r} and {own!r}")
        namespace = namespace or own
    return namespace


def combined_spec(nodes: Sequence[Node], none_is_leaf: bool) -> TreeSpec:
    """The spec of nodes that come from several specs.

    It refuses a node that the namespace of the others flattens in another way: the spec would
    then place leaves otherwise than flattening its own tree does.
    """
    if namespace := namespace_of(nodes):
        for kind in dict.fromkeys(node.kind for node in nodes if not node.kind.namespace):
            if isinstance(kind.type, type) and is_registered_in(kind.type, namespace):
                raise ValueError(
                    f"the treespecs disagree on {kind.label}: one was made without the namespace "
                    f"{namespace!r}, which has its own registration of it"
                )
    return TreeSpec(tuple(nodes), sum(node is LEAF for node in nodes), none_is_leaf)


def _one_level(node: Node, none_is_leaf: bool) -> TreeSpec:
    return TreeSpec((node, *[LEAF] * node.arity), node.arity + (node is LEAF), none_is_leaf)


def _share_repeated(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """`nodes`, with one object for all dicts or dataclasses that are made of the very same parts.

    The C kernel shares some of those and the pure one none, which would show in a pickle's bytes.
    """
    first: dict[tuple[int, ...], Node] = {}
    shared = []
    for node in nodes:
        form = node.kind.shortcut.form if node.kind.shortcut and type(node) is Node else None
        if form in (Form.DICT, Form.ORDERED_DICT):
            parts = [node.kind, *node.context, None, *(node.detail or ())]
        elif form == Form.DATACLASS:
            meta = node.context["meta"]
            parts = [node.kind, node.context["fields"], *meta, *meta.values()]
        else:
            parts = [node]
        shared.append(first.setdefault(tuple(map(id, parts)), node))
    return tuple(shared)
