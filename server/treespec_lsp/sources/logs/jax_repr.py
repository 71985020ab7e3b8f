"""Reads `PyTreeDef({'a': (*, None)})`, as JAX prints it."""

import re
from typing import Any, NamedTuple

from treespec_lsp.sources.logs.scanner import LEAF_TEXT, Scanner, as_key, literal, node_text

_START = re.compile(r"PyTreeDef\(")
_OPEN = re.compile(r"\s*(?:([(\[{])|CustomNode\(([\w.]+)\[)")
_ATOM = re.compile(r"\s*(\*|None)")
_COLON = re.compile(r":")
_CHILDREN = re.compile(r"\],\s*\[")
_COMMA = re.compile(r"\s*,")
_CLOSERS = {
    "(": re.compile(r"\s*,?\s*\)"),
    "[": re.compile(r"\s*\]"),
    "{": re.compile(r"\s*\}"),
    None: re.compile(r"\s*\]\)"),
}
_TYPES = {"(": "builtins.tuple", "[": "builtins.list", "{": "builtins.dict"}


class _Open(NamedTuple):
    bracket: str | None
    name: str
    context: Any
    children: list[str]


def find_pair(log: str) -> tuple[str, str] | None:
    """The first structure and the first after it that differs, as native dumps."""
    texts: list[str] = []
    offset = 0
    while texts[:1] == texts[-1:] and (start := _START.search(log, offset)):
        scanner = Scanner(log, start.end())
        texts.append(_read(scanner))
        offset = scanner.offset
    return (texts[0], texts[-1]) if len(texts) > 1 else None


def _read(scanner: Scanner) -> str:
    unclosed = [_Open(None, "", None, [])]
    while True:
        if unclosed[-1].bracket == "{":
            unclosed[-1].context.append(as_key(literal(scanner.take_until(_COLON))))
        if opened := scanner.take(_OPEN):
            unclosed.append(_open(scanner, opened[1], opened[2]))
            scanner.check_depth(len(unclosed) - 1)
            if not _CLOSERS[opened[1]].match(scanner.log, scanner.offset):
                continue
        elif atom := scanner.take(_ATOM):
            none = node_text("builtins.NoneType", None, [])
            unclosed[-1].children.append(LEAF_TEXT if atom[1] == "*" else none)
        else:
            raise scanner.error()
        while len(unclosed) > 1 and scanner.take(_CLOSERS[unclosed[-1].bracket]):
            _, name, context, children = unclosed.pop()
            unclosed[-1].children.append(node_text(name, context, children))
        if len(unclosed) == 1:
            root = unclosed[0].children[0]
            return f'{{"namespace": "", "none_is_leaf": false, "root": {root}, "version": 1}}'
        if not scanner.take(_COMMA):
            raise scanner.error()


def _open(scanner: Scanner, bracket: str | None, name: str) -> _Open:
    if bracket is not None:
        return _Open(bracket, _TYPES[bracket], [] if bracket == "{" else None, [])
    printed = scanner.take_until(_CHILDREN)
    match name, literal(printed):
        case "namedtuple", _:
            return _Open(None, printed, None, [])
        case "OrderedDict", list(keys):
            return _Open(None, "collections.OrderedDict", list(map(as_key, keys)), [])
        case "defaultdict", [factory, list(keys)]:
            context = {"default_factory": factory and str(factory), "keys": list(map(as_key, keys))}
            return _Open(None, "collections.defaultdict", context, [])
    # As text, a class's static data is never taken for the names of its children.
    return _Open(None, name, printed, [])
