"""What the calls of torch and of the standard library that matter here give."""

import os
from dataclasses import replace

from treespec_lsp.model_calls.values import (
    CallArguments,
    Entries,
    Exported,
    FilePath,
    Imported,
    InstanceValue,
    Items,
    Loaded,
    Part,
    Scalar,
    TensorValue,
    Value,
)

EXPORTS = ("torch.export.export", "torch.export.export_for_training")
SAVES = ("torch.export.save",)
LOADS = ("torch.export.load", "torch._inductor.aoti_load_package")
CASTS = ("to", "half", "float", "double", "bfloat16", "type")

_MODULE_METHODS = ("eval", "train", "cpu", "cuda", "requires_grad_", *CASTS)
# They give a model or a program that is called just like the one that they belong to.
CONVERSIONS = (*_MODULE_METHODS, "run_decompositions")

_FROM_SIZES = ("torch.ones", "torch.zeros", "torch.empty", "torch.rand", "torch.randn")
_DTYPES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64"}
_DTYPES |= {"int": "int32", "short": "int16", "cfloat": "complex64", "cdouble": "complex128"}
_DTYPES |= {name: name for name in (*_DTYPES.values(), "bfloat16", "bool", "int8", "uint8")}
_SCALAR_DTYPES = {float: "float32", int: "int64", bool: "bool"}


def call_function(name: str, arguments: CallArguments) -> Value:
    positional, keywords = arguments
    if name in EXPORTS:
        inputs = arguments.get(1, "args"), arguments.get(2, "kwargs")
        # Export takes the arguments out of a namedtuple that stands for all of them.
        plain = [it for it in inputs if it and isinstance(it.value, Items | Entries)]
        return Exported(arguments.get(0, "mod", "f"), plain)
    if name in LOADS:
        is_compiled = name == LOADS[1]
        is_main = not (is_compiled and arguments.get(1, "model_name"))
        return Loaded(arguments.get(0, "f", "path") if is_main else None, is_compiled, is_compiled)
    if name.startswith("torch."):
        return _tensor(name, arguments)
    if name in ("builtins.dict", "collections.OrderedDict"):
        return _mapping(name.rpartition(".")[2], arguments)
    if name in ("builtins.tuple", "builtins.list"):
        match positional:
            case [Part(_, Items(_, parts))]:
                return Items(name.rpartition(".")[2], parts)
        return None
    if name.startswith(("builtins.", "os.", "pathlib.")):
        texts = _texts(arguments)
        return _path(name, texts) if texts and keywords and not keywords.parts else None
    return InstanceValue(Imported(name), arguments)


def call_method(owner: Value, name: str, arguments: CallArguments) -> Value:
    match owner:
        case Loaded(is_module=False) if name == "module":
            return replace(owner, is_module=True)
        case Loaded(is_module=False) | Exported() if name == "run_decompositions":
            return owner
        case Loaded(is_module=True) if name in _MODULE_METHODS:
            return replace(owner, is_cast=owner.is_cast or name in CASTS)
        case InstanceValue() if name in _MODULE_METHODS:
            return replace(owner, is_converted=True)
        case TensorValue() if name in ("cpu", "cuda", "contiguous", "clone", "detach"):
            return owner
        case TensorValue() if name in _DTYPES or name == "to":
            match arguments:
                case [Part(_, Scalar(str()))], Entries(_, options) if not options:
                    return owner  # It only names a device.
            given = arguments.get(0, "dtype")
            return TensorValue(_DTYPES.get(name) or _dtype(given), owner.sizes)
        case FilePath(path) if name in ("resolve", "absolute", "expanduser"):
            return FilePath(os.path.expanduser(path))
        case FilePath(path) if name == "as_posix":
            return Scalar(path)
        case FilePath(path) if texts := _texts(arguments):
            if name == "joinpath":
                return FilePath(os.path.join(path, *texts))
            if name == "with_name":
                return FilePath(os.path.join(os.path.dirname(path), texts[0]))
            if name == "with_suffix":
                return FilePath(os.path.splitext(path)[0] + texts[0])
    return None


