"""Whom a change of structure breaks.

A Python caller goes through `ExportedProgram.module()`, which finds keywords and the keys of plain
dicts by name. A flat caller passes and receives a list of leaves, and goes by position.
"""

from collections import OrderedDict
from collections.abc import Iterator, Mapping

from treespec_core._internal import Node, subspec
from treespec_lsp.contract.compare import Caller, Change
from treespec_lsp.contract.model import Contract

_SEQUENCES = (tuple, list)


def broken_callers(
    change: Change, old: Contract, new: Contract, moved: Mapping[int, int]
) -> Iterator[Caller]:
    """`moved` has the new flat index of each old leaf whose index changes."""
    if change.nodes is None:
        yield from ("python", "flat") if change.breaking else ()
        return
    leaves = old.extents.leaf_range(change.nodes[0])
    has_moved = any(leaf in moved for leaf in leaves)
    if not _is_harmless_in_python(change, old, new, has_moved):
        yield "python"
    if change.kind == "keys-reordered":
        breaks_flat = has_moved
    else:
        breaks_flat = not leaves_kept_in_place(change, old, new)
    if breaks_flat:
        yield "flat"


def leaves_kept_in_place(change: Change, old: Contract, new: Contract) -> list[tuple[int, int]]:
    """The leaves below a renamed key, or below a list that became a tuple, paired by position."""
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


def _is_harmless_in_python(change: Change, old: Contract, new: Contract, has_moved: bool) -> bool:
    assert change.nodes is not None
    before, after = change.nodes
    kind = old.nodes[before].kind
    if "output" in (old.role, new.role):
        is_dict = kind.type in (dict, OrderedDict)
        if change.kind == "key-added" and not change.completes_rename:
            if not _unset_fields(old.nodes[before]) <= _unset_fields(new.nodes[after]):
                return False
            # A ModelOutput may be indexed by position too.
            return is_dict or (kind.family == "custom" and not has_moved)
        return is_dict and change.kind == "keys-reordered"
    if change.kind != "keys-reordered" or old.call is None or kind.type is not dict:
        return False
    # torch compares the values' structures by position, and then finds the values by key.
    return before == old.call.kwargs or _outline(old, before) == _outline(new, after)


def _outline(contract: Contract, root: int) -> list[tuple[object, ...]]:
    """What torch compares of a subtree: all but the order of the keys of plain dicts."""
    return [
        (node.kind.type, node.arity, set(node.context) if node.kind.type is dict else node.context)
        for node in contract.nodes[root : contract.extents.ends[root]]
    ]


def _unset_fields(node: Node) -> set[str]:
    """The fields of a dataclass that hold `None`, and so are no leaves."""
    settings = node.kind.settings(node) if node.kind.has_tags else {}
    return {name for name, value in settings.items() if value is None}
