"""The JSON of a `torch.export` program, in a `.pt2` archive or unpacked."""

from typing import Any

from treespec_lsp.contract.model import Role
from treespec_lsp.contract.program import SIGNATURE_KEYS, ProgramFacts, program_name, spec_name
from treespec_lsp.formats.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.formats.common.records import FoundProgram, LeafList, Names, SpecFacts
from treespec_lsp.formats.pytorch.graph_values import constraints_of, leaf_of
from treespec_lsp.formats.pytorch.mutations import mutated_inputs
from treespec_lsp.text.json_reader import Value
from treespec_lsp.text.patterns import lazy_pattern

# In an archive, `models` stands right under the top folder. A program's name may hold slashes.
MEMBER = lazy_pattern(
    r"^(?:[^/]+/)?(?:models/(?P<program>(?:[^/]+/)*[^/.][^/]*)|serialized_exported_program)\.json$"
)
_UNPACKED = lazy_pattern(r"(?:^|/)models/(?P<program>[^/.][^/]*)\.json$")

_USER_ENTRIES = {
    "input": ("user_input", "constant_input"),
    "output": ("user_output", "loss_output"),
}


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
    constraints = constraints_of(container.root.data)._replace(leaf_names=_leaf_names(module))
    for call in calls.items:
        if not pick(call.data, dict, "signature") or not (signature := call.get("signature")):
            continue
        submodule = pick(call.data, str, "fqn")
        name = f"{program}.{submodule}" if submodule else program_name(program)
        specs = {}
        for role, key in SIGNATURE_KEYS.items():
            container.require(signature, key)
            facts = SpecFacts(
                _leaf_list(module, signature if submodule else None, role),
                # Guards speak of the arguments of the program itself.
                constraints._replace(guards=None) if submodule else constraints,
                is_call=role == "input",
                arg_names=names_in(signature.get("forward_arg_names")) if role == "input" else None,
                namedtuple_fields=fields,
            )
            specs[role] = container.spec(signature.get(key), spec_name(name, role), role, facts)
        container.add(
            FoundProgram(
                name,
                specs["input"],
                specs["output"],
                ProgramFacts("torch-export", is_submodule=bool(submodule)),
                # The submodules' calls are all inside the graph of the first program.
                graph=None if container.programs else container.root,
            )
        )


def _namedtuple_fields(module: Value) -> dict[str, Names]:
    table = module.get("treespec_namedtuple_fields")
    found = {str(i.key): names_in(i.get("field_names")) for i in (table.items if table else ())}
    return {name: names for name, names in found.items() if names}


def _user_entries(listing: list[Any], role: Role) -> list[dict[str, Any]]:
    # Old archives list every variant of a union, the unused ones as null.
    variants = (pick(item, dict, kind) for item in listing for kind in _USER_ENTRIES[role])
    return [each for each in variants if each is not None]


def _argument(entry: dict[str, Any]) -> Any:
    """A loss can only be a tensor, so its entry does not say that it is one."""
    argument = entry.get("arg") or entry.get("value")
    return {"as_tensor": argument} if pick(argument, str, "name") else argument


def _leaf_names(module: Value) -> list[str | None]:
    listing = pick(module.data, list, "signature", "input_specs") or []
    return [
        pick(each, str, "arg", "as_tensor", "name")
        or pick(each, str, "arg", "as_sym_int", "as_name")
        or pick(each, str, "name")
        for each in _user_entries(listing, "input")
    ]


def _leaf_list(module: Value, submodule: Value | None, role: Role) -> LeafList | None:
    listing = submodule.get(f"{role}s") if submodule else module.get("signature", f"{role}_specs")
    if listing is None or not isinstance(listing.data, list):
        return None
    arguments = listing.data
    if submodule is None:
        arguments = list(map(_argument, _user_entries(arguments, role)))
    graph = pick(module.data, dict, "graph") or {}
    mutated = mutated_inputs(module.data) if role == "input" else ()
    leaves = [leaf_of(argument, graph, mutated) for argument in arguments]
    return LeafList("submodule" if submodule else "graph", leaves, listing.key_span or listing.span)
