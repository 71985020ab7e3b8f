"""Describes the engine's public names, their parameters and the members of its classes."""

import inspect
from pathlib import Path

import treespec_core as pytree

SURFACES = Path(__file__).parent / "surfaces"
OPERATORS = "__call__ __eq__ __hash__ __le__ __len__ __lt__ __match_args__ __str__"


def describe():
    """For each dotted name: a list of parameters if it can be called, and else a text."""
    surface = {}
    for name in pytree.__all__:
        member = getattr(pytree, name)
        if isinstance(member, type):
            surface |= _describe_class(name, member)
        elif inspect.isfunction(member):
            surface[name] = _parameters(member)
        else:
            surface[name] = repr(member) if isinstance(member, int) else "type alias"
    return surface


def _describe_class(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("treespec_core")]
    surface = {name: "class"}
    for base in cls.__mro__[1:-1]:
        if base not in own or base.__name__ in pytree.__all__:
            surface[f"{name} extends {base.__name__}"] = "base"
    for attribute in sorted({attribute for base in own for attribute in vars(base)}):
        member = getattr(cls, attribute, None)
        if attribute in ("__init__", "__new__"):
            surface[f"{name}()"] = _parameters(cls)
        elif attribute in ("_fields", "__match_args__"):
            surface[f"{name}.{attribute}"] = repr(member)
        elif attribute in OPERATORS.split():
            surface[f"{name}.{attribute}"] = "operator"
        elif not attribute.startswith("_"):
            is_method = inspect.isfunction(member)
            surface[f"{name}.{attribute}"] = _parameters(member) if is_method else "attribute"
    return surface


def _parameters(function):
    return [
        f"{each.kind.name.lower()} {each.replace(annotation=each.empty)}"
        for each in inspect.signature(function).parameters.values()
    ]


def is_compatible(old, new):
    """Whether every use of `old` works with `new`, which may have more optional parameters."""
    if not (isinstance(old, list) and isinstance(new, list)):
        return old == new
    added = [each for each in new if each not in old]
    by_position = [[each for each in side if "positional" in each] for side in (old, new)]
    return (
        set(old) <= set(new)
        and all("=" in each or each.startswith("var_") for each in added)
        and by_position[1][: len(by_position[0])] == by_position[0]
    )
