"""The built-in and standard functions and methods that registration code uses.

Any other gives `UNKNOWN`, and may change the lists and dicts that it is given.
"""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any

from treespec_lsp.pysource.interpreter import attributes, classes, containers
from treespec_lsp.pysource.interpreter.changes import ChangeLog
from treespec_lsp.pysource.interpreter.containers import (
    DictView,
    OneShot,
    Table,
    assume_changed,
    certain,
    elements,
    possible,
)
from treespec_lsp.pysource.interpreter.operators import as_text, formatted, short, subscript
from treespec_lsp.pysource.interpreter.uncertain import (
    MISSING,
    UNKNOWN,
    Constant,
    External,
    Value,
    either,
    lift,
    only,
)
from treespec_lsp.pysource.interpreter.values import (
    ENUM_BASES,
    LOOSE,
    NEXT,
    CallSite,
    Class,
    Flow,
    Instance,
    Method,
    Module,
    Partial,
    Super,
    UnknownSubclass,
)

_STRING_METHODS = frozenset(
    {"capitalize", "casefold", "endswith", "format", "lower", "lstrip", "partition"}
    | {"removeprefix", "removesuffix", "replace", "rpartition", "rsplit", "rstrip", "split"}
    | {"startswith", "strip", "title", "upper"}
)
# These leave a list or dict as it is, and return no part of it.
_READERS = frozenset({"all", "any", "bool", "callable", "hasattr", "issubclass", "len", "print"})
# Only plain replacement fields: others can reach attributes, or ask for a huge width.
_PLAIN_TEMPLATE = re.compile(r"(?:[^{}]|\{\{|\}\}|\{\w*(?:![rs])?\})*")
_ATTRIBUTE_FIELD = re.compile(r"(?<!\{)\{(\w+)\.(\w+)\}")
_LONGEST_RANGE = 32


def call_external(callee: External, call: CallSite) -> Value:
    """The result of a function that is known by name alone."""
    name = callee.dotted.replace("typing_extensions.", "typing.").removeprefix("builtins.")
    result = _make_object(name, callee, call)
    if result is MISSING and call.is_exact:
        result = _iterate(name, call)
    if result is MISSING and call.is_exact:
        result = _inspect(name, call)
    if result is MISSING:
        assume_changed(
            value for value in call.values if name not in _READERS or isinstance(value, OneShot)
        )
    return UNKNOWN if result is MISSING else result


def _make_object(name: str, callee: External, call: CallSite) -> Value:
    first, frame = call.get(0, default=UNKNOWN), call.frame
    match name:
        case "dict" | "collections.OrderedDict":
            table: Table = {}
            _update(table, call, ChangeLog())
            return table
        case "type" if len(call.args) == 3:
            return classes.call_type(call)
        case "type.__new__" if frame.machine.classes_in_progress:
            return frame.machine.classes_in_progress[-1]
        case "super" if len(call.args) == 2 and isinstance(owner := only(first), Class):
            return Super(owner, only(call.get(1)))
        case "super" if frame.owner and not call.args:
            return Super(frame.owner, frame.receiver)
        case "functools.partial" if call.args[:1] != (LOOSE,):
            return Partial(first, call.args[1:], call.keywords)
        case "dataclasses.dataclass":
            return classes.call_dataclass(callee, call)
        case "dataclasses.field":
            return classes.call_field(call)
        case "dataclasses.make_dataclass":
            return classes.call_make_dataclass(call)
        case "collections.namedtuple" | "typing.NamedTuple":
            return classes.call_namedtuple(call)
        case "enum._simple_enum":
            return Partial(External("enum._simple_enum.decorator"))
        case "enum._simple_enum.decorator" if isinstance(first, Class):
            first.kind = "enum"
            return first
    return classes.call_enum(call) if name in ENUM_BASES else MISSING


def _iterate(name: str, call: CallSite) -> Value:
    first = call.get(0, default=())
    match name:
        case "list":
            return elements(first)
        case "tuple":
            return tuple(elements(first))
        case "set" | "frozenset":
            return [LOOSE, *possible(elements(first))]
        case "iter" if len(call.args) == 1:
            return OneShot(elements(first))
        case "reversed":
            return OneShot(_reversed(elements(first)))
        case "sorted":
            return _sorted(elements(first), call)
        case "itertools.chain":
            return OneShot(
                containers.limited([item for each in call.args for item in elements(each)])
            )
        case "zip":
            return _zip([elements(each) for each in call.args])
        case "enumerate" if call.args:
            items, start = elements(first), only(call.get(1, "start", default=0))
            numbers = range(start, start + len(certain(items))) if isinstance(start, int) else ()
            counted = list(zip(numbers, items, strict=False))
            rest = [item if item is LOOSE else (UNKNOWN, item) for item in items[len(counted) :]]
            return OneShot([*counted, *rest])
        case "range":
            return lift(_range, *call.args)
        case "map" if len(call.args) == 2:
            return _map(first, call)
    return MISSING


