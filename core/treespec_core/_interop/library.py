"""What the engine asks of another pytree library."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from treespec_core._codec.decoder import check_and_decode
from treespec_core._codec.encoder import Encoder
from treespec_core._model.nodes import Kind
from treespec_core._model.registry import NodeRegistryEntry
from treespec_core._registering.custom import CustomKind


class ForeignNode(NamedTuple):
    """The root of another library's spec.

    Attributes:
        context: For a container that the engine has built in, what its own node would hold.
        is_custom: Whether the library handles the type through a registration.
        detail: For a dict with sorted keys, their own order.
    """

    type: type[Any]
    children: Sequence[Any]
    context: Any = None
    is_custom: bool = False
    detail: Any = None


class Library:
    name: str

    def classes(self, namespace: str) -> list[tuple[type, str]]:
        """Each class that the library lists, oldest first, with the namespace to adopt it in."""
        raise NotImplementedError

    def registration(self, cls: type, namespace: str) -> tuple[Kind, NodeRegistryEntry]:
        """What the engine would register for one of `classes`."""
        raise NotImplementedError

    def options(self, spec: Any, namespace: str) -> tuple[bool, str]:
        """Whether `None` is a leaf in `spec`, and the namespace in which to look its types up."""
        raise NotImplementedError

    def root(self, spec: Any) -> ForeignNode | None:
        """`None` for a leaf."""
        raise NotImplementedError

    def custom(self, entry: NodeRegistryEntry) -> tuple[Kind, NodeRegistryEntry]:
        return CustomKind(entry, self.name), entry


def context_first(unflatten: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """JAX's or optree's unflatten function, taking its arguments in the engine's order."""
    return lambda children, context: unflatten(context, children)


def dump_metadata(context: Any) -> dict[str, Any]:
    """A context of JAX or optree as JSON. They are mostly tuples, which JSON alone cannot hold."""
    return {"metadata": Encoder(is_setting=True).encode(context)}


def load_metadata(stored: Any) -> Any:
    if not isinstance(stored, dict) or stored.keys() != {"metadata"}:
        raise ValueError("its context should have the form {'metadata': ...}")
    return check_and_decode(stored["metadata"], ())
