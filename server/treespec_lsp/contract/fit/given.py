"""What is known of the values of a call. `None` stands for a value of which nothing is known."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from treespec_core._internal import DICT, LEAF, LIST, ORDERED_DICT, TUPLE, Node
from treespec_lsp.contract.model import Contract

_KINDS = {kind.label: kind for kind in (TUPLE, LIST, DICT, ORDERED_DICT)}


@dataclass(frozen=True)
class GivenTensor:
    """`None` stands for what is not known, also of a single size."""

    dtype: str | None = None
    sizes: Sequence[int | None] | None = None
    device: str | None = None


@dataclass(frozen=True)
class GivenScalar:
    value: int | float | str | bool | None


@dataclass(frozen=True)
class GivenOpaque:
    """An object that the runtime does not look into, and that is neither a tensor nor a scalar."""

    class_name: str


@dataclass(frozen=True)
class GivenLeaf:
    """Some leaf: a tensor, a scalar or an opaque object."""


@dataclass(frozen=True)
class GivenNode:
    """A container whose type, context and number of children are known."""

    node: Node
    children: Sequence["Given"]


@dataclass(frozen=True)
class GivenObject:
    """An instance of a dataclass or a namedtuple, of which only some `fields` may be known.

    Attributes:
        stored_names: The serialized names under which its class is registered.
        may_have_other_name: Whether the class may also be registered in a way that is not known.
    """

    class_name: str
    stored_names: Collection[object]
    fields: Mapping[str, "Given"]
    may_have_other_name: bool = False


Given: TypeAlias = (
    GivenTensor | GivenScalar | GivenOpaque | GivenLeaf | GivenNode | GivenObject | None
)


class GivenCall(NamedTuple):
    """Either part is `None` if it is not known, as when a `*` or a `**` hides some of it."""

    args: Sequence[Given] | None
    kwargs: Mapping[str, Given] | None


def given_items(type_name: str, children: Sequence[Given]) -> GivenNode:
    """A `tuple` or a `list`."""
    return GivenNode(Node(_KINDS[type_name], len(children)), children)


def given_entries(type_name: str, entries: Mapping[Any, Given]) -> GivenNode:
    """A `dict` or an `OrderedDict`."""
    return GivenNode(Node(_KINDS[type_name], len(entries), tuple(entries)), [*entries.values()])


def given_call(printed: Contract, *, with_custom_types: bool = True) -> GivenCall:
    """The call that a tree of `(args, kwargs)` describes. Nothing is known of its leaves.

    Args:
        with_custom_types: If false, a node of a custom type counts as unknown.
    """
    built: list[Given] = []
    for node in reversed(printed.nodes):
        children = [built.pop() for _ in range(node.arity)]
        if node is LEAF:
            built.append(GivenLeaf())
        elif node.kind.is_custom and not with_custom_types:
            built.append(None)
        else:
            built.append(GivenNode(node, children))
    match built:
        case [GivenNode(_, [GivenNode(_, args), GivenNode(keywords, values)])] if printed.call:
            return GivenCall(args, dict(zip(keywords.context, values, strict=True)))
    return GivenCall(None, None)
