"""Reads a tagged context, the JSON form of an object graph, without rebuilding anything.

An object with the key `_t` is a tag; all other JSON stands for itself. The `tensor` and `sym`
tags mark where the node's children belong.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any, TypeAlias

from treespec_core._base.deep import pack, unpack
from treespec_core._base.json_text import NAN
from treespec_core._base.layout import Doc, Group, lay_out, printable, unlabelled
from treespec_core._base.wording import count, describe_json, quote
from treespec_core._model.keys import GetAttrKey, KeyEntry, KeyPath, MappingKey, SequenceKey
from treespec_core._model.nodes import MAX_DEPTH
from treespec_core._stored.records import Findings, Reference, Role, Steps

TAG_KEYS: dict[str, dict[str, type]] = {
    "tensor": {"i": int},
    "sym": {"i": int},
    "size": {"v": list},
    "device": {"s": str},
    "dtype": {"n": str},
    "layout": {"n": str},
    "type": {"p": str},
    "items": {"v": list},
    "map": {"p": str, "v": dict},
    "seq": {"p": str, "v": list},
    "obj": {"p": str, "s": dict},
    # transformers knows the tags above; those below are this engine's.
    "enum": {"p": str, "n": str},
    "pairs": {"p": str, "v": list},
    "float": {"s": str},
    "complex": {"s": str},
    "bytes": {"s": str},
    "bytearray": {"s": str},
    "range": {"v": list},
    "slice": {"v": list},
    "numpy": {"n": str, "s": str},
    "numpy_dtype": {"n": str},
}
"""The keys that each tag needs, with their JSON types."""

CHILD_TAGS = ("tensor", "sym")
CONTAINER_TAGS = ("map", "pairs", "seq")
"""These may also have `s`, the attributes of an instance that is built without calling its class.
A defaultdict's has `f`, its factory, and a bounded deque's `m`, its maxlen."""

_TYPE_WORDS = {int: "an integer", str: "a string", list: "an array", dict: "an object"}
_TEXT_FORMS: dict[str, tuple[Any, str]] = {
    "float": (float, "a number such as 'inf'"),
    "complex": (complex, "a number such as '1+2j'"),
    "bytes": (bytes.fromhex, "hexadecimal digits"),
    "bytearray": (bytearray.fromhex, "hexadecimal digits"),
}
# The families of narrow types grow with each release, and any package may add a device type.
_TORCH_NAMES = {
    "dtype": r"bool|bit|short|int|long|half|float|double|c(half|float|double)|u?int([1-8]|16|32|64)"
    r"|b?(float|complex)(16|32|64|128)|(float[468]_|bits\d|qu?int\d)\w*",
    "layout": r"strided|jagged|_mkldnn|sparse_\w+",
    "device": r"[A-Za-z_]+(:\d+)?",
}
_UNHASHABLE_TAGS = ("items", "bytearray", *CHILD_TAGS)
_SEQUENCE_BRACKETS = {"builtins:tuple": ("(", ")"), "builtins:set": ("{", "}")}

Part: TypeAlias = tuple[Steps, KeyEntry, Any]
"""A value inside another: the JSON steps to it, its key in the object described, and the value."""


class KeyItself(SequenceKey):
    """The step to the key of a mapping's item, as opposed to its value."""

    __slots__ = ()

    def __str__(self) -> str:
        return f".keys()[{self.idx}]"


