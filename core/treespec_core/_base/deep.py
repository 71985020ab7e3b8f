"""Compares, copies and prints contexts that nest deeper than Python's own operations can go."""

from __future__ import annotations

from typing import Any, TypeAlias

_CONTAINERS = (list, tuple, dict)

Packed: TypeAlias = list[tuple[type | None, Any]]
"""A value in preorder: `(list, length)`, `(tuple, length)`, `(dict, keys)` or `(None, value)`."""


def equal(first: Any, second: Any) -> bool:
    """`first == second`, where a value also equals itself."""
    try:
        return first is second or bool(first == second)
    except RecursionError:
        pass
    seen: set[tuple[int, int]] = set()
    pending = [(first, second)]
    while pending:
        first, second = pending.pop()
        if first is second or (id(first), id(second)) in seen:
            continue
        if type(first) not in _CONTAINERS or type(first) is not type(second):
            if first != second:
                return False
            continue
        seen.add((id(first), id(second)))
        if len(first) != len(second):
            return False
        if type(first) is not dict:
            pending += zip(first, second, strict=True)
        elif first.keys() == second.keys():
            pending += [(item, second[key]) for key, item in first.items()]
        else:
            return False
    return True


def pack(value: Any) -> Packed:
    """Lay nested lists, tuples and dicts out flat. A value with a cycle stays one item."""
    packed: Packed = []
    ancestors: dict[int, None] = {}
    pending = [(0, value)]
    while pending:
        depth, item = pending.pop()
        cls = type(item)
        if cls not in _CONTAINERS:
            packed.append((None, item))
            continue
        while len(ancestors) > depth:
            ancestors.popitem()
        if id(item) in ancestors:
            return [(None, value)]
        ancestors[id(item)] = None
        packed.append((cls, tuple(item) if cls is dict else len(item)))
        pending += [(depth + 1, part) for part in reversed(item.values() if cls is dict else item)]
    return packed


def unpack(packed: Packed) -> Any:
    built: list[Any] = []
    for cls, content in reversed(packed):
        if cls is None:
            built.append(content)
        elif cls is dict:
            built.append({key: built.pop() for key in content})
        else:
            built.append(cls([built.pop() for _ in range(content)]))
    return built[0]


def show(value: Any) -> str:
    """`repr` on one line, shortened if the value is too deep for `repr`."""
    try:
        text = repr(value)
    except RecursionError:
        import reprlib

        text = reprlib.repr(value)
    return " ".join(text.split()) if "\n" in text else text
