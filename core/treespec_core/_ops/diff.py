"""`treespec_diff`. The code that compares nodes is imported at its first call."""

from typing import Any

from treespec_core._interop.specs import treespec_from
from treespec_core._structure.difference import Difference
from treespec_core._structure.spec import TreeSpec


def treespec_diff(a: TreeSpec | Any, b: TreeSpec | Any) -> list[Difference]:
    """Every smallest difference between `a`, the expected spec, and `b`, in the order of `a`.

    Children pair by key or field where both sides have them, and by position otherwise. Nothing
    is reported below a node whose type changed. Either spec may be unresolved, and they may come
    from different dialects. Either may be a live spec of torch, JAX or optree, as for
    `treespec_from`.

    >>> old = pytree.tree_structure({"ids": [1, 2], "mask": 3})
    >>> new = pytree.tree_structure({"ids": (1, 2), "mask": 3, "labels": 4})
    >>> for difference in pytree.treespec_diff(old, new):
    ...     print(difference.kind, difference)
    key-added at ['labels']: dict has an extra 'labels'
    type-changed at ['ids']: expected list, found tuple
    """
    from treespec_core._wire.pairing import located_differences

    namespace = next((spec.namespace for spec in (a, b) if isinstance(spec, TreeSpec)), "")
    a, b = (treespec_from(spec, namespace=namespace) for spec in (a, b))
    return [difference for difference, _, _ in located_differences(a, b)]
