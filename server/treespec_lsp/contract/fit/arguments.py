"""Which arguments a call passes, and whether by position or by keyword."""

from collections.abc import Iterator

from treespec_lsp.contract.fit.given import GivenCall, given_items
from treespec_lsp.contract.fit.misfits import Misfit, Placed, closest
from treespec_lsp.contract.fit.runtimes import Runtime
from treespec_lsp.contract.model import Contract


def paired_arguments(inputs: Contract, call: GivenCall) -> list[Placed]:
    """If the positional arguments are too few or too many, there is no telling which is which."""
    assert inputs.call
    positional = inputs.extents.children(inputs.call.args)
    paired = []
    if call.args is not None and len(call.args) == len(positional):
        paired += [Placed(node, (n,), call.args[n]) for n, node in enumerate(positional)]
    keywords = inputs.nodes[inputs.call.kwargs].context
    for name, node in zip(keywords, inputs.extents.children(inputs.call.kwargs), strict=True):
        if call.kwargs and name in call.kwargs:
            paired.append(Placed(node, (name,), call.kwargs[name]))
    return paired


def argument_misfits(inputs: Contract, call: GivenCall, runtime: Runtime) -> Iterator[Misfit]:
    assert inputs.call
    args, kwargs = inputs.call.args, inputs.call.kwargs
    names, keywords = list(inputs.call.positional_names or ()), list(inputs.nodes[kwargs].context)
    passed = keywords if call.kwargs is None else list(call.kwargs)
    missing = [name for name in keywords if name not in passed]
    passed_by_keyword = 0
    for name in passed:
        if name in keywords:
            continue
        if name in names:
            passed_by_keyword += 1
            yield Misfit("positional-by-keyword", args, (name,), expected=names.index(name))
            continue
        meant = closest(name, missing)
        if meant:
            missing.remove(meant)
        elif not names:
            passed_by_keyword += 1  # It may be a positional one, whose name is not stored.
        yield Misfit("unknown-keyword", kwargs, (name,), meant=meant)

    takes = inputs.nodes[args].arity
    surplus = 0 if call.args is None else len(call.args) - takes
    if 0 < surplus <= len(missing):
        yield Misfit("keyword-by-position", kwargs, (takes,), keys=missing)
        return
    if missing:
        yield Misfit("missing-keywords", kwargs, (), keys=missing)
    if surplus > 0 or surplus + passed_by_keyword < 0:
        path = (takes,) if surplus > 0 else ()
        yield Misfit("argument-count", args, path, given_items("tuple", call.args or ()))
    is_reordered = passed != keywords and set(passed) == set(keywords)
    if is_reordered and not runtime.takes_keywords_in_any_order:
        yield Misfit("keyword-order", kwargs, ())