def _inspect(name: str, call: CallSite) -> Value:
    first, machine = call.get(0, default=UNKNOWN), call.frame.machine
    match name:
        case "str" if len(call.values) == 1:
            return lift(formatted, ord("s"), first, "")
        case "getattr":
            return lift(lambda owner, member: _getattr(owner, member, call), first, call.get(1))
        case "setattr" if isinstance(member := only(call.get(1)), str):
            if (owner := only(first)) is not UNKNOWN:
                attributes.set_attribute(owner, member, call.get(2), machine)
                return None
        case "isinstance":
            return lift(_is_instance, first, call.get(1))
        case "type":
            return lift(lambda value: value.cls if isinstance(value, Instance) else UNKNOWN, first)
        case "importlib.import_module" if isinstance(module := only(first), str):
            if not module.startswith("."):
                return machine.import_module(module, call.frame.module)
        case "typing.cast":
            return call.get(1, default=UNKNOWN)
    return MISSING


def call_method(method: Method, call: CallSite) -> Value:
    receiver = method.receiver
    result: Value = MISSING
    if isinstance(receiver, str):
        return _call_string_method(receiver, method.name, call) if call.is_exact else UNKNOWN
    if isinstance(receiver, Class):
        # Those of other modules depend on what the process has imported so far.
        known = [cls for cls in call.frame.start.module.classes if receiver in cls.ancestors[:1]]
        return [LOOSE, *known, UnknownSubclass(receiver)]
    if isinstance(receiver, list) and call.is_exact:
        result = _call_list_method(receiver, method.name, call)
    elif isinstance(receiver, dict) and LOOSE not in call.args:
        result = _call_dict_method(receiver, method.name, call)
    if result is MISSING:
        assume_changed([receiver, *call.values])
    return UNKNOWN if result is MISSING else result


def _call_list_method(items: list[Value], name: str, call: CallSite) -> Value:
    """The methods of a set too."""
    log, is_exact = call.frame.machine.changes, LOOSE not in items
    start, tail, result = 0, [LOOSE, *possible(items)], None
    match name, *map(only if name in ("insert", "pop") else lambda value: value, call.args[:1]):
        case "append" | "add", item:
            start, tail = len(items), [item]
        case "extend" | "update", _:
            start, tail = len(items), [item for each in call.args for item in elements(each)]
        case "insert", int(index) if is_exact:
            start = len(items[:index])
            tail = [call.get(1), *items[start:]]
        case "insert", _:
            tail.append(call.get(1))
        case "pop", *given:
            at = given[0] if given else -1
            result = subscript(items, at)
            if is_exact and isinstance(at, int) and -len(items) <= at < len(items):
                start = at % len(items)
                tail = items[start + 1 :]
        case ("reverse",):
            tail = _reversed(items)
        case ("sort",):
            tail = _sorted(list(items), call)
        case ("clear",):
            tail = [] if is_exact else [LOOSE]
        case "remove" | "discard", _:
            pass
        case ("copy",):
            return list(items)
        case "index" | "count", _:
            return UNKNOWN
        case _:
            return MISSING
    containers.replace_from(items, start, tail, log)
    return result


def _call_dict_method(table: Table, name: str, call: CallSite) -> Value:
    log = call.frame.machine.changes
    match name:
        case "items" | "keys" | "values":
            return DictView(table, name)
        case "get":
            return lift(containers.look_up, table, call.get(0), call.get(1))
        case "pop" | "setdefault":
            key, default = only(call.get(0)), call.get(1)
            found = containers.look_up(table, key, default)
            containers.put(table, key, MISSING if name == "pop" else found, log)
            return found
        case "update":
            _update(table, call, log)
            return None
        case "copy":
            return dict(table)
    return MISSING


def _update(table: Table, call: CallSite, log: ChangeLog) -> None:
    containers.update(table, call.get(0, default=()), log)
    call.frame.machine.spend_steps(len(table) if LOOSE in table else 0)
    for key, value in call.keywords.items():
        containers.put(table, UNKNOWN if key == "**" else key, value, log)


def _reversed(items: list[Value]) -> list[Value]:
    return [LOOSE, *possible(items)] if LOOSE in items else items[::-1]


