"""The codec's public functions. The rest of it is imported at their first call."""

from collections.abc import Iterable
from typing import Any

from treespec_core._codec.problem import ContextProblem


def flatten_to_context(obj: Any) -> tuple[list[Any], Any]:
    """The arrays inside `obj`, and JSON data that describes all the rest of it.

    Wherever transformers' codec can save and restore an object, the context is the same as its.
    An array that is used twice gives two leaves.

    >>> import numpy as np
    >>> pytree.flatten_to_context({"keys": np.zeros(1), "window": (4,)})
    ([array([0.])], {'keys': {'_t': 'tensor', 'i': 0},
                     'window': {'_t': 'seq', 'p': 'builtins:tuple', 'v': [4]}})

    Raises:
        TypeError: A value cannot be stored. The message names its type and its path.
        ValueError: The graph has a cycle, or is deeper than 1,000 levels.
    """
    from treespec_core._codec.encoder import Encoder

    encoder = Encoder()
    return encoder.leaves, encoder.encode(obj)


def context_problems(obj: Any) -> list[ContextProblem]:
    """Every value inside `obj` that `flatten_to_context` would refuse.

    >>> from types import SimpleNamespace
    >>> state = SimpleNamespace(layers=[{"hook": len}], rows=iter([]))
    >>> for path, cls in pytree.context_problems(state):
    ...     print(path, cls.__name__)
    layers[0]['hook'] builtin_function_or_method
    rows list_iterator
    """
    from treespec_core._codec.encoder import Encoder

    encoder = Encoder(collects_problems=True)
    encoder.encode(obj)
    return encoder.problems


def unflatten_from_context(context: Any, leaves: Iterable[Any]) -> Any:
    """The object that `context` describes, with `leaves` in the places of its arrays.

    Classes are found only in modules that are already imported. Instances are made without
    `__init__`; only a subclass of a built-in container is called, with its items.

    >>> context = {"_t": "obj", "p": "types:SimpleNamespace", "s": {"w": {"_t": "tensor", "i": 0}}}
    >>> pytree.unflatten_from_context(context, ["new"])
    namespace(w='new')

    Raises:
        ValueError: The context is malformed, does not use each leaf once, or names something
            that is not a class of the right sort in an imported module.
    """
    from treespec_core._codec.decoder import check_and_decode

    return check_and_decode(context, leaves)
