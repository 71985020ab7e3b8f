"""Compares the two structures of an error in the way that the library did."""

from collections.abc import Iterator
from dataclasses import replace

from treespec_core import TreeSpec
from treespec_core._internal import LEAF, Node, extents_of, located_differences, nodes_of, quote
from treespec_lsp.contract.compare import Change, Comparison, compare_contracts
from treespec_lsp.contract.diff.programs import compare_programs
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.formats.common.trees import tree_of
from treespec_lsp.logs.reading.bracket_repr import with_more_keys
from treespec_lsp.logs.reading.errors import LoggedError
from treespec_lsp.logs.reading.notations import PrintedStructure
from treespec_lsp.logs.reading.scanner import LogError
from treespec_lsp.logs.reading.wordings import CALL_CAUSES, OTHER_PAIR

_IN_ANY_ORDER = ("keyword-mismatch", "prefix-mismatch", "key-mismatch")
_NEW_OBJECT = (
    "; they are two objects that print alike but for their addresses, such as a function that "
    "is defined anew for each call, so make it once and use it on both sides"
)


class PrintedAlikeError(LogError):
    """A library rejected two structures, and their text does not show why."""


def compare_sides(error: LoggedError, model: Contract | None = None) -> Comparison:
    """Raises `PrintedAlikeError`. `model` lends its argument names to the labels."""
    sides = error.sides["expected"], error.sides["found"]
    comparison = _compare(error, sides[0].structure, sides[1].structure, model)
    if not error.was_raised or any(change.breaking for change in comparison.changes):
        return comparison
    changes = comparison.changes
    if not changes:
        expected, found = (side.place.read(is_exact=True) for side in sides)
        changes = list(map(_as_new_object, _compare(error, expected, found, model).changes))
    if not changes and error.wording.cause == "prefix-mismatch":
        raise PrintedAlikeError(
            "the printed tuples, lists and dicts fit, so the difference lies in another class: "
            "the prefix has one where the value has a different one, or other static data"
        )
    if not changes:
        raise PrintedAlikeError(
            f"{error.wording.library or 'the log'} prints the two structures alike, so they differ "
            "in what it does not print: most likely two classes have one name, as after a module "
            "is reloaded or a notebook's cell is run again, or else static data has no __eq__"
        )
    # Whatever we would call compatible, this library did not.
    return comparison._replace(changes=[change._replace(breaking=True) for change in changes])


def _as_new_object(change: Change) -> Change:
    if change.kind != "context-changed":
        return change
    return change._replace(message=change.message + _NEW_OBJECT)


def _compare(
    error: LoggedError, expected: PrintedStructure, found: PrintedStructure, model: Contract | None
) -> Comparison:
    old, new = expected.contract, found.contract
    if not old.leaves:
        old_tree, new_tree = with_more_keys([old.tree, new.tree])
        if error.wording.cause == "prefix-mismatch":
            old_tree = _cut_to_prefix(old_tree, new_tree)
        may_be_call = error.wording.cause in CALL_CAUSES or error.wording is OTHER_PAIR
        old = replace(old, tree=old_tree, may_be_call=may_be_call)
        new = replace(new, tree=new_tree, may_be_call=may_be_call)
    if model is not None:
        old, new = with_names(old, model), with_names(new, model)
    if old.leaves:
        comparison = compare_programs([Program("", old)], [Program("", new)])
    else:
        comparison = compare_contracts([old], [new])
    changes = [*comparison.changes, *_changed_settings(expected, found)]
    if error.wording.cause in _IN_ANY_ORDER:
        changes = [change for change in changes if change.kind != "keys-reordered"] or changes
        return comparison._replace(changes=changes, moves=[])
    return comparison._replace(changes=changes)


def _cut_to_prefix(full: TreeSpec, prefix: TreeSpec) -> TreeSpec:
    """`full`, with a leaf wherever a leaf of `prefix` stands for a subtree."""
    nodes, ends = nodes_of(full), extents_of(full).ends
    pairs = located_differences(full, prefix)
    covered = {index for _, index, other in pairs if nodes_of(prefix)[other] is LEAF}
    kept: list[Node] = []
    index = 0
    while index < len(nodes):
        kept.append(LEAF if index in covered else nodes[index])
        index = ends[index] if index in covered else index + 1
    return tree_of(kept, none_is_leaf=prefix.none_is_leaf)


def with_names(printed: Contract, model: Contract) -> Contract:
    """A printed call, with the names that the model gives its arguments."""
    if printed.call is None or model.call is None:
        return printed
    given, known = printed.nodes[printed.call.args].arity, model.call.positional_names or ()
    names = [*known, *(f"args[{n}]" for n in range(len(known), given))][:given]
    return replace(printed, argument_names=[*names, *printed.nodes[printed.call.kwargs].context])


def _changed_settings(expected: PrintedStructure, found: PrintedStructure) -> Iterator[Change]:
    for name in {**expected.settings, **found.settings}:
        old, new = expected.settings.get(name), found.settings.get(name)
        if old != new:
            message = f"expected {quote(old)}, found {quote(new)}"
            yield Change(None, "", f"config[{name!r}]", "context-changed", True, message)