class CompoundKey:
    """A key that is itself tagged, such as a tuple. It prints and compares as what it describes."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return lay_out(draw(self.value, [], inside_key=True), None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CompoundKey) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


def inspect(context: Any, arity: int, findings: Findings, at: Steps = ()) -> list[KeyPath]:
    """Check `context`, note the classes that it names, and give the path to each child."""
    paths: dict[int, KeyPath] = {}
    known_problems = len(findings.problems)
    pending: list[tuple[Steps, KeyPath, Any]] = [(at, (), context)]
    while pending:
        steps, path, value = pending.pop()
        if len(path) > MAX_DEPTH:
            findings.report("shape", f"the context is deeper than {MAX_DEPTH} levels", at)
            break
        if is_tag(value):
            if not _check_tag(value, steps, findings):
                continue
            name = value["_t"]
            if name in CHILD_TAGS:
                _check_index(value["i"], arity, paths, (*steps, "i"), findings)
                paths.setdefault(value["i"], path)
                continue
            if "p" in TAG_KEYS[name]:
                findings.references += _references(value, (*steps, "p"))
            findings.has_float_tags |= name == "float"
        inner = [part for part in parts(value, keys=True) if isinstance(part[2], list | dict)]
        pending.extend(((*steps, *more), (*path, key), item) for more, key, item in reversed(inner))
    # An unused child is reported only alone, since any other fault can cause one.
    if len(findings.problems) == known_problems and len(paths) < arity:
        unused = next(index for index in range(arity) if index not in paths)
        findings.report(
            "count",
            f"the context places {len(paths)} of the node's {count(arity, 'child', 'children')}; "
            f"child {unused} would be dropped",
            at,
        )
    return [paths.get(index, (SequenceKey(index),)) for index in range(arity)]


def is_tag(value: Any) -> bool:
    return isinstance(value, dict) and "_t" in value


def read_text_form(tag: dict[str, Any]) -> Any:
    """The value of a `float`, `complex`, `bytes` or `bytearray` tag."""
    return _TEXT_FORMS[tag["_t"]][0](tag["s"])


def without_float_tags(context: Any) -> Any:
    """A copy of a valid context, with plain numbers in place of its `float` tags."""
    copy = unpack(pack(context))
    pending = [copy]
    while pending:
        value = pending.pop()
        for steps, _, item in list(parts(value, keys=True)):
            if is_tag(item) and item["_t"] == "float":
                number = float(item["s"])
                reduce(getitem, steps[:-1], value)[steps[-1]] = number if number == number else NAN
            else:
                pending.append(item)
    return copy


def _references(tag: dict[str, Any], at: Steps) -> list[Reference]:
    if tag["_t"] == "enum":
        # A combination of flags is spelt `A|B`, and no flag at all is the empty string.
        return [Reference("enum", tag["p"], at, name or None, "n") for name in tag["n"].split("|")]
    role: Role = "called" if tag["_t"] in CONTAINER_TAGS else "class"
    return [Reference(role, tag["p"], at)]


def _check_tag(tag: dict[str, Any], at: Steps, findings: Findings) -> bool:
    name = tag["_t"]
    if not isinstance(name, str) or name not in TAG_KEYS:
        hint = f"the tags are {', '.join(TAG_KEYS)}"
        shown = quote(name) if isinstance(name, str) else describe_json(name)
        findings.report("shape", f"unknown tag {shown}", (*at, "_t"), hint)
        return False
    keys = TAG_KEYS[name]
    if name in CONTAINER_TAGS:
        keys = keys | {key: cls for key, cls in (("s", dict), ("m", int)) if key in tag}
    for key, expected in keys.items():
        if key not in tag:
            findings.report("shape", f"the tag {name!r} needs the key {key!r}", (*at, "_t"))
            return False
        if type(tag[key]) is not expected:
            message = f"{key!r} of the tag {name!r} is {_TYPE_WORDS[expected]}"
            findings.report("shape", f"{message}; found {describe_json(tag[key])}", (*at, key))
            return False
    known_problems = len(findings.problems)
    _check_content(tag, at, findings)
    return len(findings.problems) == known_problems


def _check_content(tag: dict[str, Any], at: Steps, findings: Findings) -> None:
    name = tag["_t"]
    if name in _TEXT_FORMS:
        try:
            read_text_form(tag)
        except ValueError:
            message = f"'s' of the tag {name!r} holds {_TEXT_FORMS[name][1]}"
            findings.report("shape", f"{message}; found {quote(tag['s'])}", (*at, "s"))
    elif name in _TORCH_NAMES:
        (field,) = TAG_KEYS[name]
        if not re.fullmatch(_TORCH_NAMES[name], tag[field]):
            findings.report("shape", f"torch has no {name} {quote(tag[field])}", (*at, field))
    elif name in ("range", "slice") and len(tag["v"]) != 3:
        findings.report("shape", f"a {name} holds its start, stop and step", (*at, "v"))
    elif name in ("size", "range"):
        for position, item in enumerate(tag["v"]):
            if type(item) is not int:
                message = f"a {name} holds integers; found {describe_json(item)}"
                return findings.report("shape", message, (*at, "v", position))
    elif name in ("items", "pairs"):
        for position, item in enumerate(tag["v"]):
            if not (isinstance(item, list) and len(item) == 2):
                message = f"an item is a [key, value] pair; found {describe_json(item)}"
                return findings.report("shape", message, (*at, "v", position))
            key = item[0]
            if key["_t"] in _UNHASHABLE_TAGS if is_tag(key) else isinstance(key, list | dict):
                message = f"{describe_json(key)} cannot be a key"
                return findings.report("unhashable", message, (*at, "v", position, 0))
    return None


def _check_index(
    index: int, arity: int, paths: dict[int, KeyPath], at: Steps, findings: Findings
) -> None:
    if not 0 <= index < arity:
        children = count(arity, "child", "children")
        findings.report("shape", f"there is no child {quote(index)}: the node has {children}", at)
    elif index in paths:
        hint = "each child has one place; a tensor that is used twice is stored twice"
        findings.report("shape", f"child {index} is used twice", at, hint)


def parts(value: Any, keys: bool = False) -> Iterator[Part]:
    """What stands directly inside `value`, whose tag, if it has one, is valid.

    With `keys`, the key of each `[key, value]` pair is a part too, before its value.
    """
    tag = value["_t"] if is_tag(value) else None
    if isinstance(value, list):
        yield from (((n,), SequenceKey(n), item) for n, item in enumerate(value))
    elif isinstance(value, dict) and tag is None:
        yield from (((key,), MappingKey(key), item) for key, item in value.items())
    if tag in ("map", "pairs") and "f" in value:
        yield ("f",), GetAttrKey("default_factory"), value["f"]
    if tag == "seq":
        yield from ((("v", n), SequenceKey(n), item) for n, item in enumerate(value["v"]))
        if "m" in value:
            yield ("m",), GetAttrKey("maxlen"), value["m"]
    elif tag in ("items", "pairs"):
        for n, (key, item) in enumerate(value["v"]):
            if keys:
                yield ("v", n, 0), KeyItself(n), key
            yield ("v", n, 1), MappingKey(CompoundKey(key) if is_tag(key) else key), item
    elif tag == "map":
        yield from ((("v", key), MappingKey(key), item) for key, item in value["v"].items())
    elif tag == "slice":
        for n, name in enumerate(("start", "stop", "step")):
            yield ("v", n), GetAttrKey(name), value["v"][n]
    if tag == "obj" or (tag in CONTAINER_TAGS and "s" in value):
        yield from ((("s", name), GetAttrKey(name), item) for name, item in value["s"].items())


def draw(context: Any, children: list[Doc] | None, inside_key: bool = False) -> Doc:
    """A valid context as the object that it describes, with `children`, or `*`, in their places."""
    preorder: list[tuple[Any, list[Part]]] = []
    pending = [context]
    while pending:
        value = pending.pop()
        inner = list(parts(value))
        preorder.append((value, inner))
        pending.extend(item for _, _, item in reversed(inner))
    drawn: list[Doc] = []
    for value, inner in reversed(preorder):
        items = [(_label(key, inside_key), drawn.pop()) for _, key, _ in inner]
        drawn.append(_draw_value(value, items, children))
    return drawn[0]


def _label(key: KeyEntry, inside_key: bool) -> str:
    if isinstance(key, SequenceKey):
        return ""
    if isinstance(key, GetAttrKey) and key.name.isidentifier():
        return f"{key.name}="
    # Keys within keys could nest without end, so they are left out.
    return "...: " if inside_key and isinstance(key.entry, CompoundKey) else f"{key.entry!r}: "


def _draw_value(value: Any, items: list[tuple[str, Doc]], children: list[Doc] | None) -> Doc:
    if isinstance(value, list):
        return Group("[", items, "]")
    if not isinstance(value, dict):
        return repr(value)
    class_name = printable(str(value.get("p")).rpartition(":")[2])
    match value.get("_t"):
        case "tensor" | "sym" if children is None:
            return "*"
        case "tensor" | "sym":
            return children[value["i"]] if children and value["i"] < len(children) else "..."
        case "slice":
            return Group("slice(", unlabelled(doc for _, doc in items), ")")
        case "seq" if value["p"] in _SEQUENCE_BRACKETS and (items or class_name == "tuple"):
            opener, closer = _SEQUENCE_BRACKETS[value["p"]]
            return Group(opener, items, closer, lone_comma=opener == "(")
        case "seq" | "obj":
            return Group(f"{class_name}(", items, ")")
        case "map" | "pairs":
            return Group(f"{class_name}({{", items, "})")
    text = _scalar_text(value, class_name)
    return Group("{", items, "}") if text is None else text


def _scalar_text(value: dict[str, Any], class_name: str) -> str | None:
    """`None` unless `value` is a tag without parts."""
    match value.get("_t"):
        case "size":
            return f"torch.Size({value['v']})"
        case "device":
            return f"device({value['s']!r})"
        case "dtype" | "layout":
            return printable(f"torch.{value['n']}")
        case "type":
            return class_name
        case "enum":
            return printable(f"{class_name}.{value['n']}" if value["n"] else f"{class_name}(0)")
        case "float" | "complex" | "bytes" | "bytearray":
            return repr(read_text_form(value))
        case "numpy":
            return printable(f"np.{value['n']}({value['s']})")
        case "numpy_dtype":
            return f"np.dtype({value['n']!r})"
        case "range":
            return f"range{tuple(value['v'])}"
    return None
