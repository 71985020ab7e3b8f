"""Reads `TreeSpec(dict, ['a'], [*])`, as torch prints it when a call does not fit a program."""

import json
import re
from typing import Any

from treespec_lsp.sources.logs.scanner import (
    LEAF_TEXT,
    PrintedSpecError,
    Scanner,
    as_key,
    literal,
    node_text,
    without_addresses,
)

_EXPECTED = re.compile(r"Trying\s+to\s+flatten\s+user\s+inputs.{0,400}?(?=TreeSpec\()", re.S)
_ACTUAL = re.compile(r"but\s+actually\s+got.{0,400}?(?=TreeSpec\()", re.S)
_OPEN = re.compile(r"TreeSpec\(([\w.]+),\s*")
_CHILDREN = re.compile(r",\s*\[(?=\s*(?:\*|TreeSpec\(|LeafSpec\(|\]\)))\s*")
_LEAF = re.compile(r"\*|LeafSpec\(\)")
_CLOSE = re.compile(r"\s*\]\)")
# Each later child has a line of its own, before which a logger may have put anything.
_NEXT = re.compile(
    r",(?:\s*|[ \t]*(?:\r\n?|\n|\\n)[^\n]{0,2400}?)(?=TreeSpec\(|LeafSpec\(|\*[,\]])"
)
_CLASS = re.compile(r"<class '(.*)'>")
_SEQUENCES = {
    "tuple": "builtins.tuple",
    "list": "builtins.list",
    "deque": "collections.deque",
    "Size": "torch.Size",
    "immutable_list": "builtins.list",  # torch takes the immutable collections for the plain ones.
}
_MAPPINGS = {
    "dict": "builtins.dict",
    "OrderedDict": "collections.OrderedDict",
    "immutable_dict": "builtins.dict",
}


def find_pair(log: str) -> tuple[str, str] | None:
    """The two structures of the first such error, as torch dumps."""
    if (first := _EXPECTED.search(log)) is None:
        return None
    scanner = Scanner(log, first.end())
    expected = _read(scanner)
    if (second := _ACTUAL.search(log, scanner.offset)) is None:
        raise PrintedSpecError("the log ends before the error's second structure")
    if (actual := _read(Scanner(log, second.end()))) == expected:
        raise PrintedSpecError(
            "torch prints the two structures alike, so they differ in what it does not print: "
            "most likely two classes have one name, as after a module is reloaded"
        )
    return expected, actual


def _read(scanner: Scanner) -> str:
    unclosed: list[tuple[str, str, list[str]]] = [("", "", [])]
    while True:
        if opened := scanner.take(_OPEN):
            unclosed.append((opened[1], scanner.take_until(_CHILDREN), []))
            scanner.check_depth(len(unclosed) - 1)
            if not _CLOSE.match(scanner.log, scanner.offset):
                continue
        elif scanner.take(_LEAF):
            unclosed[-1][2].append(LEAF_TEXT)
        else:
            raise scanner.error()
        while len(unclosed) > 1 and scanner.take(_CLOSE):
            name, context, children = unclosed.pop()
            unclosed[-1][2].append(node_text(*_stored(name, context), children))
        if len(unclosed) == 1:
            return f"[1, {unclosed[0][2][0]}]"
        if not scanner.take(_NEXT):
            raise scanner.error()


def _stored(name: str, printed: str) -> tuple[str, Any]:
    """The `type` and `context` that torch would write for what it printed."""
    context = literal(printed)
    if name in _SEQUENCES:
        return _SEQUENCES[name], json.dumps(context)
    if name in _MAPPINGS and isinstance(context, list):
        return _MAPPINGS[name], json.dumps(list(map(as_key, context)))
    if name == "namedtuple":
        return "collections.namedtuple", _CLASS.sub(r"\1", printed)
    match name, context:
        case "defaultdict", [str(factory), list(keys)]:
            module, _, function = _CLASS.sub(r"\1", factory).rpartition(".")
            return "collections.defaultdict", {
                "default_factory_module": module or "builtins",
                "default_factory_name": function,
                "dict_context": list(map(as_key, keys)),
            }
    # JSON would make a list of a tuple, which may be the very difference.
    return name, json.dumps(context if repr(context) == printed else without_addresses(printed))
