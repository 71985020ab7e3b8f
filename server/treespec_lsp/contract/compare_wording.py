"""Says how two trees differ.

If the new tree is a program's, the words are for those who call the old program. Otherwise the
old tree is what was expected, and the new one what was found, such as a call that failed.
"""

from collections.abc import Mapping
from typing import NamedTuple

from treespec_core import Difference
from treespec_core._internal import LEAF, Node, count, is_names, quote
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.printing import one_line

_LONGEST_TYPE = 200


class TreeDifference(NamedTuple):
    """One of the engine's differences, and where it stands in two contracts.

    Attributes:
        old_index: The node that differs in the old tree; for a key, its parent.
        child: For a key that was added or removed, its node in the tree that has it.
        renamed: The old and the new node of a child whose key was renamed.
        moved: The new flat index of each old leaf whose index changes.
    """

    difference: Difference
    old: Contract
    new: Contract
    old_index: int
    new_index: int
    child: int | None
    renamed: tuple[int, int] | None
    moved: Mapping[int, int]

    @property
    def is_of_keywords(self) -> bool:
        return bool(self.old.call and self.new.call and self.old_index == self.old.call.kwargs)

    @property
    def is_of_argument_count(self) -> bool:
        is_of_args = self.old.call and self.new.call and self.old_index == self.old.call.args
        return bool(is_of_args) and self.difference.kind == "length-changed"

    @property
    def is_of_a_programs_arguments(self) -> bool:
        return _is_program(self.new) and (self.is_of_keywords or self.is_of_argument_count)


def difference_message(found: TreeDifference) -> str:
    message = _of_either(found)
    if message is None:
        message = _for_callers(found) if _is_program(found.new) else _as_found(found)
    return message or found.difference.message


def packed_arguments(container: Node, new: Contract, is_new_packed: bool) -> str:
    kind, arguments = container.kind.label, count(container.arity, "argument")
    if _is_program(new) and is_new_packed:
        return f"the {arguments} went into one {kind}; old calls pass them one by one"
    if _is_program(new):
        return f"the {kind} became {arguments}; old calls pass the {kind}"
    if is_new_packed:
        expected = count(container.arity, "expected argument")
        return f"args[0] is a {kind} holding the {expected}; unpack it with *"
    return f"args[0] should be one {kind} holding the {arguments} given"


def packed_keywords(position: int, number: int, new: Contract) -> str:
    if _is_program(new):
        return f"the {count(number, 'keyword')} went into one dict; old calls pass them one by one"
    keywords = count(number, "expected keyword argument")
    return f"args[{position}] is a dict holding the {keywords}; unpack it with **"


def renamed_argument(position: int, old_name: str, new_name: str) -> str:
    return f"positional argument {position} was {old_name!r} and is now {new_name!r}"


def _is_program(contract: Contract) -> bool:
    return contract.role in ("input", "output")


def _of_either(found: TreeDifference) -> str | None:
    """What reads the same for a program and for a tree that was found."""
    kind = found.difference.kind
    old, new = found.old.nodes[found.old_index], found.new.nodes[found.new_index]
    if found.renamed:
        before = found.old.extents.key(found.renamed[0])
        after = found.new.extents.key(found.renamed[1])
        return f"the key {quote(before.entry)} became {quote(after.entry)}"
    if kind == "context-changed" and _has_other_layout(old, new):
        return (
            f"{old.kind.label} stores its context in another layout: it was "
            f"{quote(old.context)} and is {quote(new.context)}"
        )
    if kind == "length-changed" and old.kind.is_custom:
        return f"{old.kind.label} went from {old.arity} to {count(new.arity, 'field')}"
    return None


def _as_found(found: TreeDifference) -> str | None:
    _, kind, _, expected, actual, _ = found.difference
    old, new = found.old.nodes[found.old_index], found.new.nodes[found.new_index]
    order = f"(expected the order {expected}; found {actual})"
    match kind:
        case "keys-reordered" if found.is_of_keywords:
            return (
                f"the keyword arguments come in another order {order}; torch reorders them for "
                "Python callers"
            )
        case "keys-reordered":
            return f"the same keys in another order {order}{_moved_leaves(found)}"
        case "key-added" if found.is_of_keywords:
            return f"unexpected keyword argument {actual}"
        case "key-removed" if found.is_of_keywords:
            return f"the keyword argument {expected} is missing"
        case "length-changed" if found.is_of_argument_count:
            return f"expected {count(old.arity, 'positional argument')}, found {new.arity}"
        case "leaf-vs-subtree" if new is LEAF and old.kind.type is dict:
            return (
                f"expected a dict with the keys {quote(list(old.context))}, found a leaf; a "
                "dict-like object that is not registered, such as a BatchEncoding, is one leaf, "
                "so pass dict(...)"
            )
        case "leaf-vs-subtree" if old is LEAF and new.kind.type is dict:
            return (
                f"expected {expected}, found {actual}; if that was exported as a dict-like object, "
                "export it as a plain dict"
            )
    return None


