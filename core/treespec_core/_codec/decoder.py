"""Rebuilds an object graph from a tagged context. It imports nothing and calls no function."""

from __future__ import annotations

import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, Flag
from typing import Any

from treespec_core._codec.classes import (
    blank_instance,
    container_base,
    find_class,
    hides_state,
    set_attributes,
)
from treespec_core._model.keys import GetAttrKey, KeyEntry, describe_place
from treespec_core._model.namedtuples import is_namedtuple_class
from treespec_core._stored import tagged
from treespec_core._stored.records import Findings


def check_and_decode(context: Any, leaves: Iterable[Any]) -> Any:
    given = list(leaves)
    findings = Findings()
    tagged.inspect(context, len(given), findings)
    for problem in findings.problems:
        place = "".join(f"[{step!r}]" for step in problem.at[-24:])
        raise ValueError(f"cannot rebuild from context{place}: {problem.message}")
    return decode(context, given, {})


def decode(
    context: Any, leaves: Sequence[Any], known: Mapping[str, type], name: str | None = None
) -> Any:
    """Rebuild from a context that is known to be valid. Paths in errors start with `name`."""
    if not isinstance(context, list | dict):
        return context
    path: list[KeyEntry] = [] if name is None else [GetAttrKey(name)]
    # For each open value: its JSON, its parts that are still to come, and those already built.
    pending: list[tuple[Any, Any, list[Any]]] = [(context, tagged.parts(context, keys=True), [])]
    while True:
        value, parts, built = pending[-1]
        for _, key, item in parts:
            if isinstance(item, list | dict):
                path.append(key)
                pending.append((item, tagged.parts(item, keys=True), []))
                break
            built.append(item)
        else:
            try:
                result = _build(value, built, leaves, known)
            except Exception as error:  # A container's class may raise anything.
                place = describe_place(path).removeprefix(".")
                reason = error if isinstance(error, ValueError) else repr(error)
                raise ValueError(f"cannot rebuild the value at {place}: {reason}") from error
            pending.pop()
            if not pending:
                return result
            path.pop()
            pending[-1][2].append(result)


def _build(value: Any, built: list[Any], leaves: Sequence[Any], known: Mapping[str, type]) -> Any:
    if isinstance(value, list):
        return built
    match value.get("_t"):
        case None:
            return dict(zip(value, built, strict=True))
        case "tensor" | "sym":
            return leaves[value["i"]]
        case "obj":
            cls = find_class(value["p"], known)
            if hides_state(cls) or issubclass(cls, Enum):
                raise ValueError(f"{value['p']!r} cannot be rebuilt from attributes")
            instance = blank_instance(cls)
            set_attributes(instance, dict(zip(value["s"], built, strict=True)))
            return instance
        case "map" | "pairs" | "seq":
            return _build_container(value, built, find_class(value["p"], known))
        case "items":
            return dict(zip(built[::2], built[1::2], strict=True))
        case "type":
            return find_class(value["p"], known)
        case "enum":
            return _member(find_class(value["p"], known), value["n"])
        case "range":
            return range(*value["v"])
        case "slice":
            return slice(*built)
    return _build_scalar(value)


def _build_scalar(value: dict[str, Any]) -> Any:
    """A value of torch or NumPy, or one that is stored as text."""
    match value["_t"]:
        case "size":
            return _imported("torch").Size(value["v"])
        case "device":
            return _imported("torch").device(value["s"])
        case "dtype" | "layout" as sort:
            torch = _imported("torch")
            if not isinstance(found := vars(torch).get(value["n"]), getattr(torch, sort)):
                raise ValueError(f"torch has no {sort} {value['n']!r}")
            return found
        case "numpy":
            return numpy_scalar(value["n"], value["s"])
        case "numpy_dtype":
            return _imported("numpy").dtype(value["n"])
    return tagged.read_text_form(value)


def _build_container(tag: dict[str, Any], built: list[Any], cls: Any) -> Any:
    base = container_base(cls)
    is_mapping = tag["_t"] != "seq"
    if base is None or issubclass(base, dict) != is_mapping:
        raise ValueError(f"{tag['p']!r} is not a {'dict' if is_mapping else 'sequence or set'}")
    names = tag.get("s", ())
    state = {name: built.pop() for name in reversed(names)}
    extra = []
    if ("f" if is_mapping else "m") in tag:
        extra.append(built.pop(0 if is_mapping else -1))
        if base is not (defaultdict if is_mapping else deque):
            raise ValueError(f"{tag['p']!r} has no {'default factory' if is_mapping else 'maxlen'}")
    content: Any = built
    if is_mapping:
        keys, items = (tag["v"], built) if tag["_t"] == "map" else (built[::2], built[1::2])
        content = dict(zip(keys, items, strict=True))
    if "s" not in tag:
        return call_container(cls, content, extra)
    if base in (tuple, frozenset):
        instance = base.__new__(cls, content)
    else:
        instance = base.__new__(cls)
        if is_mapping:
            base.__init__(instance, *extra)
            for key, item in content.items():
                base.__setitem__(instance, key, item)
        else:
            base.__init__(instance, content, *extra)
    set_attributes(instance, dict(reversed(state.items())))
    return instance


def call_container(cls: Any, content: Any, extra: list[Any]) -> Any:
    """Call a container's class. `extra` holds a defaultdict's factory or a deque's maxlen."""
    if isinstance(content, dict):
        return cls(*extra, content)
    if is_namedtuple_class(cls):
        return cls(*content)
    try:
        return cls(content, *extra)
    except TypeError:
        return cls(*content)


def _member(cls: type, name: str) -> Any:
    if not issubclass(cls, Enum):
        raise ValueError(f"{cls.__qualname__} is not an enum")
    if name in cls.__members__:
        return cls[name]
    names = name.split("|") if name else []
    if not issubclass(cls, Flag) or not all(flag in cls.__members__ for flag in names):
        raise ValueError(f"{cls.__qualname__} has no member {name!r}")
    combined = cls(0)
    for flag in names:
        combined |= cls[flag]
    return combined


def numpy_scalar(dtype_name: str, text: str) -> Any:
    numpy = _imported("numpy")
    dtype = numpy.dtype(dtype_name)
    match dtype.kind:
        case "b":
            return dtype.type(text == "True")
        case "S":
            return dtype.type(bytes.fromhex(text))
        case "m" | "M":
            return numpy.int64(text).astype(dtype)
        case "i" | "u" | "f" | "c" | "U":
            return dtype.type(text)
    raise ValueError(f"a scalar of dtype {dtype_name!r} cannot be rebuilt")


def _imported(name: str) -> Any:
    if (module := sys.modules.get(name)) is None:
        raise ValueError(f"it needs the module {name!r}, which is not imported")
    return module