def text_of(value: Value) -> str | None:
    """A string or a path."""
    text = value.value if isinstance(value, Scalar | FilePath) else None
    return text if isinstance(text, str) else None


def parent_of(path: str) -> str | None:
    """A relative path's last parent depends on whether it was resolved."""
    return os.path.dirname(os.path.normpath(path)) or None


def _texts(arguments: CallArguments) -> list[str]:
    """The positional arguments, if all of them are strings or paths."""
    texts = [text_of(part.value) for part in arguments.positional or ()]
    return [] if None in texts else list(map(str, texts))


def _path(name: str, texts: list[str]) -> Value:
    match name:
        case "pathlib.Path" | "pathlib.PurePath":
            return FilePath(os.path.join(*texts))
        case "os.path.join":
            return Scalar(os.path.join(*texts))
        case "os.path.dirname" if folder := os.path.dirname(texts[0]):
            return Scalar(folder)
        case "os.path.abspath" | "os.path.realpath" | "os.path.normpath":
            return Scalar(os.path.normpath(texts[0]))
        case "builtins.str" | "os.fspath":
            return Scalar(texts[0])
    return None


def _mapping(kind: str, arguments: CallArguments) -> Value:
    match arguments:
        case CallArguments([], Entries(_, parts, key_nodes)):
            return Entries(kind, parts, key_nodes)
        case CallArguments([Part(_, Entries() as first)], Entries(_, parts, key_nodes)):
            return Entries(kind, {**first.parts, **parts}, {**first.key_nodes, **key_nodes})
    return None


def _tensor(name: str, arguments: CallArguments) -> Value:
    positional, keywords = arguments
    dtype: str | None = "float32"
    if name in _FROM_SIZES:
        first = arguments.get(0, "size")
        sizes = _sizes(first)
        # One unknown argument may be a size or a whole shape.
        if positional and (len(positional) > 1 or isinstance(positional[0].value, Scalar)):
            sizes = list(positional)
    elif name == "torch.randint":
        last = positional[-1] if positional else None
        dtype, sizes = "int64", _sizes((keywords and keywords.parts.get("size")) or last)
    elif name == "torch.full":
        fill = arguments.get(1, "fill_value")
        kind = type(fill.value.value) if fill and isinstance(fill.value, Scalar) else object
        dtype, sizes = _SCALAR_DTYPES.get(kind), _sizes(arguments.get(0, "size"))
    elif name == "torch.tensor":
        dtype, sizes = _from_data(arguments.get(0, "data"))
    else:
        return None
    if keywords is None or "out" in keywords.parts:
        return TensorValue()
    return TensorValue(
        _dtype(keywords.parts["dtype"]) if "dtype" in keywords.parts else dtype, sizes
    )


def _sizes(shape: Part | None) -> list[Part] | None:
    return list(shape.value.parts) if shape and isinstance(shape.value, Items) else None


def _from_data(data: Part | None) -> tuple[str | None, list[Part] | None]:
    level, sizes = [data.value] if data else [None], list[Part]()
    while data and isinstance(first := level[0], Items) and first.parts and len(level) < 10_000:
        sizes.append(Part(data.node, Scalar(len(first.parts))))
        rows = (it.parts if isinstance(it, Items) else [Part(data.node, None)] for it in level)
        level = [part.value for row in rows for part in row]
    kinds = {type(it.value) if isinstance(it, Scalar) else object for it in level}
    if not kinds <= _SCALAR_DTYPES.keys():
        return None, None
    return next(name for kind, name in _SCALAR_DTYPES.items() if kind in kinds), sizes


def _dtype(part: Part | None) -> str | None:
    name = part.value.dotted if part and isinstance(part.value, Imported) else ""
    return _DTYPES.get(name.removeprefix("torch.")) if name.startswith("torch.") else None
