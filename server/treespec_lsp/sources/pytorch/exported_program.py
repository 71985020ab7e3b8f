"""The JSON of a `torch.export` program, in a `.pt2` archive or unpacked."""

import re
from typing import Any

from treespec_lsp.sources.common.json_container import JsonContainer, names_in, pick, shape_of
from treespec_lsp.sources.common.records import (
    SIGNATURE_KEYS,
    Names,
    Role,
    Slot,
    Slots,
    signature_name,
)
from treespec_lsp.text.json_reader import Value

MEMBER = re.compile(r"(?:^|/)(?:models/(?P<program>[^/.][^/]*)|serialized_exported_program)\.json$")

_DTYPES = {
    1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32",
    8: "float64", 9: "complex32", 10: "complex64", 11: "complex128", 12: "bool", 13: "bfloat16",
    28: "uint16", 29: "float8_e4m3fn", 30: "float8_e5m2", 31: "float8_e4m3fnuz",
    32: "float8_e5m2fnuz", 33: "float8_e8m0fnu", 34: "uint32", 35: "uint64",
}  # fmt: skip
_USER_SLOTS = {"input": ("user_input", "constant_input"), "output": ("user_output",)}
_SYMBOL = re.compile(r"Symbol\('(\w+)'[^()]*\)")


def recognises(container: JsonContainer) -> bool:
    return pick(container.root.data, dict, "graph_module") is not None


def read(container: JsonContainer) -> None:
    module = container.root.get("graph_module")
    calls = module.get("module_call_graph") if module else None
    if module is None or calls is None:
        return
    member = MEMBER.search(container.name.replace("\\", "/"))
    program = (member and member["program"]) or "model"
    fields = _namedtuple_fields(module)
    for call in calls.items:
        if not pick(call.data, dict, "signature") or not (signature := call.get("signature")):
            continue
        submodule = pick(call.data, str, "fqn")
        owner = f"{program}.{submodule}" if submodule else program
        for role, key in SIGNATURE_KEYS.items():
            container.require(signature, key)
            container.add(
                container.spec(signature.get(key), signature_name(role, owner), role),
                slots=_slots(module, signature if submodule else None, role),
                is_call=role == "input",
                arg_names=names_in(signature.get("forward_arg_names")) if role == "input" else None,
                namedtuple_fields=fields,
            )


def _namedtuple_fields(module: Value) -> dict[str, Names]:
    table = module.get("treespec_namedtuple_fields")
    found = {str(i.key): names_in(i.get("field_names")) for i in (table.items if table else ())}
    return {name: names for name, names in found.items() if names}


def _slots(module: Value, submodule: Value | None, role: Role) -> Slots | None:
    listing = submodule.get(f"{role}s") if submodule else module.get("signature", f"{role}_specs")
    if listing is None or not isinstance(listing.data, list):
        return None
    arguments = listing.data
    if submodule is None:
        # Old archives list every variant of a union, the unused ones as null.
        variants = (pick(item, dict, kind) for item in listing.data for kind in _USER_SLOTS[role])
        arguments = [each.get("arg") or each.get("value") for each in variants if each is not None]
    tensors = pick(module.data, dict, "graph", "tensor_values") or {}
    return Slots(
        [_slot(argument, tensors) for argument in arguments],
        listing.key_span or listing.span,
        "the submodule" if submodule else "the graph",
        role if submodule else f"user {role}",
        "the program loads, and then fails when it is called",
    )


def _slot(argument: Any, tensors: dict[str, Any]) -> Slot:
    variants = argument.items() if isinstance(argument, dict) else ()
    kind, value = next(((key, value) for key, value in variants if value is not None), ("", None))
    if kind == "as_tensor":
        tensor = tensors.get(pick(value, str, "name") or "")
        sizes = pick(tensor, list, "sizes")
        dtype = _DTYPES.get(pick(tensor, int, "dtype") or 0)
        return Slot(dtype, shape_of(sizes and [_size(size) for size in sizes]))
    if kind.startswith("as_sym_"):
        return Slot(kind.removeprefix("as_sym_"))
    if kind == "as_none":
        return Slot(constant="None")
    return Slot(constant=repr(value)[:60]) if isinstance(value, int | float | str) else Slot()


def _size(size: Any) -> int | str | None:
    """A number, a symbol such as `s0`, or `None` for a longer expression."""
    if (expression := pick(size, str, "as_expr", "expr_str")) is None:
        return pick(size, int, "as_int")
    symbol = _SYMBOL.fullmatch(expression)
    return symbol[1] if symbol else expression if expression.isidentifier() else None
