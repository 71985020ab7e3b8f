"""The form of a live call: all that `fit` asks about it, but for its sizes.

A form is a flat tuple with an entry for each value, in preorder. It can be hashed, and refers to
no value of the call but its scalars and keys.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from treespec_core._internal import DICT, LIST, TUPLE, Node
from treespec_lsp.contract.fit.given import (
    Given,
    GivenCall,
    GivenNode,
    GivenScalar,
    GivenTensor,
)

_PLAIN_KINDS = {kind.type: kind for kind in (DICT, LIST, TUPLE)}


class Scalar(NamedTuple):
    """Its `type` tells 1 from 1.0 and True. An `int` is no scalar here, but one of the sizes."""

    type: type
    value: Any


class Container(NamedTuple):
    """`type` is `tuple`, `list`, `dict`, or a serialized name. `context` is as its library says."""

    type: object
    arity: int
    context: Hashable = None


_shared_container = lru_cache(256)(Container)  # Finding one is quicker than making it.


class Library(Protocol):
    """How a runtime's library sees Python values.

    Attributes:
        tensor_types: Classes whose instances have a `dtype`, a `device` and a `shape` to go by.
            It need not have all, and only saves the call of `describe`.
    """

    tensor_types: set[type]

    def describe(self, value: Any, sizes: list[Any]) -> tuple[Hashable, Iterable[Any]]:
        """The entry for a value, and its children. A leaf adds its sizes to `sizes`.

        The entry is a `(dtype, device, rank)`, the class `int`, a `Scalar`, a `Container`, a
        `GivenOpaque`, or `None` for a value that cannot be judged.
        """

    def node(self, container: Container) -> Node | None:
        """The node that a file would hold for a container that is no plain tuple or list."""


class LiveCall(NamedTuple):
    """The `sizes` are those of the tensors and the values of the ints, in the order of the form."""

    form: tuple[Hashable, ...]
    sizes: list[Any]


def read_call(
    library: Library, args: Sequence[Any], kwargs: Mapping[str, Any], most_entries: int
) -> LiveCall:
    """What follows `most_entries` is left unknown, so that a value which holds itself ends."""
    form: list[Hashable] = [len(args), tuple(kwargs)]
    sizes: list[Any] = []
    tensor_types = library.tensor_types
    pending = [iter((*args, *kwargs.values()))]
    while pending:
        for value in pending[-1]:
            if type(value) in tensor_types:
                shape = value.shape
                form.append((value.dtype, value.device, len(shape)))
                sizes += shape
                continue
            entry, children = library.describe(value, sizes)
            form.append(entry)
            if type(entry) is not Container:
                continue
            if len(form) + entry.arity > most_entries:
                form += [None] * entry.arity
                continue
            pending.append(iter(children))
            break
        else:
            pending.pop()
    return LiveCall(tuple(form), sizes)


def plain_container(value: Any) -> tuple[Container, Iterable[Any]] | None:
    """For the three containers that every library takes alike."""
    cls: Any = type(value)
    if cls is dict:
        return Container(dict, len(value), tuple(value)), tuple(value.values())
    if cls is list or cls is tuple:
        return _shared_container(cls, len(value)), tuple(value)
    return None


def plain_node(container: Container) -> Node:
    return Node(_PLAIN_KINDS[container.type], container.arity, container.context)


def class_name(cls: type) -> str:
    is_unqualified = cls.__module__ in ("builtins", "__main__")
    return cls.__qualname__ if is_unqualified else f"{cls.__module__}.{cls.__qualname__}"


def as_given(library: Library, call: LiveCall) -> GivenCall:
    """A size that is symbolic, as while a library traces the call, is unknown."""
    positional, keywords, *entries = call.form
    assert isinstance(positional, int) and isinstance(keywords, tuple)
    sizes = [size if type(size) is int else None for size in call.sizes]
    built: list[Given] = []
    for entry in reversed(entries):
        built.append(_as_given(library, entry, built, sizes))
    built.reverse()
    return GivenCall(built[:positional], dict(zip(keywords, built[positional:], strict=True)))


def _as_given(library: Library, entry: Any, built: list[Given], sizes: list[int | None]) -> Given:
    """Takes its children off the end of `built`, and its sizes off the end of `sizes`."""
    if entry is int:
        return GivenScalar(sizes.pop())
    if isinstance(entry, Scalar):
        return GivenScalar(entry.value)
    if isinstance(entry, Container):
        children = [built.pop() for _ in range(entry.arity)]
        node = library.node(entry)
        return None if node is None else GivenNode(node, children)
    if isinstance(entry, tuple):
        dtype, device, rank = entry
        shape = [sizes.pop() for _ in range(rank)][::-1]
        return GivenTensor(str(dtype).removeprefix("torch."), shape, device and str(device))
    opaque: Given = entry
    return opaque
