"""`fit`: every way in which a call fails to fit a program's inputs."""

from collections.abc import Sequence

from treespec_lsp.contract.fit.arguments import argument_misfits, paired_arguments
from treespec_lsp.contract.fit.containers import ContainerWalk
from treespec_lsp.contract.fit.given import (
    Given,
    GivenCall,
    GivenLeaf,
    GivenNode,
    GivenObject,
    GivenTensor,
    given_items,
)
from treespec_lsp.contract.fit.leaves import leaf_misfits
from treespec_lsp.contract.fit.misfits import Misfit, Placed, Steps
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.leaves import UNKNOWN, Tensor
from treespec_lsp.contract.model import Contract

_FAULTS_WHEN_COMPILED = (
    "positional-by-keyword",
    "keyword-by-position",
    "unknown-keyword",
    "missing-keywords",
    "key-order",
)


def fit(
    inputs: Contract, call: GivenCall, runtime: Runtime, *, is_strict: bool = False
) -> list[Misfit]:
    """What `runtime` refuses of the call, or silently gets wrong. An unknown part is no misfit.

    Args:
        inputs: A program's inputs in normal form, which describe a call.
        call: For ExecuTorch, its `args` are the items of the one list that the runtime takes.
        is_strict: Whether to refuse what works only for some values, such as a tensor for a number.
    """
    misfits, leaves = fit_structure(inputs, call, runtime)
    return [*misfits, *leaf_misfits(inputs, leaves, runtime, is_strict)]


def fit_structure(
    inputs: Contract, call: GivenCall, runtime: Runtime
) -> tuple[list[Misfit], list[Placed]]:
    """The misfits of the arguments and containers, and where the runtime puts each leaf."""
    if runtime.name == "executorch":
        return _fit_flat_list(inputs, call)
    walk = ContainerWalk(inputs, runtime, paired_arguments(inputs, call))
    misfits = [*argument_misfits(inputs, call, runtime), *walk.misfits]
    if runtime.name == "aotinductor":
        return _as_compiled(inputs, call, misfits, walk.leaves)
    return misfits, walk.leaves


def _fit_flat_list(inputs: Contract, call: GivenCall) -> tuple[list[Misfit], list[Placed]]:
    misfits = [Misfit("keyword-in-flat-list", 0, (name,)) for name in call.kwargs or ()]
    if misfits or call.args is None:
        return misfits, []
    if len(call.args) != inputs.tree.num_leaves:
        return [Misfit("leaf-count", 0, (), given_items("list", call.args))], []
    placed = [Placed(inputs.leaf_index(n), (n,), given) for n, given in enumerate(call.args)]
    walk = ContainerWalk(inputs, Runtime("executorch"), placed)
    return walk.misfits, walk.leaves


def _as_compiled(
    inputs: Contract, call: GivenCall, found: list[Misfit], leaves: list[Placed]
) -> tuple[list[Misfit], list[Placed]]:
    """AOTInductor compares only the keywords, and then takes the tensors in the order given."""
    certain = [misfit for misfit in found if misfit.kind in _FAULTS_WHEN_COMPILED]
    if certain or not found:
        return certain, leaves
    tensors = _tensors_in_order(inputs, call)
    if tensors is None or not inputs.leaves or UNKNOWN in inputs.leaves:
        return [], leaves
    wanted = [number for number, leaf in enumerate(inputs.leaves) if isinstance(leaf, Tensor)]
    if len(tensors) != len(wanted):
        return found, leaves
    return [], [
        Placed(inputs.leaf_index(number), path, tensor)
        for number, (path, tensor) in zip(wanted, tensors, strict=True)
    ]


def _tensors_in_order(inputs: Contract, call: GivenCall) -> Sequence[tuple[Steps, Given]] | None:
    """`None` if an unknown part may hold some."""
    assert inputs.call
    if call.args is None or call.kwargs is None:
        return None
    pending: list[tuple[Steps, Given]] = [((n,), given) for n, given in enumerate(call.args)]
    pending += [((name,), call.kwargs[name]) for name in inputs.nodes[inputs.call.kwargs].context]
    pending.reverse()
    tensors: list[tuple[Steps, Given]] = []
    while pending:
        path, given = pending.pop()
        if given is None or isinstance(given, GivenObject | GivenLeaf):
            return None
        if isinstance(given, GivenTensor):
            tensors.append((path, given))
        elif isinstance(given, GivenNode):
            steps = given.node.kind.names(given.node) or range(given.node.arity)
            children = zip(steps, given.children, strict=True)
            pending += reversed([((*path, step), child) for step, child in children])
    return tensors
