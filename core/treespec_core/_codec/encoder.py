"""Turns an object graph into a tagged context and a list of arrays."""

import sys
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from enum import Enum, Flag
from math import isfinite
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from treespec_core._base.json_text import NAN
from treespec_core._codec.classes import (
    attributes_of,
    class_path,
    container_base,
    find_class,
    hides_state,
)
from treespec_core._codec.decoder import call_container, numpy_scalar
from treespec_core._codec.problem import ContextProblem
from treespec_core._model.keys import GetAttrKey, KeyEntry, MappingKey, SequenceKey, describe_place
from treespec_core._model.namedtuples import CAN_BE_SUBCLASSED
from treespec_core._model.nodes import MAX_DEPTH
from treespec_core._stored.tagged import KeyItself

_SCALARS = frozenset({type(None), bool, int, str})
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_namespace__", "__dlpack__")
_UNSTORABLE: dict[type, str] = {
    MethodType: "it is a bound method",
    FunctionType: "it is a function",
    BuiltinFunctionType: "it is a function",
    ModuleType: "it is a module",
}

# The way to a value, built only for an error: the way to its parent, a key's class and its entry.
_Trail: TypeAlias = "tuple[_Trail, Callable[[Any], KeyEntry], Any] | None"
# A value to encode, the container and the key for its result, and its own key's class and entry.
_Part: TypeAlias = tuple[Any, Any, Any, Callable[[Any], KeyEntry], Any]


class _Refusal(Exception):
    """Why one value cannot be stored."""


