"""Reads decoded JSON as a treespec, however broken it is, and imports nothing."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from treespec_core._base.dialects import SERIALIZATION_PROTOCOL
from treespec_core._model.nodes import LEAF, MAX_DEPTH, Node
from treespec_core._stored.decoding import BUILT_IN_NAMES, decode_node
from treespec_core._stored.records import Options, Reference, Steps, WireNode
from treespec_core._stored.unresolved import BrokenKind
from treespec_core._structure.spec import TreeSpec

NODE_KEYS = ("type", "context", "children_spec")
ENVELOPE_KEYS = ("namespace", "none_is_leaf", "root", "version")

_STORED_LEAF: dict[str, Any] = {"type": None, "context": None, "children_spec": []}


class Envelope(NamedTuple):
    """What stands around the root node.

    Attributes:
        root_at: The way to the root node; `None` if there is none to read.
        version_at: The way to the version; `None` if there is none.
        is_known_version: False only for a version that is there and not ours.
        is_valid: Whether nothing else is wrong.
    """

    options: Options
    root_at: Steps | None
    version_at: Steps | None
    is_known_version: bool
    is_valid: bool


class Reading(NamedTuple):
    """A spec, and what was wrong with it.

    Attributes:
        spec: Unresolved. Each node that makes no sense has a `BrokenKind`.
        distinct: Each inner node once, with its problems and references.
        malformed: The index and JSON of each node whose keys, or their types, are wrong.
        too_deep: The index of each node that lies past the depth limit. Its children are cut.
    """

    spec: TreeSpec
    distinct: list[WireNode]
    malformed: list[tuple[int, Any]]
    too_deep: list[int]


def read_envelope(document: Any) -> Envelope:
    """Tell the dialect of a decoded file, and find its parts."""
    if isinstance(document, dict) and not document.keys().isdisjoint(ENVELOPE_KEYS):
        namespace, none_is_leaf = document.get("namespace"), document.get("none_is_leaf")
        has_types = isinstance(namespace, str) and isinstance(none_is_leaf, bool)
        return Envelope(
            Options(
                "native", namespace if isinstance(namespace, str) else "", none_is_leaf is True
            ),
            ("root",) if "root" in document else None,
            ("version",) if "version" in document else None,
            _is_known(document.get("version", SERIALIZATION_PROTOCOL)),
            has_types and document.keys() == set(ENVELOPE_KEYS),
        )
    if isinstance(document, list) and len(document) >= 2:
        return Envelope(Options("torch"), (1,), (0,), _is_known(document[0]), len(document) == 2)
    return Envelope(Options("torch"), None, None, True, False)


def _is_known(version: Any) -> bool:
    return bool(version == SERIALIZATION_PROTOCOL) and version is not True


def read_nodes(root: Any, options: Options) -> Reading:
    """Walk the JSON of a root node once. Nodes with the same JSON are decoded once."""
    nodes: list[Node] = []
    malformed: list[tuple[int, Any]] = []
    too_deep: list[int] = []
    recovered: list[WireNode] = []
    distinct: dict[tuple[str, Any, int], WireNode] = {}
    allows_more_keys = options.dialect == "torch"
    num_leaves = 0
    pending: list[Iterator[Any]] = []
    siblings: Iterator[Any] = iter((root,))
    while True:
        for stored in siblings:
            if stored == _STORED_LEAF:
                nodes.append(LEAF)
                num_leaves += 1
                continue
            try:
                name, context, children = stored["type"], stored["context"], stored["children_spec"]
                has_node_keys = type(children) is list and (allows_more_keys or len(stored) == 3)
            except (KeyError, TypeError):
                has_node_keys = False
            node: Node | None
            if has_node_keys and type(name) is str and len(pending) < MAX_DEPTH:
                context_key = context if type(context) is str else _context_key(context)
                node = distinct.get(key := (name, context_key, len(children)))
                if node is None:
                    node = distinct[key] = decode_node(name, context, len(children), options)
            elif has_node_keys and type(name) is str:
                too_deep.append(len(nodes))
                node, children = Node(BrokenKind(name), 0), []
            else:
                if not (has_node_keys and name is None and context is None and not children):
                    malformed.append((len(nodes), stored))
                children_at = children_key(stored)
                children = stored[children_at] if children_at and len(pending) < MAX_DEPTH else []
                node = _recover_node(stored, len(children), options)
                if isinstance(node, WireNode):
                    recovered.append(node)
                num_leaves += node is LEAF
            nodes.append(node)
            if children:
                pending.append(siblings)
                siblings = iter(children)
                break
        else:
            if not pending:
                break
            siblings = pending.pop()
    spec = TreeSpec(tuple(nodes), num_leaves, options.none_is_leaf)
    return Reading(spec, [*distinct.values(), *recovered], malformed, too_deep)


def children_key(stored: Any) -> str | None:
    """Where a node keeps its children, even under a misspelt key."""
    if not isinstance(stored, dict):
        return None
    keys = ["children_spec"] if "children_spec" in stored else stored
    return next((k for k in keys if k not in NODE_KEYS[:2] and isinstance(stored[k], list)), None)


def _context_key(context: Any) -> object:
    """A hashable stand-in that tells `1`, `1.0` and `true` apart, and text from its value."""
    try:
        return (repr(context),)
    except RecursionError:
        return id(context)


def _recover_node(stored: Any, arity: int, options: Options) -> Node:
    """A node from whichever parts of a malformed one can be read."""
    name = stored.get("type") if isinstance(stored, dict) else None
    if not isinstance(name, str):
        return Node(BrokenKind("?"), arity) if arity else LEAF
    if "context" in stored and children_key(stored):
        return decode_node(name, stored["context"], arity, options)
    node = WireNode(BrokenKind(name), arity, options.dialect, name, None)
    if name not in BUILT_IN_NAMES[options.dialect]:
        node.references = (Reference("type", name, None),)
    return node
