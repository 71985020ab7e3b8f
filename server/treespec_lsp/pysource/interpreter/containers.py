"""Reads and changes lists, dicts and variables, and loops over what a container may hold.

A set is a list that starts with `LOOSE`. Items that cannot be seen are `LOOSE, UNKNOWN`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from treespec_lsp.pysource.interpreter.changes import ChangeLog
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    Constant,
    Either,
    Lazy,
    UnknownValue,
    Value,
    either,
    options,
    or_unknown,
    parts,
)
from treespec_lsp.pysource.interpreter.values import (
    BREAK,
    CONTINUE,
    LOOSE,
    NEXT,
    RETURN,
    Class,
    Flow,
    Frame,
    Function,
    Instance,
    Method,
    Module,
    Partial,
)

# Doubling a string or a list in a loop must not fill the memory.
LONGEST = 10_000
_MOST_UNCERTAIN_KEYS = 1_000

Table = dict[Value, Value]
_HAS_IDENTITY = (Class, Function, Module)


class OneShot(list[Value]):
    """An iterator, whose items are certain only the first time that they are read."""


@dataclass(frozen=True, eq=False)
class DictView:
    """What `keys`, `values` or `items` gives, which follows later changes to the dict."""

    table: Table
    kind: str


def elements(value: Value) -> list[Value]:
    """What iterating over `value` gives."""
    found = [_elements(option) for option in options(value) or [UNKNOWN]]
    return found[0] if len(found) == 1 else [LOOSE, *(item for each in found for item in each)]


def _elements(value: Value) -> list[Value]:
    if isinstance(value, dict):
        value = DictView(value, "keys")
    if isinstance(value, DictView):
        pairs = [pair for pair in value.table.items() if pair[0] is not LOOSE]
        column = {"keys": 0, "values": 1}.get(value.kind)
        items = pairs if column is None else [pair[column] for pair in pairs]
        return [LOOSE, *items] if LOOSE in value.table else [*items]
    if not isinstance(value, str | tuple | list):
        return [LOOSE, UNKNOWN]
    found: list[Value] = list(value)
    if isinstance(value, OneShot):
        value.insert(0, LOOSE)
    return found


def certain(items: Sequence[Value]) -> list[Value]:
    """The first items, whose places are known."""
    return list(items[: items.index(LOOSE)] if LOOSE in items else items)


def possible(items: Iterable[Value]) -> list[Value]:
    return [item for item in items if item is not LOOSE]


def limited(items: list[Value]) -> list[Value]:
    return items if len(items) <= LONGEST else [*items[: LONGEST - 2], LOOSE, UNKNOWN]


def any_item(items: Iterable[Value]) -> Value:
    """An item at an unknown place. One that can be changed is listed, so that a change shows."""
    mutable = (
        part for item in items for part in parts(item) if isinstance(part, list | dict | Instance)
    )
    return either([*mutable, UNKNOWN])


def are_equal(left: Value, right: Value) -> bool | None:
    """Of two plain values. `None` when that cannot be told."""
    comparable = (Constant, *_HAS_IDENTITY)
    if isinstance(left, comparable) and isinstance(right, comparable):
        return left == right
    is_object = isinstance(right if left is None else left, Instance | tuple | list | dict)
    return False if is_object and (left is None or right is None) else None


def replace_from(items: list[Value], start: int, tail: list[Value], log: ChangeLog) -> None:
    """`items[start:] = tail`, which every change to a list comes down to."""
    removed = items[start:]
    items[start:] = tail if start + len(tail) <= LONGEST else limited(items[:start] + tail)[start:]

    def merge(repeats: bool) -> bool:
        present = set(map(id, items)) if removed else set()
        items.extend(each for each in removed if id(each) not in present)
        if LOOSE not in items[: start + 1]:
            items.insert(start, LOOSE)
        if is_new := repeats and not any(each is UNKNOWN for each in items):
            items.append(UNKNOWN)
        return is_new

    log.note(items, merge)


def store(table: dict[Any, Value], key: Value, value: Value, log: ChangeLog) -> None:
    """Binds a variable or an attribute. With `MISSING`, removes it."""
    old = table.get(key, MISSING)
    if value is MISSING:
        table.pop(key, None)
    else:
        table[key] = value

    def merge(repeats: bool) -> bool:
        joined = either([old, table.get(key, MISSING)])
        is_new = repeats and joined is not old and not any(part is UNKNOWN for part in parts(old))
        table[key] = or_unknown(joined) if is_new else joined
        return is_new

    if old is not MISSING and old is not value:
        log.note(table, merge)


def put(table: Table, key: Value, value: Value, log: ChangeLog) -> None:
    """`table[key] = value`. With `MISSING`, `del table[key]`."""
    if not isinstance(key, (Constant, *_HAS_IDENTITY)):
        # It may equal any other key. An `Either` can be hashed whatever it holds.
        table[LOOSE] = LOOSE
        if value is not MISSING:
            if len(table) > _MOST_UNCERTAIN_KEYS:
                key = UNKNOWN
            elif not isinstance(key, UnknownValue | Either | Lazy):
                key = Either((key,))
            table[key] = either([table.get(key, MISSING), value])
        return

    def merge(repeats: bool) -> bool:
        table[LOOSE] = LOOSE
        if is_new := repeats and UNKNOWN not in table:
            table[UNKNOWN] = UNKNOWN
        return is_new

    if value is MISSING or key not in table:
        log.note(table, merge)
    store(table, key, value, log)


def look_up(table: Table, key: Value, default: Value = MISSING) -> Value:
    """`table.get(key, default)` for a plain key."""
    if not isinstance(key, (Constant, *_HAS_IDENTITY)):
        return any_item([*table.values(), default])
    if LOOSE not in table:
        return table.get(key, default)
    found = (
        value
        for other, value in list(table.items())
        if other is not LOOSE
        and any(are_equal(key, option) is not False for option in options(other))
    )
    return either([*found, default])


def update(table: Table, source: Value, log: ChangeLog) -> None:
    """`table.update(source)`."""
    sources = [
        DictView(option, "items") if isinstance(option, dict) else option
        for option in options(source)
    ]
    pairs = elements(either(sources))
    first = certain(pairs)
    for key, value in map(_pair, first):
        put(table, key, value, log)
    for key, value in map(_pair, possible(pairs[len(first) :])):
        with log.maybe():
            put(table, key, value, log)


def _pair(item: Value) -> Sequence[Value]:
    pair = certain(elements(item))
    return pair if len(pair) == 2 else (UNKNOWN, UNKNOWN)


def assume_changed(values: Iterable[Value], seen: set[int] | None = None) -> None:
    """Notes that code which is not followed may change these values, and all that they hold."""
    seen = set() if seen is None else seen
    for value in values:
        if type(value) is str or id(value) in seen:
            continue
        seen.add(id(value))
        held: Sequence[Value] = ()
        match value:
            case list():
                held = possible(value)
                value[:] = [LOOSE, *(item for item in held if item is not UNKNOWN), UNKNOWN]
            case dict():
                held = list(value.values())
                value.update({LOOSE: LOOSE, UNKNOWN: or_unknown(value.get(UNKNOWN, MISSING))})
            case Instance() if not value.cls.is_enum:
                held, value.is_exact = list(value.variables.values()), False
            case tuple():
                held = value
            case Either():
                held = value.options
            case Lazy():
                held = value.once_known(assume_changed)
            case Partial():
                held = [value.callee, *value.args, *value.keywords.values()]
            case Method():
                held = [value.receiver]
        assume_changed(held, seen)


def for_each(iterable: Value, frame: Frame, run_round: Callable[[Value, bool], Flow]) -> Flow:
    """Runs a loop. The result has `NEXT` if the loop can come to its end, without a `break`.

    Args:
        run_round: Runs the body on an item, and is told whether that round is certain.
    """
    machine = frame.machine
    items, log = elements(iterable), machine.changes
    first, exits = certain(items), 0
    rest = items[len(first) :]
    lists = [(option, list(option)) for option in options(iterable) if type(option) is list]
    for position, item in enumerate(first):
        machine.spend_steps()
        if exits:
            with log.maybe():
                flow = run_round(item, False)
        else:
            flow = run_round(item, True)
        exits |= flow & (BREAK | RETURN)
        if not flow & (NEXT | CONTINUE):
            return exits
        if any(now != before for now, before in lists):
            rest = items[position + 1 :]
            break
    # The second pass sees what the first made unknown, as the rounds after the first would.
    for _ in range(2):
        if any(now != before for now, before in lists):
            rest = [*rest, *elements(iterable), UNKNOWN]
        is_repeated = frame.start.is_import  # Trials are many, so they repeat only for a cause.
        for item in {id(each): each for each in possible(rest)}.values():
            machine.spend_steps()
            with log.maybe(repeats=True) as branch:
                exits |= run_round(item, False) & (BREAK | RETURN)
            is_repeated |= branch.added_unknown
        if not is_repeated:
            break
    return exits | NEXT