def _sorted(items: list[Value], call: CallSite) -> list[Value]:
    """Only strings and numbers are put in order, and without a key."""
    plain: list[Any] = items
    reverse = only(call.get(None, "reverse", default=False))
    is_plain = {*map(type, items)} in ({str}, {int}, set()) and "key" not in call.keywords
    if is_plain and isinstance(reverse, bool):
        return sorted(plain, reverse=reverse)
    return [LOOSE, *possible(items)]


def _zip(columns: list[list[Value]]) -> OneShot:
    """An item at an unknown place is paired with `UNKNOWN`, and never with a guess."""
    rows: list[Value] = list(zip(*map(certain, columns), strict=False))
    rests = [column[len(rows) :] for column in columns]
    if not all(rests):
        return OneShot(rows)
    for position, rest in enumerate(rests):
        others = [containers.any_item(each) for each in rests]
        pairs = ((*others[:position], item, *others[position + 1 :]) for item in possible(rest))
        rows += [LOOSE, *pairs]
    return OneShot(containers.limited(rows))


def _map(function: Value, call: CallSite) -> OneShot:
    results, machine = OneShot(), call.frame.machine

    def run_round(item: Value, is_certain: bool) -> Flow:
        result = machine.call(function, CallSite(call.frame, call.node, (item,)))
        results.extend([result] if is_certain else [LOOSE, result])
        return NEXT

    containers.for_each(call.args[1], call.frame, run_round)
    return results


def _range(*bounds: Any) -> Value:
    """Only a short range is worth going through, as it may number a family of classes."""
    with contextlib.suppress(TypeError, ValueError):
        if len(numbers := list(range(*bounds)[: _LONGEST_RANGE + 1])) <= _LONGEST_RANGE:
            return numbers
    return UNKNOWN


def _getattr(owner: Value, name: Value, call: CallSite) -> Value:
    if not isinstance(name, str):
        return UNKNOWN
    found = attributes.attribute(owner, name, call.frame.machine)
    if len(call.args) < 3:
        return UNKNOWN if found is MISSING else found
    if isinstance(owner, Class) and not name.startswith("__"):
        is_seen = classes.has_known_ancestors(owner, lambda dotted: True) and not owner.metaclass
        if is_seen and attributes.inherited(owner, name) is MISSING:
            return call.args[2]
        # The class may have got the attribute in a branch that did not run.
        is_in_body = isinstance(found, Constant) and name.encode() in owner.code.text
        return found if is_in_body else either([found, call.args[2]])
    if found is MISSING and isinstance(owner, Module):
        return call.args[2]
    return either([found, call.args[2]]) if isinstance(owner, Instance) else found


def _is_instance(value: Value, expected: Value) -> Value:
    if isinstance(value, Constant | Class) and isinstance(expected, External):
        verdicts = {"builtins.str": isinstance(value, str), "builtins.type": type(value) is Class}
        return verdicts.get(expected.dotted, UNKNOWN)
    return UNKNOWN


def _call_string_method(text: str, name: str, call: CallSite) -> Value:
    args: Sequence[Value] = call.args
    keywords = dict(call.keywords)
    function: Callable[..., Value]
    if name == "join" and len(args) == 1:
        args, function = elements(args[0]), lambda *items: text.join(items)
    elif name not in _STRING_METHODS:
        return UNKNOWN
    elif name == "format":
        given = {**{str(index): each for index, each in enumerate(args)}, **keywords}
        for owner, member in _ATTRIBUTE_FIELD.findall(text):
            value = attributes.attribute(given.get(owner, UNKNOWN), member, call.frame.machine)
            keywords[f"_{owner}_{member}"] = value
        function = _ATTRIBUTE_FIELD.sub(r"{_\1_\2}", text).format
        if not _PLAIN_TEMPLATE.fullmatch(_ATTRIBUTE_FIELD.sub("", text)):
            return UNKNOWN
    else:
        function = getattr(text, name)

    def apply(*values: Value) -> Value:
        plain = [_as_plain(value if "!r" in text else as_text(value)) for value in values]
        try:
            named = dict(zip(keywords, plain[len(args) :], strict=True))
            return short(function(*plain[: len(args)], **named))
        except (TypeError, ValueError, LookupError):
            return UNKNOWN

    return lift(apply, *args, *keywords.values())


class _Unprintable:
    """Stands for an abstract value in a real string method, and makes any use of it fail."""

    def __repr__(self) -> str:
        raise TypeError


def _as_plain(value: Value) -> object:
    if isinstance(value, tuple):
        return tuple(_as_plain(only(item)) for item in value)
    return value if isinstance(value, Constant) else _Unprintable()
