"""What the built-in and standard functions that registration code uses do to abstract values."""

import ast
import re
from collections.abc import Callable
from typing import Any

from treespec_lsp.discovery import attributes, calls, classes, expressions
from treespec_lsp.discovery.records import Field
from treespec_lsp.discovery.values import (
    MISSING,
    UNKNOWN,
    Call,
    Class,
    Constant,
    External,
    FieldSpecifier,
    Instance,
    Method,
    Module,
    Partial,
    Super,
    Unknown,
    Value,
    either,
    elements,
    lift,
    only,
    options,
)

_STRING_METHODS = frozenset(
    {"capitalize", "casefold", "endswith", "format", "join", "lower", "lstrip", "partition"}
    | {"removeprefix", "removesuffix", "replace", "rpartition", "rsplit", "rstrip", "split"}
    | {"startswith", "strip", "title", "upper"}
)
# Only plain replacement fields: others can reach attributes, or ask for a huge width.
_PLAIN_TEMPLATE = re.compile(r"(?:[^{}]|\{\{|\}\}|\{\w*(?:![rs])?\})*")
_LONGEST_RANGE = 32
_ATTRIBUTE_FIELD = re.compile(r"\{(\w+)\.(\w+)\}")


def call_external(callee: External, call: Call) -> Value:
    """The result of a function that is known by name alone."""
    first = call.argument(0, default=UNKNOWN)
    program = call.frame.program
    match callee.dotted.replace("typing_extensions.", "typing.").removeprefix("builtins."):
        case "tuple" | "list" | "set" | "frozenset" | "sorted" | "reversed" | "iter":
            return lift(elements, first) if call.args else []
        case "dict" | "collections.OrderedDict":
            return _make_dict(call)
        case "zip":
            columns = [elements(each) for each in call.args]
            is_seen = all(item is not UNKNOWN for column in columns for item in column)
            return list(zip(*columns, strict=False)) if is_seen else UNKNOWN
        case "enumerate" if isinstance(start := only(call.argument(1, "start", default=0)), int):
            return list(enumerate(elements(first), start))
        case "range" if all(isinstance(each, int) for each in call.args):
            return _make_range(*call.args)
        case "map" if len(call.args) == 2:
            items = elements(call.args[1])
            return [calls.call(first, Call(call.frame, call.node, (item,))) for item in items]
        case "itertools.chain":
            return [item for each in call.args for item in elements(each)][: expressions.LONGEST]
        case "str":
            return lift(lambda it: str(it) if isinstance(it, str | int) else UNKNOWN, first)
        case "getattr":
            return lift(lambda owner, name: _getattr(owner, name, call), first, call.argument(1))
        case "isinstance":
            return lift(_is_instance, first, call.argument(1))
        case "type" if len(call.args) == 1:
            return lift(lambda it: it.cls if isinstance(it, Instance) else UNKNOWN, first)
        case "type" if isinstance(name := only(first), str):
            cls = classes.new_class(name, call, elements(call.argument(1)))
            classes.announce(cls, call)
            return cls
        case "type.__new__" if program.classes_in_progress:
            return program.classes_in_progress[-1]
        case "super" if call.frame.owner:
            return Super(call.frame.owner, call.frame.receiver)
        case "importlib.import_module" if isinstance(name := only(first), str):
            return program.import_module(name, call.frame.module)
        case "typing.cast":
            return call.argument(1, default=UNKNOWN)
        case "functools.partial":
            return Partial(first, call.args[1:], call.keywords)
        case "dataclasses.dataclass":
            return as_dataclass(callee, call)
        case "dataclasses.field" | "treespec_core.field":
            has_default = not call.keywords.keys().isdisjoint({"default", "default_factory", "**"})
            return FieldSpecifier(has_default, only(call.argument(None, "init")) is not False)
        case "dataclasses.make_dataclass":
            return make_dataclass(call)
        case "collections.namedtuple" | "typing.NamedTuple":
            return _make_namedtuple(call)
        case "enum._simple_enum":
            return Partial(External("enum._simple_enum.decorator"))
        case "enum._simple_enum.decorator" if isinstance(first, Class):
            first.kind = "enum"
            return first
        case dotted if dotted in classes.ENUM_BASES:
            return _make_enum(call)
        case "treespec_core.reexport":
            namespace = only(call.argument(None, "namespace", default=callee.namespace))
            return External("treespec_core", namespace) if isinstance(namespace, str) else UNKNOWN
    return UNKNOWN


