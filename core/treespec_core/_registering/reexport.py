"""`reexport`: the engine as a module of another library, with that library's namespace bound."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from types import FunctionType, ModuleType
from typing import Any

from treespec_core._model.registry import check_namespace, lock


def reexport(*, namespace: str = "", module: str | None = None) -> ModuleType:
    """Make a module that offers this package, with `namespace` as the default in every call.

    >>> mine = pytree.reexport(namespace="geometry", module="geometry_pytree")
    >>> Point = mine.make_dataclass("Point", ["x", "y"])
    >>> mine.tree_leaves(Point(1, 2)), pytree.tree_leaves(Point(1, 2))
    ([1, 2], [Point(x=1, y=2)])

    Args:
        namespace: The namespace to bind. The module keeps it as `namespace`.
        module: Its name in `sys.modules`; the caller's module plus `.pytree` by default.

    Raises:
        ValueError: `module` is not a dotted identifier, or exists already.
    """
    check_namespace(namespace)
    name = f"{calling_module()}.pytree" if module is None else module
    if not isinstance(name, str) or not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"a module name is a dotted identifier, got {name!r}")
    package = sys.modules["treespec_core"]
    made = ModuleType(name, f"The pytree engine, with the namespace {namespace!r} bound.")
    for public in package.__all__:
        vars(made)[public] = _bind(getattr(package, public), namespace, name)
    vars(made).update(__all__=list(package.__all__), namespace=namespace)
    with lock:
        if name in sys.modules:
            raise ValueError(f"the module {name!r} exists already")
        sys.modules[name] = made
    return made


def _bind(member: Any, namespace: str, module: str) -> Any:
    import inspect

    if not isinstance(member, FunctionType):
        return member
    signature = inspect.signature(member)
    if "namespace" not in signature.parameters:
        return member
    # The decorators that default to None take the namespace as a positional string too.
    takes_string = signature.parameters["namespace"].default is None
    function: Callable[..., Any] = member

    @wraps(function)
    def bound(*args: Any, **kwargs: Any) -> Any:
        if not (takes_string and args and isinstance(args[0], str)):
            kwargs.setdefault("namespace", namespace)
        return function(*args, **kwargs)

    parameters = [
        parameter.replace(default=namespace) if name == "namespace" else parameter
        for name, parameter in signature.parameters.items()
    ]
    vars(bound)["__signature__"] = signature.replace(parameters=parameters)
    bound.__module__ = module  # So that pickle finds this function, not the unbound one.
    return bound


def calling_module() -> str:
    """The name of the nearest module on the stack that is not part of this package."""
    frame = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("treespec_core."):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__", "__main__"))
