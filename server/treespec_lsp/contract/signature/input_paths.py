"""Finds the input that one of torch's guards names, as in `L['batch'].tokens.size()[0]`."""

import re

from treespec_core._internal import LEAF
from treespec_lsp.contract.leaves import AtMost, Constant, Number, Tensor
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.expressions import Expression, InputValue

_WORD = re.compile(r"[a-z0-9]+")


def size_named(inputs: Contract, named: InputValue) -> Expression:
    """The size that a guard names; `named` itself if we cannot tell which leaf it means."""
    number = leaf_number(inputs, named.path)
    match None if number is None else inputs.leaf(number), named.axis:
        case Tensor(_, tuple(sizes)), int(axis) if axis < len(sizes):
            size = sizes[axis]
            return named if isinstance(size, AtMost) else size
        case Number(_, value), None if value is not None:
            return value
        case Constant(int() | float() as constant), None:
            return constant
    return named


def leaf_number(inputs: Contract, path: tuple[object, ...]) -> int | None:
    """The flat index of the leaf that an argument's name and the steps below it lead to."""
    call = inputs.call
    if call is None:
        return None
    arguments = dict(
        zip(call.positional_names or (), inputs.extents.children(call.args), strict=False)
    )
    arguments |= zip(
        inputs.nodes[call.kwargs].context, inputs.extents.children(call.kwargs), strict=True
    )
    match path:
        case [str(name), *steps] if name in arguments:
            index = arguments[name]
        case ["flat_args", int(number)]:  # As a strict export writes it.
            return number if number < inputs.tree.num_leaves else None
        case [name, position, *steps] if f"{name}_{position}" in arguments:  # *args
            index = arguments[f"{name}_{position}"]
        case [_, str(keyword), *steps] if keyword in arguments:  # **kwargs
            index = arguments[keyword]
        case _:
            return None
    for step in steps:
        node = inputs.nodes[index]
        entries = list(node.kind.names(node) or node.kind.entries(node))
        if step in entries:
            index = inputs.child_index(index, entries.index(step))
        elif node.arity == 1:  # The file need not store the keys of a custom node.
            index += 1
        else:
            return _leaf_by_name(inputs, index, path)
    return inputs.extents.leaves_before[index] if inputs.nodes[index] is LEAF else None


def _leaf_by_name(inputs: Contract, parent: int, path: tuple[object, ...]) -> int | None:
    """The graph names an input after its path: `cache_keys_0` for `cache.keys[0]`."""
    wanted, names = _words("_".join(map(str, path))), inputs.constraints.leaf_names
    found = [
        number
        for number in inputs.extents.leaf_range(parent)
        if number < len(names) and _words(names[number] or "") == wanted
    ]
    return found[0] if len(found) == 1 else None


def _words(name: str) -> list[str]:
    return _WORD.findall(name.lower())
