"""The pieces that a script is written with. Any text from a file has to pass through these."""

import json
import keyword
import math
from collections.abc import Iterable, Sequence

from treespec_core._internal import Doc, Group, lay_out
from treespec_lsp.text.inert import inert

_COLUMNS = 92
_SHORTEST_FOLDED_LIST = 3
# What the fixed parts of a script use.
_RESERVED = frozenset(
    """Path Runtime abs args ceil collections exported float floor getattr jax jnp json kwargs leaf
    len max min pkgutil print program range rebuild restore result round set sqrt sys torch
    tree_leaves trunc vars frozenset""".split()  # noqa: SIM905
)


class NoExampleError(ValueError):
    """No script can be written for a file. The message says why."""


class Preamble:
    """What the top of a script has to provide, and the names that are in use."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.helpers: dict[str, None] = {}
        self._names = set(_RESERVED)

    def import_module(self, module: str) -> None:
        self.imports.add(f"import {module}")
        self.reserve(module)

    def reserve(self, dotted: str) -> None:
        self._names.add(dotted.partition(".")[0])

    def new_name(self, wanted: str, fallback: str) -> str:
        """A variable's name that hides nothing: `wanted` if it can be one."""
        name = wanted if is_plain_name(wanted) else fallback
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name


def is_plain_name(text: str) -> bool:
    """Python changes some names outside ASCII, and gives meaning to those with two underscores."""
    is_identifier = text.isascii() and text.isidentifier() and not keyword.iskeyword(text)
    return is_identifier and not text.startswith("__")


def is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() and not keyword.iskeyword(part) for part in text.split("."))


def has_literal(value: object) -> bool:
    return value is None or type(value) in (bool, int, float, str)


def literal(value: object) -> str:
    """Code for a value that `has_literal`."""
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str) and value.isprintable() and '"' not in value:
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def comment(text: str) -> str:
    return f"# {inert(text)}"


def call(
    function: str, arguments: Iterable[Doc], keywords: Iterable[tuple[str, Doc]] = ()
) -> Group:
    items: list[tuple[str, Doc]] = [("", argument) for argument in arguments]
    for name, value in keywords:
        if is_plain_name(name):
            items.append((f"{name}=", value))
        else:
            items.append(("**", dict_of([(name, value)])))
    return Group(f"{function}(", items, ")")


def tuple_of(items: Iterable[Doc]) -> Group:
    return Group("(", [("", item) for item in items], ")", lone_comma=True)


def dict_of(items: Iterable[tuple[object, Doc]]) -> Group:
    return Group("{", [(f"{literal(key)}: ", value) for key, value in items], "}")


def list_of(items: Sequence[Doc]) -> Doc:
    """A list of alike items becomes a comprehension."""
    if len(items) < _SHORTEST_FOLDED_LIST or len(set(map(one_line, items))) > 1:
        return Group("[", [("", item) for item in items], "]")
    first, loop = items[0], f" for _ in range({len(items)})]"
    if isinstance(first, str):
        return f"[{first}{loop}"
    return Group(f"[{first.opener}", first.items, first.closer + loop, first.lone_comma)


def attribute(owner: str, name: str) -> str:
    return f"{owner}.{name}" if is_plain_name(name) else f"getattr({owner}, {literal(name)})"


def one_line(value: Doc) -> str:
    return lay_out(value, None)


def assignment(name: str, value: Doc) -> list[str]:
    lines = lay_out(value, _COLUMNS, f"{name} = ").split("\n")
    # The engine indents by two spaces, and Python by four.
    return [" " * (len(line) - len(line.lstrip(" "))) + line for line in lines]
