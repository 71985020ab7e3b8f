"""How torch sees the values of a call. It uses the torch that the process has, and imports none."""

import json
import sys
from collections import namedtuple
from collections.abc import Hashable, Iterable
from enum import Enum
from numbers import Integral, Real
from typing import Any

from treespec_core._internal import Node, Options, decode_node
from treespec_lsp.api.forms import Container, Scalar, class_name, plain_container, plain_node
from treespec_lsp.contract.fit.given import GivenOpaque


def _as_json(value: object) -> object:
    """An enum as torch stores it. What torch could not store is in no file, so any text will do."""
    cls = type(value)
    if isinstance(value, Enum):
        return {"__enum__": True, "fqn": f"{cls.__module__}:{cls.__qualname__}", "name": value.name}
    return f"<{class_name(cls)}>"


_encode = json.JSONEncoder(default=_as_json, skipkeys=True).encode
_OPTIONS = Options("torch")


class TorchValues:
    """The context of a registered class is its JSON text, and whether torch stores it decoded."""

    def __init__(self) -> None:
        self.tensor_types: set[type] = set()

    def describe(self, value: Any, sizes: list[Any]) -> tuple[Hashable, Iterable[Any]]:
        found = plain_container(value) or _registered_container(value)
        return found or (self._leaf(value, sizes), ())

    def node(self, container: Container) -> Node:
        name, arity, context = container
        if isinstance(name, str):
            assert isinstance(context, tuple)
            text, is_decoded = context
            return decode_node(name, json.loads(text) if is_decoded else text, arity, _OPTIONS)
        if isinstance(context, tuple) and any(isinstance(key, Enum) for key in context):
            return decode_node("builtins.dict", _encode(context), arity, _OPTIONS)
        return plain_node(container)

    def _leaf(self, value: Any, sizes: list[Any]) -> Hashable:
        cls = type(value)
        if value is None or isinstance(value, bool | float | str):
            return Scalar(cls, value)
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            self.tensor_types.add(cls)
            sizes += value.shape
            return value.dtype, value.device, len(value.shape)
        if isinstance(value, Integral):
            sizes.append(int(value))
            return int
        if isinstance(value, Real):
            return Scalar(float, float(value))
        if torch and isinstance(value, torch.SymInt):
            return None
        return GivenOpaque(class_name(cls))


def _registered_container(value: Any) -> tuple[Container, Iterable[Any]] | None:
    pytree = sys.modules.get("torch.utils._pytree")
    if pytree is None:
        return None
    cls = type(value)
    if isinstance(value, tuple) and hasattr(cls, "_fields"):
        context = _encode(_serialized_name(pytree, cls)), True
        return Container(_serialized_name(pytree, namedtuple), len(value), context), value
    if cls not in pytree.SUPPORTED_NODES:
        return None
    children, live_context = pytree.SUPPORTED_NODES[cls].flatten_fn(value)
    children = tuple(children)
    registration = pytree.SUPPORTED_SERIALIZED_TYPES.get(cls)
    to_dumpable = registration and registration.to_dumpable_context
    try:
        text = _encode(to_dumpable(live_context) if to_dumpable else live_context)
    except (AttributeError, TypeError, ValueError, NotImplementedError):
        text = "null"  # torch could not have stored this context either.
    context = text, bool(to_dumpable)
    return Container(_serialized_name(pytree, cls), len(children), context), children


def _serialized_name(pytree: Any, cls: Any) -> str:
    registration = pytree.SUPPORTED_SERIALIZED_TYPES.get(cls)
    name: str | None = registration and registration.serialized_type_name
    return class_name(cls) if name in (None, pytree.NO_SERIALIZED_TYPE_NAME_FOUND) else name
