"""`treespec_from`, and `treespec_pprint`, which takes the same specs."""

from __future__ import annotations

from typing import Any

from treespec_core._model.registry import check_namespace
from treespec_core._structure.pprint import COLUMNS, print_spec
from treespec_core._structure.spec import TreeSpec, library_of, nodes_of


def treespec_from(spec: Any, *, namespace: str = "") -> TreeSpec:
    """The engine's spec for a live spec of torch, JAX or optree. It takes the same leaves.

    Nothing gets registered. A custom type that the engine lacks is rebuilt by that library's
    functions, and needs `register_from` only before it is dumped or pickled. To learn the names
    of a custom node's children, it is unflattened once with placeholders.

    >>> import jax
    >>> pytree.treespec_from(jax.tree.structure({"w": [1, 2], "b": None}))
    TreeSpec({'b': None, 'w': [*, *]}, none_is_leaf=False)

    Args:
        spec: That library's spec. One of the engine's is returned as it is.
        namespace: Whose registrations count. An optree spec's own namespace comes first.

    Raises:
        TypeError: `spec` is none of those.
    """
    check_namespace(namespace)
    if isinstance(spec, TreeSpec):
        return spec
    if (name := library_of(spec)) is None:
        found = type(spec).__name__
        raise TypeError(f"expected a TreeSpec, or a spec of torch, JAX or optree, got {found}")
    # Imported here, since the checker compares specs and never meets another library's.
    from treespec_core._interop.adopting import open_library
    from treespec_core._interop.converting import convert

    return convert(open_library(name), spec, namespace)


def treespec_pprint(treespec: TreeSpec | Any) -> str:
    """Write `treespec` in 80 columns: a container that is wider gets one child a line.

    It may be a live spec of torch, JAX or optree too.

    >>> print(pytree.treespec_pprint(pytree.tree_structure({"ids": [1, 2], "mask": None})))
    TreeSpec({'ids': [*, *], 'mask': *})
    """
    spec = treespec_from(treespec)
    return print_spec(nodes_of(spec), spec.none_is_leaf, COLUMNS)