class Encoder:
    """Encodes values without recursion.

    Args:
        known: Classes that decoding will be handed, which therefore need no importable name.
        is_setting: Encode a value that has no leaves and must give one text in strict JSON:
            refuse arrays, sort sets, and tag infinity.
    """

    def __init__(
        self,
        known: Mapping[str, type] | None = None,
        is_setting: bool = False,
        collects_problems: bool = False,
    ) -> None:
        self.known = known or {}
        self.is_setting = is_setting
        self.collects_problems = collects_problems
        self.leaves: list[Any] = []
        self.problems: list[ContextProblem] = []
        self._paths: dict[type, str] = {}

    def encode(self, root: Any, name: str | None = None) -> Any:
        """The context of `root`. Paths in errors start with `name`."""
        result = [None]
        ancestors: dict[int, _Trail] = {}
        start: _Trail = None if name is None else (None, GetAttrKey, name)
        pending: list[tuple[Any, Any, Any, _Trail, int, bool]] = [
            (root, result, 0, start, 0, False)
        ]
        while pending:
            value, container, slot, trail, depth, in_key = pending.pop()
            while len(ancestors) > depth:
                ancestors.popitem()
            if id(value) in ancestors:
                where = _path_text(ancestors[id(value)]) or "the root"
                self._refuse(value, trail, f"it closes a cycle, back to {where}", ValueError)
                continue
            known_leaves = len(self.leaves)
            try:
                container[slot], parts = self._open(value)
            except _Refusal as refusal:
                self._refuse(value, trail, str(refusal), TypeError)
                continue
            if len(self.leaves) > known_leaves and (in_key or self.is_setting):
                self._refuse(value, trail, "an array cannot be a leaf here", TypeError)
            elif parts and depth >= MAX_DEPTH:
                self._refuse(value, trail, f"it is deeper than {MAX_DEPTH} levels", ValueError)
            elif parts:
                ancestors[id(value)] = trail
                for item, into, at, key, entry in reversed(parts):
                    if type(item) in _SCALARS:
                        into[at] = item
                    else:
                        is_key = in_key or key is KeyItself
                        pending.append((item, into, at, (trail, key, entry), depth + 1, is_key))
        return result[0]

    def _refuse(self, value: Any, trail: _Trail, reason: str, error: type[Exception]) -> None:
        problem = ContextProblem(_path_text(trail), type(value))
        problem.reason = reason
        if not self.collects_problems:
            raise error(str(problem)) from None
        self.problems.append(problem)

    def _open(self, value: Any) -> tuple[Any, list[_Part]]:
        """The JSON for `value`, and the parts that have yet to be written into it."""
        cls = type(value)
        if cls is list:
            return _sequence(value)
        if cls is dict:
            if "_t" not in value and all(type(key) is str for key in value):
                return _object(value, MappingKey)
            pairs, parts = _pairs(value)
            return {"_t": "items", "v": pairs}, parts
        if cls in _SCALARS:
            return value, []
        if cls is float:
            return self._float(value), []
        if (tag := self._torch(value)) is not NotImplemented or (tag := self._atom(value)):
            return tag, []
        if cls is slice:
            items, parts = _sequence([value.start, value.stop, value.step])
            return {"_t": "slice", "v": items}, parts
        if (base := container_base(cls)) is not None:
            return self._container(value, base)
        if cls in _UNSTORABLE or hides_state(cls):
            raise _Refusal(_UNSTORABLE.get(cls, "its state is not held in attributes"))
        state, parts = _object(_named_attributes(value), GetAttrKey)
        return {"_t": "obj", "p": self._path(cls), "s": state}, parts

    def _float(self, value: float) -> Any:
        if self.is_setting and not isfinite(value):
            return {"_t": "float", "s": repr(value)}
        # Contexts compare their items by identity first, so one shared NaN keeps them equal.
        return value if value == value else NAN

    def _leaf(self, tag: str, value: Any) -> dict[str, Any]:
        self.leaves.append(value)
        return {"_t": tag, "i": len(self.leaves) - 1}

    def _torch(self, value: Any) -> Any:
        torch: Any = sys.modules.get("torch")
        if not hasattr(torch, "SymInt"):
            return NotImplemented
        if isinstance(value, torch.Tensor):
            return self._leaf("tensor", value)
        if isinstance(value, torch.Size):
            if not all(type(size) is int for size in value):
                raise _Refusal("it has symbolic sizes; keep them in a tuple")
            return {"_t": "size", "v": list(value)}
        if isinstance(value, torch.device):
            return {"_t": "device", "s": str(value)}
        if isinstance(value, torch.dtype | torch.layout):
            return {"_t": type(value).__name__, "n": str(value).removeprefix("torch.")}
        for cls, scalar in (
            (torch.SymBool, "bool"),
            (torch.SymFloat, "float"),
            (torch.SymInt, "int"),
        ):
            if isinstance(value, cls):
                # A symbol with a known value is stored as that value, like a plain number.
                constant = getattr(value.node, f"maybe_as_{scalar}")()
                return self._leaf("sym", value) if constant is None else constant
        return NotImplemented

    def _atom(self, value: Any) -> dict[str, Any] | None:
        """The tag for a value that has no parts; `None` for any other."""
        cls = type(value)
        numpy: Any = sys.modules.get("numpy")
        if isinstance(value, type):
            return {"_t": "type", "p": self._path(value)}
        if isinstance(value, Enum):
            return {"_t": "enum", "p": self._path(cls), "n": _member_name(value)}
        if cls is complex:
            return {"_t": "complex", "s": repr(value).strip("()")}
        if cls is bytes or cls is bytearray:
            return {"_t": cls.__name__, "s": value.hex()}
        if cls is range:
            return {"_t": "range", "v": [value.start, value.stop, value.step]}
        if isinstance(value, getattr(numpy, "generic", ())):
            return _numpy_scalar(value, numpy)
        if isinstance(value, getattr(numpy, "dtype", ())):
            return {"_t": "numpy_dtype", "n": _dtype_name(value, numpy)}
        is_array = any(hasattr(cls, protocol) for protocol in _ARRAY_PROTOCOLS)
        if is_array and hasattr(value, "shape") and hasattr(value, "dtype"):
            return self._leaf("tensor", value)
        return None

    def _container(self, value: Any, base: Any) -> tuple[Any, list[_Part]]:
        cls = type(value)
        tag: dict[str, Any] = {"_t": "seq", "p": self._path(cls)}
        extra: list[Any] = []
        content: Any
        if issubclass(base, dict):
            content = dict(base.items(value))
            is_plain = all(type(key) is str for key in content)
            tag["_t"] = "map" if is_plain else "pairs"
            tag["v"], parts = _object(content, MappingKey) if is_plain else _pairs(content)
            if base is defaultdict:
                extra = [value.default_factory]
                parts.append((value.default_factory, tag, "f", GetAttrKey, "default_factory"))
                tag["f"] = None
        else:
            content = list(base.__iter__(value))
            if self.is_setting and base in (set, frozenset):
                content.sort(key=repr)
            tag["v"], parts = _sequence(content)
            if base is deque and value.maxlen is not None:
                extra = [value.maxlen]
                tag["m"] = value.maxlen
        if cls is not base and not _calling_restores(value, content, extra):
            if base is tuple and not cls.__flags__ & CAN_BE_SUBCLASSED:
                raise _Refusal("its class cannot make instances")
            tag["s"], more = _object(_named_attributes(value), GetAttrKey)
            parts += more
        return tag, parts

    def _path(self, cls: type) -> str:
        if cls not in self._paths:
            path = class_path(cls)
            try:
                is_found = find_class(path, self.known) is cls
            except ValueError:
                is_found = False
            if not is_found:
                raise _Refusal(f"{path} does not name its class; define it at the top of a module")
            self._paths[cls] = path
        return self._paths[cls]


