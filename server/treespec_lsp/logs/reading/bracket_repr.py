"""Reads the notation that looks like the tree itself, with `*` for each leaf.

JAX prints `PyTreeDef({'a': (*, None)})` and optree `PyTreeSpec({'a': (*, None)})`. They differ
only in how they write the types that Python has no brackets for.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from treespec_core import TreeSpec
from treespec_core._internal import (
    DEFAULT_DICT,
    DEQUE,
    DICT,
    LEAF,
    LIST,
    NONE,
    ORDERED_DICT,
    TUPLE,
    Kind,
    Node,
    UnresolvedKind,
    UnresolvedTuple,
    nodes_of,
)
from treespec_lsp.formats.common.trees import KeyedKind, tree_of
from treespec_lsp.logs.reading.scanner import Scanner
from treespec_lsp.logs.reading.values import class_name, read_key, read_value

START = r"PyTree(?:Def|Spec)\((?=\s*+(?:[*(\[{]|[\w.]+[(),]))"

_HEAD = re.compile(r"PyTree(?:Def|Spec)\(")
_TAIL = re.compile(r"(,\s*+NoneIsLeaf)?(?:,\s*+namespace=(?:'[^'\n]*'|\"[^\"\n]*\"))?\s*+\)")
_ATOM = re.compile(r"\s*+(\*|None\b)")
_OPENER = re.compile(
    r"""\s*+(?:
        Custom(?:Tree)?Node\((?P<custom>[\w.]+|<class\ '[^'\n]+'>)\[
      | (?P<plain>OrderedDict\((?:\{|\[\()?|defaultdict\(|deque\(\[?|[(\[{])
      | (?P<namedtuple>[\w.]+)\(
    )""",
    re.X,
)
_PLAIN: dict[str, tuple[Kind, re.Pattern[str]]] = {
    opener: (kind, re.compile(rf"\s*+{closer}"))
    for opener, kind, closer in [
        ("(", TUPLE, r",?\s*+\)"),
        ("[", LIST, r"\]"),
        ("{", DICT, r"\}"),
        ("OrderedDict({", ORDERED_DICT, r"\}\)"),
        ("OrderedDict([(", ORDERED_DICT, r"\)\]\)"),
        ("OrderedDict(", ORDERED_DICT, r"\)"),
        ("defaultdict(", DEFAULT_DICT, r"\}\)"),
        ("deque([", DEQUE, r"\](?:,\s*+maxlen=(?P<maxlen>\d{1,20}))?\)"),
        ("deque(", DEQUE, r"(?:maxlen=(?P<maxlen>\d{1,20}))?\)"),
    ]
}
_CUSTOM_CHILDREN = re.compile(r"\],\s*+\[(?=\s*+(?:[*(\[{]|\]\)|None\b|[\w.]+\())")
_CUSTOM_CLOSER = re.compile(r"\s*+\]\)")
_ROUND_CLOSER = re.compile(r"\s*+\)")
_AFTER_FACTORY = re.compile(r",\s*+\{")
_FIELD = re.compile(r"\s*+(\w+)=")
_COLON = re.compile(r":")
_COMMA = re.compile(r"\s*+,")
# Before Python 3.12, an OrderedDict prints as a list of pairs.
_AFTER_PAIRS = _PLAIN["OrderedDict([("][1]
_NEXT_PAIR = re.compile(r"\),\s*+\(")
_MAPPING_NAME = re.compile(r"(?:Dict|dict|Map|Mapping)$|(?:^|\.)(?:Flat)?State$")


@dataclass
class _Unclosed:
    index: int
    kind: Kind
    closer: re.Pattern[str]
    static: Any = None
    keys: list[Any] = field(default_factory=list)
    arity: int = 0


def read(scanner: Scanner) -> TreeSpec:
    """With or without the `PyTreeDef(` around it."""
    has_head = scanner.take(_HEAD)
    nodes = _read_nodes(scanner)
    tail = scanner.take(_TAIL) if has_head else None
    if has_head and not tail:
        raise scanner.error()
    return tree_of(nodes, none_is_leaf=bool(tail and tail[1]))


def with_more_keys(trees: Sequence[TreeSpec]) -> list[TreeSpec]:
    """Take a class's static data for its keys if it grows and shrinks with the children."""
    arities: dict[Kind, set[int | None]] = {}
    for node in (node for tree in trees for node in nodes_of(tree)):
        if type(node.kind) is UnresolvedKind:
            fits = _are_keys(node.context, node.arity)
            arities.setdefault(node.kind, set()).add(node.arity if fits else None)
    keyed = {kind for kind, seen in arities.items() if len(seen) > 1 and None not in seen}

    def revised(node: Node) -> Node:
        if type(node.kind) is not UnresolvedKind or node.kind not in keyed:
            return node
        return Node(KeyedKind(node.kind.type), node.arity, (tuple(node.context), None))

    return [
        tree_of([*map(revised, nodes_of(tree))], none_is_leaf=tree.none_is_leaf) for tree in trees
    ]


def _read_nodes(scanner: Scanner) -> list[Node]:
    nodes: list[Node] = []
    unclosed: list[_Unclosed] = []
    while True:
        scanner.count_node(len(unclosed))
        if unclosed:
            _start_child(scanner, unclosed[-1])
        if atom := scanner.take(_ATOM):
            nodes.append(LEAF if atom[1] == "*" else Node(NONE, 0))
        else:
            unclosed.append(_open(scanner, len(nodes)))
            nodes.append(LEAF)
            if not scanner.peek(unclosed[-1].closer):
                continue
        while unclosed and (closer := scanner.take(unclosed[-1].closer)):
            closed = unclosed.pop()
            nodes[closed.index] = _close(closed, closer)
        if not unclosed:
            return nodes
        if not scanner.take(_NEXT_PAIR if unclosed[-1].closer is _AFTER_PAIRS else _COMMA):
            raise scanner.error()


def _open(scanner: Scanner, index: int) -> _Unclosed:
    if (opened := scanner.take(_OPENER)) is None:
        raise scanner.error()
    if name := opened["namedtuple"]:
        return _Unclosed(index, UnresolvedTuple(name, "", False), _ROUND_CLOSER)
    if name := opened["custom"]:
        static = scanner.take_until(_CUSTOM_CHILDREN)
        if name == "namedtuple":
            return _Unclosed(index, UnresolvedTuple(class_name(static), "", False), _CUSTOM_CLOSER)
        custom = UnresolvedKind(class_name(name))
        return _Unclosed(index, custom, _CUSTOM_CLOSER, read_value(static))
    kind, closer = _PLAIN[opened["plain"]]
    factory = read_value(scanner.take_until(_AFTER_FACTORY)) if kind is DEFAULT_DICT else None
    return _Unclosed(index, kind, closer, factory)


def _start_child(scanner: Scanner, parent: _Unclosed) -> None:
    parent.arity += 1
    if parent.kind in (DICT, ORDERED_DICT, DEFAULT_DICT):
        stop = _COMMA if parent.closer is _AFTER_PAIRS else _COLON
        parent.keys.append(read_key(read_value(scanner.take_until(stop, skips_objects=True))))
    elif parent.closer is _ROUND_CLOSER:
        if (name := scanner.take(_FIELD)) is None:
            raise scanner.error()
        parent.keys.append(name[1])


def _close(closed: _Unclosed, closer: re.Match[str]) -> Node:
    kind, arity, keys = closed.kind, closed.arity, tuple(closed.keys)
    if type(kind) is UnresolvedKind:
        return _custom_node(kind, arity, closed.static)
    if kind is DEFAULT_DICT:
        return Node(kind, arity, (closed.static, keys))
    if kind is DEQUE:
        return Node(kind, arity, int(closer["maxlen"]) if closer["maxlen"] else None)
    return Node(kind, arity, keys if keys or kind in (DICT, ORDERED_DICT) else None)


def _custom_node(kind: Kind, arity: int, static: Any) -> Node:
    """Static data may be names by chance, so it counts as keys only where more says so."""
    name = kind.type
    match name.removeprefix("collections."), static:
        case "OrderedDict", tuple(keys) | list(keys) if len(keys) == arity:
            return Node(ORDERED_DICT, arity, tuple(map(read_key, keys)))
        case "defaultdict", (factory, tuple(keys) | list(keys)) if len(keys) == arity:
            return Node(DEFAULT_DICT, arity, (factory, tuple(map(read_key, keys))))
        case _, keys if _MAPPING_NAME.search(name) and _are_keys(keys, arity):
            return Node(KeyedKind(name), arity, (tuple(keys), None))
        # A module of Flax NNX or Equinox: the children's names, the other names, their values.
        case _, (tuple(keys), tuple(names), tuple(values)) if (
            _are_keys(keys, arity) and _are_keys(names, len(values)) and keys
        ):
            others = dict(zip(names, values, strict=True))
            return Node(KeyedKind(name, has_attributes=True), arity, (keys, others))
    return Node(kind, arity, static)


def _are_keys(value: Any, arity: int) -> bool:
    return (
        isinstance(value, tuple | list)
        and all(type(key) in (str, int, tuple) and read_key(key) is key for key in value)
        and len(value) == len(set(value)) == arity
    )
