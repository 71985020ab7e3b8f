"""The `export.json` that transformers writes beside an exported model."""

from treespec_lsp.contract.program import ProgramFacts, program_name, spec_name
from treespec_lsp.formats.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.formats.common.records import FoundProgram, SpecFacts


def recognises(container: JsonContainer) -> bool:
    components = pick(container.root.data, dict, "components") or {}
    return any("in_spec" in (pick(each, dict, "metadata") or ()) for each in components.values())


def read(container: JsonContainer) -> None:
    components = container.root.get("components")
    for component in components.items if components else ():
        name = program_name(str(component.key))
        file_name = pick(component.data, str, "file") or ""
        call = SpecFacts(is_call=True, kwarg_names=names_in(component.get("metadata", "kwargs")))
        takes, gives = component.get("metadata", "in_spec"), component.get("metadata", "out_spec")
        program = FoundProgram(
            name,
            container.spec(takes, spec_name(name, "input"), "input", call),
            container.spec(gives, spec_name(name, "output"), "output"),
            ProgramFacts("torch-export"),
            described_file=file_name if file_name.lower().endswith(".pt2") else None,
        )
        container.add(program)