def _calling_restores(value: Any, content: Any, extra: list[Any]) -> bool:
    """Whether calling the class of a container with its items gives all of it back."""
    try:
        copy = call_container(type(value), content.copy(), extra)
        return (
            type(copy) is type(value)
            and _holds(copy, content)
            and _same_items(attributes_of(copy), attributes_of(value))
        )
    except Exception:  # The class may want any arguments, and complain in any way.
        return False


def _holds(container: Any, content: Any) -> bool:
    base = container_base(type(container))
    if issubclass(base, dict):
        return _same_items(dict(base.items(container)), content)
    items = list(base.__iter__(container))
    return set(items) == set(content) if base in (set, frozenset) else _same_items(items, content)


def _same_items(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        if first.keys() != second.keys():
            return False
        first, second = list(first.values()), [second[key] for key in first]
    return len(first) == len(second) and all(
        a is b or (type(a) is type(b) and type(a) in (*_SCALARS, float) and a == b)
        for a, b in zip(first, second, strict=True)
    )


def _named_attributes(value: Any) -> dict[str, Any]:
    state = attributes_of(value)
    if not all(type(name) is str for name in state):
        raise _Refusal("the name of one of its attributes is not a string")
    return state


def _sequence(items: list[Any]) -> tuple[list[Any], list[_Part]]:
    written = [None] * len(items)
    return written, [(item, written, n, SequenceKey, n) for n, item in enumerate(items)]


def _object(items: dict[str, Any], key: Callable[[Any], KeyEntry]) -> tuple[Any, list[_Part]]:
    written = dict.fromkeys(items)
    return written, [(item, written, name, key, name) for name, item in items.items()]


def _pairs(items: dict[Any, Any]) -> tuple[list[Any], list[_Part]]:
    written = [[None, None] for _ in items]
    parts: list[_Part] = []
    for n, (key, item) in enumerate(items.items()):
        parts += [(key, written[n], 0, KeyItself, n), (item, written[n], 1, MappingKey, key)]
    return written, parts


def _member_name(member: Enum) -> str:
    cls = type(member)
    if cls.__members__.get(member._name_) is member:
        return member._name_
    if isinstance(member, Flag):
        flags = list(member)
        if sum(flag.value for flag in flags) == member.value:
            return "|".join(str(flag.name) for flag in flags)
    raise _Refusal("it is not a named member of its enum")


def _dtype_name(dtype: Any, numpy: Any) -> str:
    if dtype.kind == "V" or numpy.dtype(str(dtype)) != dtype:
        raise _Refusal(f"NumPy has no plain name for the dtype {dtype}")
    return str(dtype)


def _numpy_scalar(value: Any, numpy: Any) -> dict[str, Any]:
    name, kind = _dtype_name(value.dtype, numpy), value.dtype.kind
    if kind == "S":
        text = bytes(value).hex()
    elif kind in "mM":
        text = str(int(value.astype("int64")))
    else:
        text = str(value).strip("()") if kind == "c" else str(value)
    restored = numpy_scalar(name, text)
    if restored != value and (restored == restored or value == value):
        raise _Refusal(f"it would come back as {restored!r}")
    return {"_t": "numpy", "n": name, "s": text}


def _path_text(trail: _Trail) -> str:
    keys = []
    while trail is not None:
        trail, key, entry = trail
        keys.append(key(entry))
    return describe_place(reversed(keys)).removeprefix(".") if keys else ""
