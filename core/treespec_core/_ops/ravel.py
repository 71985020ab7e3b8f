"""Packs a tree of arrays into one vector. No array library is imported before its arrays are."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from math import prod
from typing import Any

from treespec_core._kernel.walk import LeafPredicate
from treespec_core._model.keys import describe_place
from treespec_core._ops.flatten import tree_flatten
from treespec_core._structure.queries import treespec_keypaths
from treespec_core._structure.spec import TreeSpec

_BOOL, _UNSIGNED, _SIGNED, _FLOAT = range(4)
_DTYPES: dict[str, tuple[int, int]] = {
    "bool": (_BOOL, 8),
    **{f"uint{bits}": (_UNSIGNED, bits) for bits in (8, 16, 32, 64)},
    **{f"int{bits}": (_SIGNED, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (_FLOAT, bits) for bits in (16, 32, 64)},
    "bfloat16": (_FLOAT, 16),
}
"""The category and width of each dtype that can be packed."""

# For each library: the names of its array classes, and the module with its functions.
_LIBRARIES = {
    "numpy": (("ndarray", "generic"), "numpy"),
    "torch": (("Tensor",), "torch"),
    "jax": (("Array",), "jax.numpy"),
}


def tree_ravel(
    tree: Any,
    *,
    is_leaf: LeafPredicate | None = None,
    none_is_leaf: bool = True,
    namespace: str = "",
) -> tuple[Any, Callable[[Any], Any]]:
    """Pack NumPy, torch or JAX arrays into one vector, and give the function that unpacks it.

    The vector's dtype is the widest in the highest category present: bool, unsigned, signed,
    float. A signed integer beside an unsigned one at least as wide becomes twice as wide as that
    one, up to 64 bits; float16 beside bfloat16 gives float32. Unpacking restores each leaf's
    shape and dtype. A tree without leaves gives an empty float32 vector.

    >>> import numpy as np
    >>> flat, unravel = pytree.tree_ravel({"w": np.eye(2, dtype="float32"), "n": np.int8(3)})
    >>> flat
    array([1., 0., 0., 1., 3.], dtype=float32)
    >>> unravel(flat * 2)["w"].tolist()
    [[2.0, 0.0], [0.0, 2.0]]

    Raises:
        TypeError: A leaf is not an array, is of another library than the first, or has a
            complex, quantized, 8-bit float or other unsupported dtype.
        ImportError: The tree has no leaves, and none of the three libraries is installed.
    """
    leaves, spec = tree_flatten(
        tree, is_leaf=is_leaf, none_is_leaf=none_is_leaf, namespace=namespace
    )
    library = _check_leaves(leaves, spec) if leaves else _any_library()
    functions = import_module(_LIBRARIES[library][1])
    layout = [(tuple(leaf.shape), leaf.dtype) for leaf in leaves]
    unravel = partial(_unravel, spec, layout, library)
    if not leaves:
        return functions.zeros(0, dtype=functions.float32), unravel
    dtypes = {_dtype_name(leaf): leaf.dtype for leaf in leaves}
    name = _promote(list(dtypes))
    dtype = dtypes[name] if name in dtypes else getattr(functions, name)
    if library == "numpy":
        leaves = [functions.asarray(leaf) for leaf in leaves]  # A matrix cannot be made flat.
    elif library == "jax":
        dtype = import_module("jax.dtypes").canonicalize_dtype(dtype)
    return functions.concatenate([_cast(leaf, dtype).reshape(-1) for leaf in leaves]), unravel


def _unravel(
    spec: TreeSpec, layout: list[tuple[tuple[int, ...], Any]], library: str, flat: Any
) -> Any:
    if _library_of(flat) != library:
        raise TypeError(f"expected a {library} array to unravel, got {type(flat).__name__}")
    total = sum(prod(shape) for shape, _ in layout)
    if tuple(flat.shape) != (total,):
        raise ValueError(f"expected an array of shape ({total},), got {tuple(flat.shape)}")
    leaves, start = [], 0
    for shape, dtype in layout:
        leaves.append(_cast(flat[start : (start := start + prod(shape))], dtype).reshape(shape))
    return spec.unflatten(leaves)


def _check_leaves(leaves: list[Any], spec: TreeSpec) -> str:
    """The library that all the leaves belong to."""
    first = _library_of(leaves[0])
    for index, leaf in enumerate(leaves):
        library = _library_of(leaf)
        if not library:
            fault = f"expected a NumPy, torch or JAX array, found {type(leaf).__name__}"
        elif library != first:
            fault = f"expected a {first} array like the first leaf, found a {library} array"
        elif _dtype_name(leaf) not in _DTYPES:
            fault = f"the dtype {_dtype_name(leaf)} is not supported"
        else:
            continue
        place = describe_place(treespec_keypaths(spec)[index])
        raise TypeError(f"cannot ravel the leaf at {place}: {fault}")
    return first


def _library_of(value: Any) -> str:
    for library, (classes, _) in _LIBRARIES.items():
        module = sys.modules.get(library)
        if any(isinstance(value, getattr(module, name, ())) for name in classes):
            return library
    return ""


def _any_library() -> str:
    for library in sorted(_LIBRARIES, key=lambda name: sys.modules.get(name) is None):
        try:
            import_module(library)
        except ImportError:
            continue
        return library
    raise ImportError("tree_ravel needs NumPy, torch or JAX")


def _dtype_name(array: Any) -> str:
    return str(getattr(array.dtype, "name", array.dtype)).removeprefix("torch.")


def _cast(array: Any, dtype: Any) -> Any:
    return array.astype(dtype) if hasattr(array, "astype") else array.to(dtype)


def _promote(names: Sequence[str]) -> str:
    winner = max(names, key=_DTYPES.__getitem__)
    category, width = _DTYPES[winner]
    if category == _FLOAT and width == 16 and {"float16", "bfloat16"} <= set(names):
        return "float32"
    unsigned = max((_DTYPES[n][1] for n in names if _DTYPES[n][0] == _UNSIGNED), default=0)
    return f"int{min(2 * unsigned, 64)}" if category == _SIGNED and unsigned >= width else winner
