"""Writes an object that transformers stores attribute by attribute, such as a `DynamicCache`."""

from collections.abc import Callable, Sequence
from typing import Any

from treespec_core._internal import Doc
from treespec_lsp.example.code import Preamble, attribute, call, dict_of, list_of, literal, tuple_of

_RESTORE = '''\
def restore(class_name, /, **attributes):
    """An object with just these attributes. Its constructor takes other arguments."""
    cls = pkgutil.resolve_name(class_name)
    instance = cls.__new__(cls)
    vars(instance).update(attributes)
    return instance'''


class _OtherTagError(Exception):
    """The context holds something that only its own library can rebuild."""


def object_code(context: Any, children: Sequence[Doc], preamble: Preamble) -> Doc | None:
    """Code for a valid tagged context with its `children`; `None` if we cannot write it."""
    needs_resolving = False

    def code(value: Any) -> Doc:
        nonlocal needs_resolving
        match value:
            case {"_t": "tensor" | "sym", "i": number}:
                child: Doc = children[number]
                return child
            case {"_t": "obj", "p": name, "s": attributes}:
                needs_resolving = True
                values = [(key, code(each)) for key, each in attributes.items()]
                return call("restore", [literal(name)], values)
            case {"_t": "type", "p": name}:
                needs_resolving = True
                return f"pkgutil.resolve_name({literal(name)})"
        return _plain_value(value, code)

    try:
        written = code(context)
    except _OtherTagError:
        return None
    if needs_resolving:
        preamble.import_module("pkgutil")
        preamble.helpers[_RESTORE] = None
    return written


def _plain_value(value: Any, code: Callable[[Any], Doc]) -> Doc:
    """A value of torch or of Python itself. `code` writes what is inside it."""
    match value:
        case {"_t": "device", "s": name}:
            return f"torch.device({literal(name)})"
        case {"_t": "dtype" | "layout", "n": name}:
            return attribute("torch", name)
        case {"_t": "size", "v": sizes}:
            return call("torch.Size", [list_of(list(map(literal, sizes)))])
        case {"_t": "seq", "p": "builtins:tuple", "v": items}:
            return tuple_of(map(code, items))
        case {"_t": _}:
            raise _OtherTagError
        case dict():
            return dict_of((key, code(each)) for key, each in value.items())
        case list():
            return list_of(list(map(code, value)))
    return literal(value)
