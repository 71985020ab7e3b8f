"""Reads a tagged context, the JSON form of an object graph, without rebuilding anything.

An object with the key `_t` is a tag; all other JSON stands for itself. The `tensor` and `sym`
tags mark where the node's children belong.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

from treespec_core._containers import draw_call
from treespec_core._keys import GetAttrKey, KeyEntry, KeyPath, MappingKey, SequenceKey
from treespec_core._layout import Doc, Group, printable, unlabelled
from treespec_core._wire.records import (
    Findings,
    Reference,
    Role,
    Steps,
    count,
    describe_json,
    quote,
)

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
}
"""The keys that each tag needs, with their JSON types."""

_TYPE_WORDS = {int: "an integer", str: "a string", list: "an array", dict: "an object"}
_SEQUENCE_BRACKETS = {"builtins:tuple": ("(", ")"), "builtins:set": ("{", "}")}

# A value inside another: the JSON steps to it, its key in the object described, and the value.
_Part: TypeAlias = tuple[Steps, KeyEntry, Any]


def inspect(context: Any, arity: int, findings: Findings, at: Steps = ()) -> list[KeyPath]:
    """Check `context`, note the classes that it names, and give the path to each child."""
    paths: dict[int, KeyPath] = {}
    known_problems = len(findings.problems)
    pending: list[tuple[Steps, KeyPath, Any]] = [(at, (), context)]
    while pending:
        steps, path, value = pending.pop()
        if is_tag(value):
            if not _check_tag(value, steps, findings):
                continue
            if value["_t"] in ("tensor", "sym"):
                _check_index(value["i"], arity, paths, (*steps, "i"), findings)
                paths.setdefault(value["i"], path)
            elif "p" in TAG_KEYS[value["_t"]]:
                role: Role = "called" if value["_t"] in ("map", "seq") else "class"
                findings.references.append(Reference(role, value["p"], (*steps, "p")))
        inner = [part for part in _parts(value) if isinstance(part[2], list | dict)]
        pending.extend(((*steps, *more), (*path, key), item) for more, key, item in reversed(inner))
    # After any other fault, an unused child is likely just its echo.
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


def _check_tag(tag: dict[str, Any], at: Steps, findings: Findings) -> bool:
    name = tag["_t"]
    if not isinstance(name, str) or name not in TAG_KEYS:
        hint = f"the tags are {', '.join(TAG_KEYS)}"
        shown = quote(name) if isinstance(name, str) else describe_json(name)
        findings.report("shape", f"unknown tag {shown}", (*at, "_t"), hint)
        return False
    for key, expected in TAG_KEYS[name].items():
        if key not in tag:
            findings.report("shape", f"the tag {name!r} needs the key {key!r}", (*at, "_t"))
            return False
        if type(tag[key]) is not expected:
            message = f"{key!r} of the tag {name!r} is {_TYPE_WORDS[expected]}"
            findings.report("shape", f"{message}; found {describe_json(tag[key])}", (*at, key))
            return False
    for position, item in enumerate(tag["v"] if name in ("size", "items") else ()):
        if name == "size" and type(item) is not int:
            message = f"a size holds integers; found {describe_json(item)}"
        elif name == "items" and not (isinstance(item, list) and len(item) == 2):
            message = f"an item is a [key, value] pair; found {describe_json(item)}"
        else:
            continue
        findings.report("shape", message, (*at, "v", position))
        return False
    return True


def _check_index(
    index: int, arity: int, paths: dict[int, KeyPath], at: Steps, findings: Findings
) -> None:
    if not 0 <= index < arity:
        children = count(arity, "child", "children")
        findings.report("shape", f"there is no child {quote(index)}: the node has {children}", at)
    elif index in paths:
        hint = "each child has one place; a tensor that is used twice is stored twice"
        findings.report("shape", f"child {index} is used twice", at, hint)


def _parts(value: Any) -> Iterator[_Part]:
    """What stands directly inside `value`, whose tag, if it has one, is sound."""
    tag = value["_t"] if is_tag(value) else None
    if isinstance(value, list):
        yield from (((n,), SequenceKey(n), item) for n, item in enumerate(value))
    elif isinstance(value, dict) and tag is None:
        yield from (((key,), MappingKey(key), item) for key, item in value.items())
    elif tag == "seq":
        yield from ((("v", n), SequenceKey(n), item) for n, item in enumerate(value["v"]))
    elif tag == "items":
        for n, (key, item) in enumerate(value["v"]):
            yield ("v", n, 1), MappingKey(key), item
    elif tag == "map":
        if "f" in value:
            yield ("f",), GetAttrKey("default_factory"), value["f"]
        yield from ((("v", key), MappingKey(key), item) for key, item in value["v"].items())
    elif tag == "obj":
        yield from ((("s", name), GetAttrKey(name), item) for name, item in value["s"].items())


def draw(context: Any, children: list[Doc]) -> Doc:
    """A sound context as the object that it describes, with `children` in their places."""
    preorder: list[tuple[Any, list[_Part]]] = []
    pending = [context]
    while pending:
        value = pending.pop()
        parts = list(_parts(value))
        preorder.append((value, parts))
        pending.extend(item for _, _, item in reversed(parts))
    drawn: list[Doc] = []
    for value, parts in reversed(preorder):
        inner = [drawn.pop() for _ in parts]
        drawn.append(_draw_value(value, [key for _, key, _ in parts], inner, children))
    return drawn[0]


def _draw_value(value: Any, keys: list[KeyEntry], inner: list[Doc], children: list[Doc]) -> Doc:
    if isinstance(value, list):
        return Group("[", unlabelled(inner), "]")
    if not isinstance(value, dict):
        return repr(value)
    class_name = printable(str(value.get("p")).rpartition(":")[2])
    match value.get("_t"):
        case "tensor" | "sym":
            return children[value["i"]] if value["i"] < len(children) else "..."
        case "size":
            return f"torch.Size({value['v']})"
        case "device":
            return f"device({value['s']!r})"
        case "dtype" | "layout":
            return printable(f"torch.{value['n']}")
        case "type":
            return class_name
        case "obj":
            return draw_call(class_name, value["s"], inner)
        case "seq" if value["p"] in _SEQUENCE_BRACKETS and (inner or class_name == "tuple"):
            opener, closer = _SEQUENCE_BRACKETS[value["p"]]
            return Group(opener, unlabelled(inner), closer, lone_comma=opener == "(")
        case "seq":
            return Group(f"{class_name}(", unlabelled(inner), ")")
    labels = [
        f"{key.entry}=" if isinstance(key, GetAttrKey) else f"{key.entry!r}: " for key in keys
    ]
    opener, closer = (f"{class_name}({{", "})") if value.get("_t") == "map" else ("{", "}")
    return Group(opener, zip(labels, inner, strict=True), closer)