def call_method(method: Method, call: Call) -> Value:
    receiver, first = method.receiver, call.argument(0, default=UNKNOWN)
    match receiver, method.name:
        case str(), name if name in _STRING_METHODS:
            return _call_string_method(receiver, name, call)
        case list(), "append" | "add" | "insert" | "extend" | "update" if call.args:
            is_many = method.name in ("extend", "update")
            if len(receiver) < expressions.LONGEST:
                receiver.extend(elements(first) if is_many else call.args[-1:])
            return None
        case dict(), "items":
            return list(receiver.items())
        case dict(), "keys":
            return list(receiver)
        case dict(), "values":
            return list(receiver.values())
        case dict(), "get" | "pop" | "setdefault":
            return lift(lambda key: _get_entry(receiver, key, method.name, call), first)
        case dict(), "update":
            receiver.update(_make_dict(call))
            return None
        case list() | dict(), "copy":
            return receiver.copy()
        case Class(), "__subclasses__":
            # Those of other modules depend on what the process has imported so far.
            defined = call.frame.trigger.module.classes
            return [*(it for it in defined if receiver in it.ancestors[:1]), Unknown(receiver)]
    return UNKNOWN


def as_dataclass(callee: Value, call: Call) -> Value:
    """`dataclass` in either form: on a class, or with options, giving a decorator."""
    subject = call.argument(0)
    if subject is None:
        return Partial(callee, (), call.keywords)
    for cls in options(subject):
        if isinstance(cls, Class):
            classes.make_dataclass(cls, writes_init=only(call.argument(None, "init")) is not False)
    return subject


def make_dataclass(call: Call) -> Value:
    bases = elements(call.argument(None, "bases", default=()))
    cls = _make_class(call, call.argument(0, "cls_name"), bases)
    if cls is None:
        return UNKNOWN
    for item in map(only, elements(call.argument(1, "fields"))):
        parts = list(item) if isinstance(item, tuple | list) and item else [item]
        if isinstance(name := only(parts[0]), str):
            cls.annotations[name] = ast.Constant(None)
            cls.variables.update((name, default) for default in parts[2:])
        else:
            cls.is_complete = False
    classes.announce(cls, Call(call.frame, call.node))
    classes.make_dataclass(cls)
    return cls


def _make_class(call: Call, name: Value, bases: list[Value]) -> Class | None:
    if not isinstance(name := only(name), str):
        return None
    cls = classes.new_class(name, call, bases)
    if isinstance(module := only(call.argument(None, "module")), str):
        cls.variables["__module__"] = module
    return cls


def _make_namedtuple(call: Call) -> Value:
    cls = _make_class(call, call.argument(0, "typename"), [External("builtins.tuple")])
    if cls is None:
        return UNKNOWN
    names = _listed_names(call.argument(1, "field_names", "fields", default=UNKNOWN))
    defaults = only(call.argument(None, "defaults"))
    optional = [] if defaults is None else elements(defaults)
    is_renamed = only(call.argument(None, "rename", default=False)) is not False
    cls.kind = "namedtuple"
    cls.is_complete = names is not None and not is_renamed and not isinstance(defaults, Unknown)
    for index, name in enumerate(names or ()):
        cls.fields[name] = Field(name, index < len(names or ()) - len(optional))
    return cls


def _make_enum(call: Call) -> Value:
    cls = _make_class(call, call.argument(0, "value"), [External("enum.Enum")])
    if cls is None:
        return UNKNOWN
    names = _listed_names(call.argument(1, "names", default=UNKNOWN))
    cls.is_complete = names is not None
    cls.variables.update(dict.fromkeys(names or (), UNKNOWN))
    return cls


