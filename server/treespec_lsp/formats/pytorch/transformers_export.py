"""The `export.json` that transformers writes beside an exported model."""

from treespec_lsp.contract.model import SIGNATURE_KEYS, signature_name
from treespec_lsp.formats.common.json_container import JsonContainer, names_in, pick
from treespec_lsp.formats.common.records import Facts, Twin


def recognises(container: JsonContainer) -> bool:
    components = pick(container.root.data, dict, "components") or {}
    return any("in_spec" in (pick(each, dict, "metadata") or ()) for each in components.values())


def read(container: JsonContainer) -> None:
    components = container.root.get("components")
    for component in components.items if components else ():
        file_name = pick(component.data, str, "file") or ""
        kwargs = names_in(component.get("metadata", "kwargs"))
        for role, key in SIGNATURE_KEYS.items():
            name = signature_name(role, str(component.key))
            facts = Facts(
                is_call=role == "input",
                kwarg_names=kwargs if role == "input" else None,
                twin=Twin(file_name, key) if file_name.lower().endswith(".pt2") else None,
            )
            container.add(container.spec(component.get("metadata", key), name, role), facts)
