"""The JSON of a `torch.export` program, in a `.pt2` archive or unpacked."""

import re
from typing import Any

from treespec_lsp.contract.leaves import UNKNOWN, Constant, Leaf, Number, Tensor
from treespec_lsp.contract.model import SIGNATURE_KEYS, Constraints, Range, Role, signature_name
from treespec_lsp.contract.sizes.expressions import Expression, Unreadable
from treespec_lsp.contract.sizes.parsing import parse
from treespec_lsp.sources.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.sources.common.records import Facts, LeafList, Names
from treespec_lsp.text.json_reader import Value

# In an archive, `models` stands right under the top folder. A program's name may hold slashes.
MEMBER = re.compile(
    r"^(?:[^/]+/)?(?:models/(?P<program>(?:[^/]+/)*[^/.][^/]*)|serialized_exported_program)\.json$"
)
_UNPACKED = re.compile(r"(?:^|/)models/(?P<program>[^/.][^/]*)\.json$")

_DTYPES = {
    1: "uint8", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "float16", 7: "float32",
    8: "float64", 9: "complex32", 10: "complex64", 11: "complex128", 12: "bool", 13: "bfloat16",
    28: "uint16", 29: "float8_e4m3fn", 30: "float8_e5m2", 31: "float8_e4m3fnuz",
    32: "float8_e5m2fnuz", 33: "float8_e8m0fnu", 34: "uint32", 35: "uint64",
}  # fmt: skip
_USER_ENTRIES = {"input": ("user_input", "constant_input"), "output": ("user_output",)}
_NO_BOUND = (1 << 63) - 2


def recognises(container: JsonContainer) -> bool:
    return pick(container.root.data, dict, "graph_module") is not None


def read(container: JsonContainer) -> None:
    module = container.root.get("graph_module")
    calls = module.get("module_call_graph") if module else None
    if module is None or calls is None:
        return
    member = (MEMBER if container.is_member else _UNPACKED).search(
        container.name.replace("\\", "/")
    )
    program = (member and member["program"]) or "model"
    fields = _namedtuple_fields(module)
    constraints = _constraints(container.root.data)
    for call in calls.items:
        if not pick(call.data, dict, "signature") or not (signature := call.get("signature")):
            continue
        submodule = pick(call.data, str, "fqn")
        owner = f"{program}.{submodule}" if submodule else program
        for role, key in SIGNATURE_KEYS.items():
            container.require(signature, key)
            facts = Facts(
                _leaf_list(module, signature if submodule else None, role),
                # Guards speak of the arguments of the program itself.
                constraints._replace(guards=None) if submodule else constraints,
                is_call=role == "input",
                arg_names=names_in(signature.get("forward_arg_names")) if role == "input" else None,
                namedtuple_fields=fields,
            )
            container.add(
                container.spec(signature.get(key), signature_name(role, owner), role), facts
            )


def _namedtuple_fields(module: Value) -> dict[str, Names]:
    table = module.get("treespec_namedtuple_fields")
    found = {str(i.key): names_in(i.get("field_names")) for i in (table.items if table else ())}
    return {name: names for name, names in found.items() if names}


def _leaf_list(module: Value, submodule: Value | None, role: Role) -> LeafList | None:
    listing = submodule.get(f"{role}s") if submodule else module.get("signature", f"{role}_specs")
    if listing is None or not isinstance(listing.data, list):
        return None
    arguments = listing.data
    if submodule is None:
        # Old archives list every variant of a union, the unused ones as null.
        variants = (pick(item, dict, kind) for item in listing.data for kind in _USER_ENTRIES[role])
        arguments = [each.get("arg") or each.get("value") for each in variants if each is not None]
    graph = pick(module.data, dict, "graph") or {}
    leaves = [_leaf(argument, graph) for argument in arguments]
    return LeafList("submodule" if submodule else "graph", leaves, listing.key_span or listing.span)


def _leaf(argument: Any, graph: dict[str, Any]) -> Leaf:
    variants = argument.items() if isinstance(argument, dict) else ()
    match next(((key, value) for key, value in variants if value is not None), None):
        case "as_tensor", {"name": str(name)}:
            tensor = pick(graph, dict, "tensor_values", name)
            sizes = pick(tensor, list, "sizes")
            dtype = _DTYPES.get(pick(tensor, int, "dtype") or 0)
            return Tensor(dtype, None if sizes is None else tuple(map(_size, sizes)))
        case "as_sym_int", {"as_name": str(name)}:
            value = pick(graph, dict, "sym_int_values", name)
            return Number("int", None if value is None else _size(value))
        case "as_sym_float", {"as_name": str()}:
            return Number("float")
        case "as_sym_bool", {"as_name": str()}:
            return Number("bool")
        case "as_sym_int" | "as_sym_float" | "as_sym_bool", dict() as fixed:
            return _leaf({key: it for key, it in fixed.items() if not isinstance(it, dict)}, graph)
        case "as_none", _:
            return Constant(None)
        case "as_float", "Infinity" | "-Infinity" | "NaN" as text:
            return Constant(float(text))
        case "as_int" | "as_float" | "as_string" | "as_bool", int() | float() | str() as constant:
            return Constant(constant)
    return UNKNOWN


def _size(size: Any) -> Expression:
    if (text := pick(size, str, "as_expr", "expr_str")) is not None:
        return parse(text)
    number = pick(size, int, "as_int")
    return Unreadable("unknown") if number is None else number


def _constraints(program: Any) -> Constraints:
    def bound(limits: Any, key: str) -> int | None:
        number = pick(limits, int, key)
        return None if number is None or abs(number) >= _NO_BOUND else number

    ranges = {
        parse(text): Range(bound(limits, "min_val"), bound(limits, "max_val"))
        for text, limits in (pick(program, dict, "range_constraints") or {}).items()
    }
    guards = pick(program, list, "guards_code")
    return Constraints(ranges, None if guards is None else [parse(str(each)) for each in guards])
