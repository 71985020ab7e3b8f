"""What the calls of torch and of the standard library that matter here give."""

import ast
from dataclasses import replace

from treespec_lsp.model_calls.comments import ModelComment
from treespec_lsp.model_calls.text_values import path_attribute, path_function, path_method, text_of
from treespec_lsp.model_calls.values import (
    Access,
    CallArguments,
    Entries,
    Exported,
    FileContent,
    FilePath,
    Form,
    Imported,
    InstanceValue,
    Items,
    Loaded,
    Output,
    Part,
    ScalarValue,
    TensorValue,
    Value,
)
from treespec_lsp.pysource.scopes import last_name

EXPORTS = ("torch.export.export", "torch.export.export_for_training", "torch.export.draft_export")
SAVES = ("torch.export.save",)
LOADS: dict[str, Form] = {
    "torch.export.load": "program",
    "torch._inductor.aoti_load_package": "compiled",
    "torch._inductor.package.load_package": "compiled",
    "torch._inductor.package.package.load_package": "compiled",
    "torch.export.pt2_archive._package.load_pt2": "archive",
}
# The functions that write a model, each with the position and the name of its path.
WRITERS: dict[str, tuple[int | None, str]] = {
    "torch.export.save": (1, "f"),
    "torch._inductor.aoti_compile_and_package": (None, "package_path"),
    "torch._inductor.package.package_aoti": (0, "archive_file"),
    "torch._inductor.package.package.package_aoti": (0, "archive_file"),
    "torch.export.pt2_archive._package.package_pt2": (0, "f"),
}
CASTS = ("to", "half", "float", "double", "bfloat16", "type")
MODULE_METHODS = ("eval", "train", "cpu", "cuda", "requires_grad_", *CASTS)

_CONVERSIONS = (*MODULE_METHODS, "run_decompositions", "module")
_MOVE = "torch.export.passes.move_to_device_pass"
_MEMBER_FORMS: dict[tuple[Form, object], Form] = {
    ("archive", "exported_programs"): "programs",
    ("archive", "aoti_runners"): "runners",
    ("module", "forward"): "forward",
    ("unknown", "forward"): "forward",
}
_ITEM_FORMS: dict[Form, Form] = {"programs": "program", "runners": "compiled"}

_FROM_SIZES = ("torch.ones", "torch.zeros", "torch.empty", "torch.rand", "torch.randn")
_DTYPES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64"}
_DTYPES |= {"int": "int32", "short": "int16", "cfloat": "complex64", "cdouble": "complex128"}
_DTYPES |= {name: name for name in (*_DTYPES.values(), "bfloat16", "bool", "int8", "uint8")}
_SCALAR_DTYPES = {float: "float32", int: "int64", bool: "bool"}


def call_function(name: str, arguments: CallArguments) -> Value:
    if name in EXPORTS:
        inputs = arguments.get(1, "args"), arguments.get(2, "kwargs")
        # Export takes the arguments out of a namedtuple that stands for all of them.
        plain = [part for part in inputs if part and isinstance(part.value, Items | Entries)]
        return Exported(arguments.get(0, "mod", "f"), plain)
    if name == _MOVE:
        program = arguments.get(0, "ep")
        return program.value if program and isinstance(program.value, Loaded | Exported) else None
    if name.startswith("torch."):
        return _tensor(name, arguments)
    if name in ("builtins.dict", "collections.OrderedDict"):
        return _mapping(name.rpartition(".")[2], arguments)
    if name in ("builtins.tuple", "builtins.list"):
        match arguments.positional:
            case [Part(_, Items(_, parts))]:
                return Items(name.rpartition(".")[2], parts)
        return None
    if name.startswith(("builtins.", "io.", "os.", "pathlib.")):
        return path_function(name, arguments)
    return InstanceValue(Imported(name), arguments)


