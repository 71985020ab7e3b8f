"""The items of a tuple, a list, a dict or a call, with `*` and `**` spread out."""

import ast
from collections.abc import Callable, Iterable, Sequence

from treespec_lsp.model_calls.values import Entries, Items, Part, ScalarValue, Value

ValueOf = Callable[[ast.expr], Value]

_MOST_ITEMS = 10_000


def items_of(nodes: Sequence[ast.expr], value_of: ValueOf) -> list[Part] | None:
    parts = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            parts.append(Part(node, value_of(node)))
        elif isinstance(inner := value_of(node.value), Items) and len(parts) < _MOST_ITEMS:
            parts += inner.parts
        else:
            return None
    return parts


def entries_of(
    pairs: Iterable[tuple[ast.expr | ast.keyword | None, ast.expr]], value_of: ValueOf
) -> Entries | None:
    """A pair without a key is `**value`."""
    parts, key_nodes = dict[object, Part](), dict[object, ast.expr | ast.keyword]()
    for key, node in pairs:
        if isinstance(key, ast.keyword):
            parts[key.arg], key_nodes[key.arg] = Part(node, value_of(node)), key
        elif key and isinstance(name := value_of(key), ScalarValue):
            parts[name.value], key_nodes[name.value] = Part(node, value_of(node)), key
        elif not key and isinstance(inner := value_of(node), Entries):
            parts |= inner.parts
            key_nodes |= inner.key_nodes
        else:
            return None
    return Entries("dict", parts, key_nodes)
