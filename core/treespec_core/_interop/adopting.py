"""`register_from`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Literal

from treespec_core._model.containers import BUILT_IN
from treespec_core._model.namedtuples import named_tuple_kind
from treespec_core._model.registry import (
    add_registration,
    check_name_is_free,
    check_namespace,
    describe,
    dotted,
    is_registered_in,
    lock,
    serialized_name,
)

if TYPE_CHECKING:
    from treespec_core._interop.library import Library

_LIBRARIES = {"torch": "Torch", "jax": "Jax", "optree": "Optree"}


def register_from(
    library: Literal["torch", "jax", "optree"], /, *classes: type, namespace: str = ""
) -> list[type]:
    """Adopt what torch, JAX or optree has registered so far, and give the classes that are new.

    The functions, the keys, the serialized name and the context codec come along, so a class from
    torch dumps in the torch dialect as torch writes it. A class that the engine has already keeps
    its registration, so the call is safe to repeat.

    >>> from transformers.modeling_outputs import BaseModelOutput
    >>> pytree.register_from("torch", BaseModelOutput)
    [<class 'transformers.modeling_outputs.BaseModelOutput'>]
    >>> pytree.tree_structure(BaseModelOutput(last_hidden_state=0.5, attentions=(1, 2)))
    TreeSpec(BaseModelOutput(last_hidden_state=*, attentions=(*, *)))

    Args:
        library: `"torch"`, `"jax"` or `"optree"`. It is imported.
        classes: The classes to adopt; with none, all that the library lists.
        namespace: Where to register the classes of torch and JAX. Those of optree keep their own
            namespaces, and this limits them to the ones that it sees.

    Raises:
        ValueError: The library is unknown or has not registered one of `classes`, or a serialized
            name belongs to another class. Nothing has been adopted then.
    """
    check_namespace(namespace)
    for cls in classes:
        if not isinstance(cls, type):
            raise TypeError(f"expected a class, got {cls!r}")
    source = open_library(library)
    listed = source.classes(namespace)
    known = {cls for cls, _ in listed}
    for cls in classes:
        if cls not in known and cls not in BUILT_IN and named_tuple_kind(cls) is None:
            where = f" in {describe(namespace)}" if namespace and library == "optree" else ""
            raise ValueError(f"{library} has not registered {dotted(cls)}{where}")
    wanted = [
        source.registration(cls, home)
        for cls, home in listed
        if cls not in BUILT_IN and (not classes or cls in classes)
    ]
    # Of several classes with one name, as after a notebook cell ran twice, the newest has it.
    owners = {(entry.namespace, serialized_name(entry)): entry for _, entry in wanted}
    named = {id(entry) for entry in owners.values()}
    with lock:
        new = [pair for pair in wanted if not is_registered_in(pair[1].type, pair[1].namespace)]
        for _, entry in new:
            if id(entry) in named:
                check_name_is_free(entry)
        for kind, entry in new:
            add_registration(kind, entry, is_named=id(entry) in named)
    return list(dict.fromkeys(entry.type for _, entry in new))


def open_library(name: str) -> Library:
    if not isinstance(name, str) or name not in _LIBRARIES:
        raise ValueError(f"unknown library {name!r}; choose 'torch', 'jax' or 'optree'")
    module = import_module(f"treespec_core._interop.{name}_trees")
    library: Library = getattr(module, _LIBRARIES[name])()
    return library