def load(
    name: str, call: ast.Call, arguments: CallArguments, comment: ModelComment | None
) -> Loaded:
    """What one of `LOADS` gives. A comment may also stand where its path is assigned."""
    path = arguments.get(0, "f", "path")
    if comment is None and path and isinstance(path.value, Loaded):
        comment = path.value.comment
    program: str | None = "model"
    if name.endswith(".load_package") and (given := arguments.get(1, "model_name")):
        program = text_of(given.value)
    elif name.endswith(".load_package") and None in arguments:
        program = None
    return Loaded(LOADS[name], call, path.node if path else None, comment, program)


def call_method(owner: Value, name: str, arguments: CallArguments) -> Value:
    match owner:
        case Loaded("program" | "unknown") if name == "module":
            return replace(owner, form="module", may_be_patched=False)
        case Loaded("program" | "unknown") | Exported() if name == "run_decompositions":
            return owner
        case Loaded("module" | "unknown") if name in MODULE_METHODS:
            return replace(owner, is_cast=owner.is_cast or name in CASTS)
        case InstanceValue() if name in MODULE_METHODS:
            return replace(owner, is_converted=True)
        case TensorValue() if name in ("cpu", "cuda", "contiguous", "clone", "detach"):
            return owner
        case TensorValue() if name in _DTYPES or name == "to":
            match arguments:
                case [Part(_, ScalarValue(str()))], Entries(_, options) if not options:
                    return owner  # It only names a device.
            given = arguments.get(0, "dtype")
            return TensorValue(_DTYPES.get(name) or _dtype(given), owner.sizes)
        case FilePath(path):
            return path_method(path, name, arguments)
        case FileContent() if name == "read" and arguments.positional == []:
            return owner
    return None


def member_of(owner: Value, step: Access) -> Value:
    """An item or an attribute of a value that is no module and no object of the workspace."""
    match owner, step:
        case Output(), _:
            return replace(owner, steps=(*owner.steps, step))
        case Loaded(form), Access("attribute", name) if (form, name) in _MEMBER_FORMS:
            return replace(owner, form=_MEMBER_FORMS[form, name])
        case Loaded(form), Access("item", str(name)) if form in _ITEM_FORMS:
            return replace(owner, form=_ITEM_FORMS[form], name=name)
        case Entries(_, parts), Access("item", key) if key in parts:
            return parts[key].value
        case Items(_, items), Access("item", int(index)) if 0 <= index < len(items):
            return items[index].value
        case FilePath(path), Access("attribute", name):
            return path_attribute(path, name)
    return None


def keeps_model(target: ast.AST, given: ast.AST) -> bool:
    """Whether `target = given` sets it to a conversion of itself, as `m = m.module()` does."""
    match given:
        case ast.Call(ast.Attribute(inner, method)) if method in _CONVERSIONS:
            pass
        case ast.Call(args=[inner, *_]) if last_name(given) == "move_to_device_pass":
            pass
        case _:
            return False
    return ast.unparse(inner) == ast.unparse(target) or keeps_model(target, inner)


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
        if positional and (len(positional) > 1 or isinstance(positional[0].value, ScalarValue)):
            sizes = list(positional)
    elif name == "torch.randint":
        last = positional[-1] if positional else None
        dtype, sizes = "int64", _sizes((keywords and keywords.parts.get("size")) or last)
    elif name == "torch.full":
        fill = arguments.get(1, "fill_value")
        kind = type(fill.value.value) if fill and isinstance(fill.value, ScalarValue) else object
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
        sizes.append(Part(data.node, ScalarValue(len(first.parts))))
        rows = (row.parts if isinstance(row, Items) else [Part(data.node, None)] for row in level)
        level = [part.value for row in rows for part in row]
    kinds = {type(item.value) if isinstance(item, ScalarValue) else object for item in level}
    if not kinds <= _SCALAR_DTYPES.keys():
        return None, None
    return next(name for kind, name in _SCALAR_DTYPES.items() if kind in kinds), sizes


def _dtype(part: Part | None) -> str | None:
    name = part.value.dotted if part and isinstance(part.value, Imported) else ""
    return _DTYPES.get(name.removeprefix("torch.")) if name.startswith("torch.") else None