def _for_callers(found: TreeDifference) -> str | None:
    _, kind, _, expected, actual, _ = found.difference
    order = f"(was {expected}; is {actual})"
    match kind:
        case "keys-reordered" if found.is_of_keywords:
            return f"the keyword arguments come in another order {order}"
        case "keys-reordered":
            return f"the same keys in another order {order}{_moved_leaves(found)}"
        case "key-added" if found.child is not None:
            return _added_key(found, found.child)
        case "key-removed" if found.child is not None:
            return _removed_key(found, found.child)
        case "length-changed" if found.is_of_argument_count:
            return _other_argument_count(found)
        case "length-changed":
            old, new = found.old.nodes[found.old_index], found.new.nodes[found.new_index]
            return f"had {count(old.arity, 'item')}, has {new.arity}"
        case "type-changed":
            return f"was {expected}, is {actual}"
        case "leaf-vs-subtree":
            was = _type_of(found.old, found.old_index)
            return f"was {was}, is {_type_of(found.new, found.new_index)}"
    return None


def _added_key(found: TreeDifference, child: int) -> str:
    name, value = found.new.extents.key(child).entry, _type_of(found.new, child)
    if found.new.role == "output":
        return f"new result: {value}"
    if not found.is_of_keywords:
        return f"new required {_key_noun(found.new, child)}: {value}; old calls lack it"
    if name in _positional_names(found.old):
        return f"{name} was positional and is now a keyword; old calls pass it by position"
    return f"new required keyword {name}: {value}; old calls lack it"


def _removed_key(found: TreeDifference, child: int) -> str:
    name = found.old.extents.key(child).entry
    if found.new.role == "output":
        return "is no longer returned"
    if not found.is_of_keywords:
        return f"this {_key_noun(found.old, child)} is no longer taken; old calls pass it"
    if name in _positional_names(found.new):
        return f"{name} was a keyword and is now positional; old calls pass it by keyword"
    return f"the keyword {name} is no longer taken; old calls pass it"


def _other_argument_count(found: TreeDifference) -> str:
    before, after = found.old.nodes[found.old_index].arity, found.new.nodes[found.new_index].arity
    old_names, new_names = _positional_names(found.old), _positional_names(found.new)
    if after == before + 1 and new_names and new_names[:-1] == old_names:
        value = _type_of(found.new, found.new.child_index(found.new_index, before))
        return f"new required positional argument {new_names[-1]}: {value}; old calls lack it"
    return f"takes {count(after, 'positional argument')}; old calls pass {before}"


def _positional_names(contract: Contract) -> list[str]:
    return list((contract.call and contract.call.positional_names) or ())


def _key_noun(contract: Contract, child: int) -> str:
    return "field" if contract.nodes[contract.extents.parents[child]].kind.is_custom else "key"


def _type_of(contract: Contract, index: int) -> str:
    text = one_line(contract, index)
    return text if len(text) <= _LONGEST_TYPE else f"{text[: _LONGEST_TYPE - 3]}..."


def _moved_leaves(found: TreeDifference) -> str:
    moved = [leaf for leaf in found.old.extents.leaf_range(found.old_index) if leaf in found.moved]
    if not moved:
        return ""
    if len(moved) == 2 and found.moved[moved[0]] == moved[1]:
        what = f"leaves {moved[0]} and {moved[1]} trade places"
    else:
        what = f"{count(len(moved), 'leaf changes', 'leaves change')} place"
    return f": {what}, and whatever reads them by position silently gets the wrong values"


def _has_other_layout(old: Node, new: Node) -> bool:
    """Whether the same names stand in a plain list on one side, and nested on the other."""
    return (
        isinstance(old.context, list)
        and isinstance(new.context, list)
        and is_names(old.context) != is_names(new.context)
    )
