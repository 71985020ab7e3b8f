"""Whom a change of structure breaks.

A Python caller goes through `ExportedProgram.module()`, which finds keywords and the keys of plain
dicts by name. A flat caller passes and receives a list of leaves, and goes by position.
"""

from collections import OrderedDict

from treespec_core._internal import subspec
from treespec_lsp.contract.compare import Caller, Change, ContractPair
from treespec_lsp.contract.fit.containers import unset_fields
from treespec_lsp.contract.fit.runtimes import Runtime, outline

ALL_CALLERS: tuple[Caller, ...] = ("python", "flat")
_SEQUENCES = (tuple, list)


def broken_callers(change: Change, pair: ContractPair, python: Runtime) -> tuple[Caller, ...]:
    """`python` is the runtime of the Python callers."""
    if change.nodes is None:
        return ALL_CALLERS if change.breaking else ()
    has_moved = any(leaf in pair.moved for leaf in pair.old.extents.leaf_range(change.nodes[0]))
    if "output" in (pair.old.role, pair.new.role):
        is_harmless = _is_read_by_name(change, pair, has_moved)
    else:
        is_harmless = change.kind == "keys-reordered" and _takes_order(pair, *change.nodes, python)
    broken: list[Caller] = [] if is_harmless else ["python"]
    if has_moved if change.kind == "keys-reordered" else not leaves_kept_in_place(change, pair):
        broken.append("flat")
    return tuple(broken)


def leaves_kept_in_place(change: Change, pair: ContractPair) -> list[tuple[int, int]]:
    """The leaves below a renamed key, or below a list that became a tuple, paired by position."""
    old, new = pair.old, pair.new
    if change.renamed is not None:
        before, after = change.renamed
        is_alike = subspec(old.tree, before) == subspec(new.tree, after)
    elif change.kind == "type-changed" and change.nodes is not None:
        before, after = change.nodes
        is_alike = (
            old.nodes[before].kind.type in _SEQUENCES
            and new.nodes[after].kind.type in _SEQUENCES
            and subspec(old.tree, before).children() == subspec(new.tree, after).children()
        )
    else:
        return []
    leaves = old.extents.leaf_range(before)
    return [(n, n) for n in leaves] if is_alike and leaves == new.extents.leaf_range(after) else []


def _is_read_by_name(change: Change, pair: ContractPair, has_moved: bool) -> bool:
    """Whether Python code still finds every old output."""
    assert change.nodes is not None
    old, new = pair.old.nodes[change.nodes[0]], pair.new.nodes[change.nodes[1]]
    is_dict = old.kind.type in (dict, OrderedDict)
    if change.kind == "key-added" and not change.completes_rename:
        if not set(unset_fields(old)) <= set(unset_fields(new)):
            return False
        # A ModelOutput may be indexed by position too.
        return is_dict or (old.kind.family == "custom" and not has_moved)
    return is_dict and change.kind == "keys-reordered"


def _takes_order(pair: ContractPair, before: int, after: int, runtime: Runtime) -> bool:
    """Whether the new program takes the keys of a node in the order of the old one."""
    old, new = pair.old, pair.new
    if old.call is None:
        return False
    if before == old.call.kwargs:
        return runtime.takes_keywords_in_any_order
    given = [outline(old, child) for child in old.extents.children(before)]
    return runtime.takes_key_order(new, after, given)
