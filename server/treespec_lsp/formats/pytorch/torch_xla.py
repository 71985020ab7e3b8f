"""The `functions/forward.meta` of a StableHLO bundle from torch_xla."""

from treespec_lsp.contract.leaves import Tensor
from treespec_lsp.contract.program import ProgramFacts, spec_name
from treespec_lsp.contract.sizes.parsing import parse
from treespec_lsp.formats.common.json_container import JsonContainer, pick
from treespec_lsp.formats.common.records import FoundProgram, LeafList, SpecFacts


def recognises(container: JsonContainer) -> bool:
    keys = pick(container.root.data, dict) or ()
    return "input_pytree_spec" in keys or "output_pytree_spec" in keys


def read(container: JsonContainer) -> None:
    root, listed = container.root, None
    if (outputs := root.get("output_signature")) and isinstance(outputs.data, list):
        leaves = list(map(_tensor, outputs.data))
        listed = LeafList("output-signature", leaves, outputs.key_span or outputs.span)
    takes = container.spec(root.get("input_pytree_spec"), spec_name("", "input"), "input")
    gives = container.spec(
        root.get("output_pytree_spec"), spec_name("", "output"), "output", SpecFacts(listed)
    )
    container.add(FoundProgram("", takes, gives, ProgramFacts("torch-xla")))


def _tensor(item: object) -> Tensor:
    shape = pick(item, list, "shape")
    sizes = (size if isinstance(size, int) else parse(str(size)) for size in shape or ())
    return Tensor(pick(item, str, "dtype"), None if shape is None else tuple(sizes))
