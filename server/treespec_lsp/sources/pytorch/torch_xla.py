"""The `functions/forward.meta` of a StableHLO bundle from torch_xla."""

from treespec_lsp.sources.common.json_container import JsonContainer, pick, shape_of
from treespec_lsp.sources.common.records import SIGNATURE_KEYS, Slot, Slots, signature_name


def recognises(container: JsonContainer) -> bool:
    keys = pick(container.root.data, dict) or ()
    return "input_pytree_spec" in keys or "output_pytree_spec" in keys


def read(container: JsonContainer) -> None:
    root, slots = container.root, None
    if (outputs := root.get("output_signature")) and isinstance(outputs.data, list):
        slots = Slots(
            [Slot(pick(i, str, "dtype"), shape_of(pick(i, list, "shape"))) for i in outputs.data],
            outputs.key_span or outputs.span,
            "output_signature",
            "item",
            "the function's results cannot be put back together",
        )
    for role in SIGNATURE_KEYS:
        spec = container.spec(root.get(f"{role}_pytree_spec"), signature_name(role), role)
        container.add(spec, slots=slots if role == "output" else None)
