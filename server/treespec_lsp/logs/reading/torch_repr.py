"""Reads torch's notation: `TreeSpec(dict, ['a', 'b'], [*,` with a line for each further child."""

import re
from itertools import islice
from typing import Any

from treespec_core import TreeSpec
from treespec_core._internal import (
    DEFAULT_DICT,
    DEQUE,
    DICT,
    LEAF,
    LIST,
    ORDERED_DICT,
    TORCH_SIZE,
    TUPLE,
    Node,
    UnresolvedKind,
    UnresolvedMapping,
    UnresolvedRecord,
    UnresolvedTuple,
    is_names,
    read_torch_fields,
)
from treespec_lsp.formats.common.trees import KeyedKind, tree_of
from treespec_lsp.logs.reading.scanner import Scanner
from treespec_lsp.logs.reading.values import class_name, read_key, read_value

START = r"(?<!Py)TreeSpec\([\w.]+,|LeafSpec\(\)"

_OPEN = re.compile(r"TreeSpec\(([\w.]+),\s*+")
_CHILDREN = re.compile(r",\s*+\[(?=\s*+(?:\*|TreeSpec\(|LeafSpec\(|\]\)))\s*+")
_LEAF = re.compile(r"\*|LeafSpec\(\)")
_CLOSE = re.compile(r"\s*+\]\)")
_COMMA = re.compile(r",[ \t]*")
_CHILD = re.compile(rf"{START}|\*(?=[,\]])")
# A logger may put anything before a child's line, and other lines between two children.
_CHILD_ON_A_LATER_LINE = re.compile(rf"{START}|\*(?=\]\)|,[ \t]*(?:$|\\n))", re.M)
_LINE_END = re.compile(r"\n|\\n")
_FARTHEST_CHILD = 20_000
_SEQUENCES = {"tuple": TUPLE, "list": LIST, "Size": TORCH_SIZE}
_MAPPINGS = {"dict": DICT, "OrderedDict": ORDERED_DICT}


def read(scanner: Scanner) -> TreeSpec:
    nodes: list[Node] = []
    unclosed: list[tuple[int, str, str]] = []
    child_counts = [0]
    while True:
        scanner.count_node(len(unclosed))
        child_counts[-1] += 1
        nodes.append(LEAF)
        if opened := scanner.take(_OPEN):
            unclosed.append((len(nodes) - 1, opened[1], scanner.take_until(_CHILDREN)))
            child_counts.append(0)
            if not scanner.peek(_CLOSE):
                continue
        elif not scanner.take(_LEAF):
            raise scanner.error()
        while unclosed and scanner.take(_CLOSE):
            index, name, context = unclosed.pop()
            if (node := _node(name, context, child_counts.pop())) is None:
                raise scanner.error(f"a {name} has more or fewer keys than children")
            nodes[index] = node
        if not unclosed:
            return tree_of(nodes, none_is_leaf=True)
        _go_to_next_child(scanner)


def _go_to_next_child(scanner: Scanner) -> None:
    if not scanner.take(_COMMA):
        raise scanner.error()
    if scanner.peek(_CHILD):
        return
    if (line_end := scanner.peek(_LINE_END)) is None:
        raise scanner.error()
    text, start = scanner.text, line_end.end()
    found = _CHILD_ON_A_LATER_LINE.finditer(text, start, start + _FARTHEST_CHILD)
    candidates = []
    for match in islice(found, 8):
        # torch indents a child, which tells it from a structure in a stray line.
        if text.endswith("  ", start, match.start()):
            scanner.offset = match.start()
            return
        candidates.append(match.start())
    if not candidates:
        raise scanner.error("it is cut short")
    scanner.offset = candidates[0]


def _node(name: str, printed: str, arity: int) -> Node | None:
    if name in _SEQUENCES:
        return Node(_SEQUENCES[name], arity)
    if name == "namedtuple":
        return Node(UnresolvedTuple(class_name(printed), "", False), arity)
    context = read_value(printed)
    match name, context:
        case "deque", _:
            return Node(DEQUE, arity, context)
        case "defaultdict", [factory, list(keys)]:
            return Node(DEFAULT_DICT, arity, (factory, _keys(keys))) if len(keys) == arity else None
        case _, list(keys) if name in _MAPPINGS:
            return Node(_MAPPINGS[name], arity, _keys(keys)) if len(keys) == arity else None
    return _custom_node(name, context, arity)


def _custom_node(name: str, context: Any, arity: int) -> Node:
    """Only its class knows what a context means, so the usual forms are a best guess."""
    if (fields := read_torch_fields(context)) and len(fields.with_child) == arity:
        record = {"fields": fields.with_child, "meta": dict.fromkeys(fields.none)}
        return Node(UnresolvedRecord(name), arity, record, fields.with_child)
    match context:
        case {"keys": list(keys), **static} if len(keys) == arity:  # A TensorDict.
            return Node(KeyedKind(name), arity, (_keys(keys), static))
        case list([first, *_]):
            names = first if isinstance(first, list) else context
            if is_names(names) and len(names) == arity:
                return Node(UnresolvedMapping(name), arity, context, names)
    return Node(UnresolvedKind(name), arity, context)


def _keys(values: list[Any]) -> tuple[Any, ...]:
    return tuple(map(read_key, values))
