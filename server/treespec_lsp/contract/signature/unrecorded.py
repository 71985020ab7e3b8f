"""What a file does not say about a contract, so that neither a signature nor a diff hides it."""

from collections.abc import Iterator

from treespec_lsp.contract.leaves import NO_TENSOR, UNKNOWN, AtMost, Tensor, sizes_of, symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Omission, ProgramFacts


def unrecorded(contract: Contract, facts: ProgramFacts) -> Iterator[str]:
    """Each aspect that is missing from a normal form, as words for a list."""
    yield from facts.omission_texts
    noun = {"input": "inputs", "output": "outputs"}.get(contract.role or "", "leaves")
    leaves, constraints = set(contract.leaves), contract.constraints
    tensors = [leaf for leaf in leaves if isinstance(leaf, Tensor)]
    if (contract.tree.num_leaves and leaves <= {UNKNOWN}) or Omission.LEAF_TYPES in facts.omissions:
        yield f"the dtypes and sizes of the {noun}"
    elif UNKNOWN in leaves or any(None in (each.dtype, each.dimensions) for each in tensors):
        yield f"some dtypes and sizes of the {noun}"
    if NO_TENSOR in leaves:
        yield f"the values of {noun} that are not tensors"
    if any(isinstance(size, AtMost) for leaf in leaves for size in sizes_of(leaf)):
        yield "anything of dynamic sizes but their upper bounds"
    symbols = set(symbols_of(leaves))
    if contract.role == "output":
        known = symbols_of(contract.inputs.leaves) if contract.inputs else ()
        if symbols.difference(known, constraints.ranges):
            yield "how the sizes of the outputs follow from the inputs"
        return
    if symbols.difference(constraints.ranges):
        yield "the ranges of dynamic sizes"
    if len(symbols) > 1 and not constraints.has_ties:
        yield "which sizes have to be equal"
    if symbols and constraints.guards is None:
        yield "guards on the sizes"
    if any(tensor.is_mutated is None for tensor in tensors):
        yield "which inputs are mutated"
    call = contract.call
    if contract.role and call and contract.nodes[call.args].arity and not call.positional_names:
        yield "the names of positional arguments"