def _listed_names(value: Value) -> list[str] | None:
    """Names given as one string, as strings, or as pairs that start with the name."""
    if isinstance(text := only(value), str):
        return text.replace(",", " ").split()
    items = [only(item) for item in elements(only(value))]
    firsts = [only(item[0]) if isinstance(item, tuple | list) and item else item for item in items]
    names = [name for name in firsts if isinstance(name, str)]
    return names if len(names) == len(firsts) else None


def _make_range(*bounds: Any) -> Value:
    """Only a short range is worth going through, as it may number a family of classes."""
    try:
        numbers = list(range(*bounds)[: _LONGEST_RANGE + 1])
    except (TypeError, ValueError):
        return UNKNOWN
    return numbers if len(numbers) <= _LONGEST_RANGE else UNKNOWN


def _make_dict(call: Call) -> dict[Value, Value]:
    source = only(call.argument(0, default=()))
    table: dict[Value, Value] = {}
    for pair in source.items() if isinstance(source, dict) else elements(source):
        table[expressions.as_key(expressions.subscript(pair, 0))] = expressions.subscript(pair, 1)
    return table | {UNKNOWN if key == "**" else key: it for key, it in call.keywords.items()}


def _get_entry(table: dict[Value, Value], key: Value, method: str, call: Call) -> Value:
    key, default = expressions.as_key(key), call.argument(1)
    if key is not UNKNOWN and key in table:
        return table.pop(key) if method == "pop" else table[key]
    if method == "setdefault":
        table[key] = default
    is_seen = isinstance(key, Constant) and all(isinstance(each, Constant) for each in table)
    return default if is_seen else either([default, UNKNOWN])


def _getattr(owner: Value, name: Value, call: Call) -> Value:
    if not isinstance(name, str):
        return UNKNOWN
    found = attributes.attribute(owner, name, call.frame.program)
    if len(call.args) > 2 and isinstance(owner, Class) and not name.startswith("__"):
        is_seen = not any(isinstance(ancestor, Unknown) for ancestor in owner.ancestors)
        if is_seen and attributes.inherited(owner, name) is MISSING:
            return call.args[2]
    if found is MISSING and isinstance(owner, Module):
        return call.argument(2, default=UNKNOWN)
    return found


def _is_instance(value: Value, expected: Value) -> Value:
    if isinstance(value, Constant | Class) and isinstance(expected, External):
        verdicts = {"builtins.str": isinstance(value, str), "builtins.type": type(value) is Class}
        return verdicts.get(expected.dotted, UNKNOWN)
    return UNKNOWN


def _call_string_method(text: str, name: str, call: Call) -> Value:
    keywords = dict(call.keywords)
    if name == "format":
        given = {**{str(index): each for index, each in enumerate(call.args)}, **keywords}
        for owner, member in _ATTRIBUTE_FIELD.findall(text):
            value = attributes.attribute(given.get(owner, UNKNOWN), member, call.frame.program)
            keywords[f"_{owner}_{member}"] = value
        text = _ATTRIBUTE_FIELD.sub(r"{_\1_\2}", text)
        if not _PLAIN_TEMPLATE.fullmatch(text):
            return UNKNOWN

    def apply(*values: Value) -> Value:
        plain = [_as_plain(value) for value in values]
        function: Callable[..., Any] = getattr(text, name)
        count = len(call.args)
        try:
            result = function(*plain[:count], **dict(zip(keywords, plain[count:], strict=True)))
        except (TypeError, ValueError, LookupError):
            return UNKNOWN
        return UNKNOWN if isinstance(result, str) and len(result) > expressions.LONGEST else result

    return lift(apply, *call.args, *keywords.values())


class _Unprintable:
    """Stands for an abstract value in a real string method, and makes any use of it fail."""

    def __repr__(self) -> str:
        raise TypeError


def _as_plain(value: Value) -> object:
    if isinstance(value, tuple | list):
        items = [only(item) for item in value]
        return tuple(item if isinstance(item, Constant) else _Unprintable() for item in items)
    return value if isinstance(value, Constant) else _Unprintable()
