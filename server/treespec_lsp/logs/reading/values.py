"""Reads the Python values that a printed structure holds, such as keys. Nothing is evaluated."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# A quote inside a word is an apostrophe.
STRING = r"""(?<![\w\\])b?(?:'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+")"""
OBJECT = rf"(?<!\w)<\w(?:{STRING}|[^<>\n]|<[^<>\n]{{0,200}}+>){{0,400}}+>"
"""What `repr` gives for most objects. Any other `<` is just a character."""

TOKEN = re.compile(rf"{STRING}|{OBJECT}|[(\[{{}}\]),:]")
CLOSERS = {"(": ")", "[": "]", "{": "}"}

_NESTING = dict.fromkeys(CLOSERS, 1) | dict.fromkeys(CLOSERS.values(), -1)
_LITERAL = re.compile(rf"{STRING}|None|True|False|-?\d{{1,40}}(?:\.\d+)?(?:e[-+]\d+)?")
_CLASS = re.compile(r"<class '(.*)'>")
# Each level reads the text again. What lies deeper is still compared, as text.
_DEEPEST = 8


@dataclass(frozen=True)
class Printed:
    """An object of which only its printed text is known."""

    text: str

    def __repr__(self) -> str:
        return self.text


def read_value(text: str, depth: int = _DEEPEST) -> Any:
    """The value that prints as `text`, with a `Printed` for each part that is no literal."""
    text = text.strip()
    if _LITERAL.fullmatch(text):
        if text[0] in "'\"" and "\\" not in text:
            return text[1:-1]
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (SyntaxError, ValueError):
            pass
    elif depth and CLOSERS.get(text[:1]) == text[-1:]:
        try:
            return _read_container(text[0], text[1:-1], depth - 1)
        except (TypeError, ValueError):
            pass
    return Printed(" ".join(text.split()))


def read_key(value: Any) -> Any:
    """`value` as the key of a dict. A label quotes an object's `<...>`, like a string."""
    try:
        hash(value)
    except TypeError:
        return Printed(repr(value))
    return value.text if isinstance(value, Printed) and value.text[:1] == "<" else value


def class_name(text: str) -> str:
    """`shop.Batch` for `<class 'shop.Batch'>`, and any other text as it is."""
    return match[1] if (match := _CLASS.fullmatch(text.strip())) else text.strip()


def _read_container(opener: str, inside: str, depth: int) -> Any:
    """Raises `ValueError` or `TypeError` for what only looks like a tuple, a list or a dict."""
    items = list(_split(inside, ","))
    if not items[-1].strip():
        items.pop()
    elif opener == "(" and len(items) == 1:
        raise ValueError
    if opener != "{":
        values = [read_value(item, depth) for item in items]
        return tuple(values) if opener == "(" else values
    pairs = (_split(item, ":") for item in items)
    found = {}
    for key, first, *rest in pairs:
        found[read_value(key, depth)] = read_value(":".join([first, *rest]), depth)
    return found


def _split(text: str, separator: str) -> Iterator[str]:
    """The parts between the separators that stand outside all brackets and quotes."""
    start = depth = 0
    for token in TOKEN.finditer(text):
        depth += _NESTING.get(token[0], 0)
        if depth < 0:
            raise ValueError
        if depth == 0 and token[0] == separator:
            yield text[start : token.start()]
            start = token.end()
    yield text[start:]
