"""Writes the values that an example passes."""

from collections.abc import Sequence

from treespec_core._internal import (
    DEQUE,
    DICT,
    LEAF,
    LIST,
    NONE,
    ORDERED_DICT,
    TUPLE,
    Doc,
    Node,
    UnresolvedGraph,
    UnresolvedRecord,
    WireNode,
)
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import NO_TENSOR, Constant, Leaf, Number, Tensor, device_type
from treespec_lsp.contract.model import Contract
from treespec_lsp.example import code
from treespec_lsp.example.classes import Classes
from treespec_lsp.example.code import NoExampleError, Preamble, literal
from treespec_lsp.example.objects import object_code
from treespec_lsp.example.sizes import SizeVariables
from treespec_lsp.formats.pytorch.graph_values import DTYPES

_REBUILD = '''\
def rebuild(type_name, context, children):
    """An object of a registered type, made by the function that torch has for it."""
    leaf = {"type": None, "context": None, "children_spec": []}
    node = {"type": type_name, "context": context, "children_spec": [leaf] * len(children)}
    return torch.utils._pytree.treespec_loads(json.dumps([1, node])).unflatten(children)'''
_RANDOM_DTYPES = ("float16", "float32", "float64", "bfloat16", "complex64", "complex128")
_JAX_KEYS = {"key<fry>": "threefry2x32", "key<rbg>": "rbg", "key<urbg>": "unsafe_rbg"}
_ANY_NUMBER = {"int": "1", "float": "1.0", "bool": "True"}


class NoConstructorError(Exception):
    """JAX has a class in the tree that only the tree itself can rebuild."""


def leaf_values(inputs: Contract, sizes: SizeVariables, is_jax: bool) -> list[Doc]:
    """Code for each leaf, in flat order."""
    values: list[Doc] = []
    for number, row in enumerate(leaf_rows(inputs)):
        value = _leaf_value(inputs.leaf(number), row.label, sizes, is_jax)
        if value is None:
            raise NoExampleError(f"the file does not record the dtype and shape of {row.label}")
        values.append(value)
    return values


def _leaf_value(leaf: Leaf, label: str, sizes: SizeVariables, is_jax: bool) -> str | None:
    match leaf:
        case Constant(value):
            return literal(value)
        case Number(type_name, value):
            return _ANY_NUMBER[type_name] if value is None else sizes.code(value)
        case Tensor(str(dtype), tuple(dimensions)):
            known = list(filter(None, map(sizes.code, dimensions)))
            if len(known) < len(dimensions):
                return None
            # Zero is a valid index into anything, but a mask of zeros would hide every value.
            fill = "ones" if dtype == "bool" or "mask" in label.lower() else "zeros"
            if is_jax:
                return _jax_array(dtype, known, fill)
            return _torch_tensor(dtype, known, fill, leaf.device)
    # These runtimes ignore what is no tensor and no number.
    return "None" if leaf == NO_TENSOR else None


def _torch_tensor(dtype: str, sizes: Sequence[str], fill: str, device: str | None) -> str:
    arguments = list(sizes) or ["()"]
    if dtype in DTYPES.values():
        if dtype != "float32":
            arguments.append(f"dtype=torch.{dtype}")
    else:
        arguments.append(f"dtype=getattr(torch, {literal(dtype)})")
    if device and device_type(device) != "cpu":
        arguments.append(f"device={literal(device)}")
    function = "rand" if dtype in _RANDOM_DTYPES and fill == "zeros" else fill
    return f"torch.{function}({', '.join(arguments)})"


def _jax_array(dtype: str, sizes: Sequence[str], fill: str) -> str:
    shape = code.one_line(code.tuple_of(sizes))
    if dtype in _JAX_KEYS:
        return f'jax.random.split(jax.random.key(0, impl="{_JAX_KEYS[dtype]}"), {shape})'
    return f"jnp.{'ones' if 'float' in dtype else fill}({shape}, {literal(dtype)})"


class InputWriter:
    """Writes the containers and objects around the `leaves`."""

    def __init__(
        self, inputs: Contract, leaves: Sequence[Doc], classes: Classes, preamble: Preamble
    ) -> None:
        self._inputs, self._leaves = inputs, leaves
        self._classes, self._preamble = classes, preamble

    def value(self, index: int) -> Doc:
        """Code for the node at `index`. Raises `NoConstructorError` for JAX alone."""
        node, extents = self._inputs.nodes[index], self._inputs.extents
        if node is LEAF:
            return self._leaves[extents.leaves_before[index]]
        children = list(map(self.value, extents.children(index)))
        written = self._container(node, children) or self._constructed(node, children)
        return written or self._rebuilt(node, children)

    def _container(self, node: Node, children: list[Doc]) -> Doc | None:
        if node.kind is NONE:
            return "None"
        if node.kind is TUPLE:
            return code.tuple_of(children)
        if node.kind is LIST:
            return code.list_of(children)
        if node.kind is DEQUE:
            self._preamble.import_module("collections")
            return code.call("collections.deque", [code.list_of(children), literal(node.context)])
        is_mapping = node.kind is DICT or node.kind is ORDERED_DICT
        if not (is_mapping and all(map(code.has_literal, node.context))):
            return None
        items = code.dict_of(zip(node.context, children, strict=True))
        if node.kind is DICT:
            return items
        self._preamble.import_module("collections")
        return code.call("collections.OrderedDict", [items])

    def _constructed(self, node: Node, children: list[Doc]) -> Doc | None:
        constructor = self._classes.constructor(node)
        if constructor is None:
            return None
        fields = list(zip(self._classes.fields(node) or (), children, strict=True))
        if isinstance(node.kind, UnresolvedRecord):
            fields += [(name, "None") for name in node.kind.settings(node)]
        return code.call(constructor, [], fields)

    def _rebuilt(self, node: Node, children: list[Doc]) -> Doc:
        if not (isinstance(node, WireNode) and node.dialect == "torch"):
            raise NoConstructorError
        if isinstance(node.kind, UnresolvedGraph):
            written = object_code(node.value, children, self._preamble)
            if written is not None:
                return written
        self._preamble.import_module("json")
        self._preamble.helpers[_REBUILD] = None
        arguments = [literal(node.name), _json_value(node.stored), code.list_of(children)]
        return code.call("rebuild", arguments)


def _json_value(value: object) -> Doc:
    if isinstance(value, dict):
        return code.dict_of((key, _json_value(item)) for key, item in value.items())
    if isinstance(value, list):
        return code.list_of(list(map(_json_value, value)))
    return literal(value)
