"""How JAX sees the values of a call. It uses the JAX that the process has, and imports none."""

import sys
from collections.abc import Hashable, Iterable
from typing import Any

from treespec_core._internal import Node
from treespec_lsp.api.forms import Container, Scalar, class_name, plain_container, plain_node
from treespec_lsp.contract.fit.given import GivenOpaque
from treespec_lsp.contract.model import Contract
from treespec_lsp.formats.jax.export import custom_node

_NUMBER_DTYPES = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
_WITHOUT_X64 = {
    "int64": "int32",
    "uint64": "uint32",
    "float64": "float32",
    "complex128": "complex64",
}


class JaxValues:
    """The context of a registered class is the bytes that its own function stores."""

    def __init__(self, inputs: Contract) -> None:
        self.tensor_types: set[type] = set()
        # A list of strings may be fields or static data. The reader of the file has decided which.
        self._with_fields = {node.kind.type for node in inputs.nodes if node.kind.names(node)}

    def describe(self, value: Any, sizes: list[Any]) -> tuple[Hashable, Iterable[Any]]:
        if value is None:
            return Scalar(type(None), None), ()
        plain = plain_container(value)
        if plain:
            return plain
        jax, numpy = sys.modules.get("jax"), sys.modules.get("numpy")
        has_x64 = bool(jax and jax.config.jax_enable_x64)
        if jax and isinstance(value, jax.Array):
            dtype, shape, has_x64 = str(value.dtype), value.shape, True
        elif numpy and isinstance(value, numpy.ndarray | numpy.generic):
            dtype, shape = value.dtype.name, value.shape
        elif type(value) in _NUMBER_DTYPES:
            dtype, shape = _NUMBER_DTYPES[type(value)], ()
        else:
            found = _registered_container(jax, value) if jax else None
            return found or (GivenOpaque(class_name(type(value))), ())
        sizes += shape
        return (dtype if has_x64 else _WITHOUT_X64.get(dtype, dtype), None, len(shape)), ()

    def node(self, container: Container) -> Node | None:
        name, arity, context = container
        if isinstance(name, str) and isinstance(context, bytes):
            return custom_node(name, context, arity, may_be_namedtuple=name in self._with_fields)
        return plain_node(container)


def _registered_container(jax: Any, value: Any) -> tuple[Container, Iterable[Any]] | None:
    children, structure = jax.tree_util.tree_flatten(value, lambda part: part is not value)
    if structure.node_data() is None:
        return None
    # JAX has no public way to ask for a serialized name.
    registry = getattr(sys.modules.get("jax._src.export._export"), "serialization_registry", {})
    cls, static = structure.node_data()
    if cls not in registry:
        return None
    name, serialize = registry[cls]
    return Container(name, len(children), bytes(serialize(static))), children
