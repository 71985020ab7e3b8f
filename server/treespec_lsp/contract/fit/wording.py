"""Puts a misfit into words."""

from collections.abc import Sequence

from treespec_core._internal import LEAF, Node, count, quote
from treespec_lsp.contract.fit.given import (
    Given,
    GivenNode,
    GivenObject,
    GivenOpaque,
    GivenScalar,
    GivenTensor,
)
from treespec_lsp.contract.fit.misfits import GivenSize, Misfit
from treespec_lsp.contract.labels import label
from treespec_lsp.contract.leaves import NO_TENSOR, Constant, Leaf, Number, Tensor
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature.printing import where_clauses
from treespec_lsp.contract.sizes.algebra import terms_of
from treespec_lsp.contract.sizes.expressions import spell

_MOST_LISTED = 8
_MOST_CLAUSES = 6
_OF_ONE_KEYWORD = ("positional-by-keyword", "unknown-keyword", "keyword-in-flat-list")
_EXPORT_AGAIN = "or export the model again"
_OTHER_SIZES = f"{_EXPORT_AGAIN} with other `dynamic_shapes`"
_ONLY_KEYWORDS = "the model has only the keywords of its example call"
_AS_EXPORTED = "as the example call did"


def misfit_message(misfit: Misfit, inputs: Contract) -> str:
    """What is wrong."""
    if misfit.size is not None:
        return f"{_size_name(misfit.size, inputs)} {_size_fault(misfit, inputs)}"
    return _of_arguments(misfit, inputs) or _of_value(misfit, inputs)


def live_message(misfit: Misfit, inputs: Contract) -> str:
    """The same for a call that has no source to point at, so a size leads with its input."""
    size = misfit.size
    if size is None or size.axis is None:
        return misfit_message(misfit, inputs)
    place = f"{label(inputs, size.node)}, axis {size.axis}"
    match misfit.kind, misfit.because:
        case "size", [other] if other.size == misfit.expected and other.axis is not None:
            axis = "" if other.axis == size.axis else f" on axis {other.axis}"
            return (
                f"{place}: is {size.size}, but {label(inputs, other.node)} has {other.size}{axis}"
            )
    return f"{place}: {_size_fault(misfit, inputs)}"


def misfit_label(misfit: Misfit, inputs: Contract) -> str:
    """The input, the key or the keyword at fault. It is empty for the call as a whole."""
    if misfit.kind in _OF_ONE_KEYWORD:
        return str(misfit.path[0])
    if inputs.call and misfit.node in (0, inputs.call.args, inputs.call.kwargs):
        return ""
    where = label(inputs, misfit.node)
    if misfit.kind == "field-was-none":
        return f"{where}.{misfit.path[-1]}"
    return f"{where}[{quote(misfit.path[-1])}]" if misfit.kind == "unknown-key" else where


def misfit_help(misfit: Misfit, inputs: Contract) -> str | None:
    """What to do about it."""
    node = inputs.nodes[misfit.node]
    if misfit.meant:
        return f"did you mean {misfit.meant!r}?"
    if misfit.kind == "size":
        return f"make it {misfit.expected}, {_OTHER_SIZES}"
    if misfit.size is not None:
        clauses = ", ".join(where_clauses(inputs)[:_MOST_CLAUSES])
        is_in_clauses = clauses and misfit.kind != "not-multiple"
        return f"{f'keep to {clauses}' if is_in_clauses else 'pass such a size'}, {_OTHER_SIZES}"
    if misfit.kind == "wrong-type":
        is_scalar_for_leaf = node is LEAF and isinstance(misfit.given, GivenScalar)
        return None if is_scalar_for_leaf else f"pass {_expected(misfit, inputs)}, {_AS_EXPORTED}"
    leaf = _leaf(misfit, inputs)
    keys = _listed(node.kind.names(node) or ()) or "none"
    as_keywords = ", ".join(f"`{name}=`" for name in misfit.keys[:_MOST_LISTED])
    names = ", ".join((inputs.call and inputs.call.positional_names) or ()) or "as many"
    helps = {
        "positional-by-keyword": f"pass it by position, {_AS_EXPORTED}",
        "keyword-by-position": f"write {as_keywords}, {_AS_EXPORTED}",
        "unknown-keyword": f"remove it; {_ONLY_KEYWORDS}: {keys}",
        "missing-keywords": "pass every keyword of the example call",
        "keyword-order": f"write them as {keys}",
        "argument-count": f"pass {names}, {_AS_EXPORTED}",
        "unknown-key": f"its keys are {keys}",
        "missing-keys": "pass every key of the example call",
        "key-order": f"write them as {keys}",
        "field-was-none": f"pass None, {_EXPORT_AGAIN} with this field set",
        "constant": f"pass {leaf}, {_EXPORT_AGAIN} with this value",
    }
    if misfit.kind == "dtype" and isinstance(leaf, Tensor):
        return f"pass `dtype=torch.{leaf.dtype}`"
    return helps.get(misfit.kind)


def _of_arguments(misfit: Misfit, inputs: Contract) -> str | None:
    passed = len(misfit.given.children) if isinstance(misfit.given, GivenNode) else 0
    match misfit.kind:
        case "positional-by-keyword":
            return f"{misfit.path[0]!r} is positional in this model"
        case "keyword-by-position":
            return f"{_listed(misfit.keys)} can only be passed by keyword"
        case "unknown-keyword":
            return f"the model has no keyword {quote(misfit.path[0])}"
        case "missing-keywords":
            return f"the call lacks the {_plural('keyword', misfit.keys)}"
        case "keyword-order":
            return "the keywords are in another order than at export, which torch takes from 2.6"
        case "argument-count":
            takes = count(inputs.nodes[misfit.node].arity, "positional argument")
            return f"the model takes {takes}, and gets {passed}"
        case "keyword-in-flat-list":
            return f"the model takes one list and no keywords, but gets {quote(misfit.path[0])}"
        case "leaf-count":
            takes = count(inputs.tree.num_leaves, "value")
            return f"the model takes a list of {takes}, and gets {passed}"
    return None


def _of_value(misfit: Misfit, inputs: Contract) -> str:
    where, node, leaf = label(inputs, misfit.node), inputs.nodes[misfit.node], _leaf(misfit, inputs)
    match misfit.kind, misfit.given, leaf:
        case "wrong-length", GivenNode(_, children), _:
            return f"{where} has {count(len(children), 'item')}; the model takes {node.arity}"
        case "unknown-key", _, _:
            return f"the model has no key {_listed(misfit.path[-1:])} in {where}"
        case "missing-keys", _, _:
            return f"{where} lacks the {_plural('key', misfit.keys)}"
        case "key-order", _, _:
            return f"the keys of {where} are in another order than at export"
        case "field-was-none", _, _:
            return f"{misfit_label(misfit, inputs)} is set, but was None at export"
        case "other-context", GivenNode(other), _:
            stored = quote(node.context)
            return f"{where} has the context {quote(other.context)}; the model takes {stored}"
        case "wrong-type", GivenOpaque(class_name), _ if node.kind.is_custom:
            takes = _describe_node(node)
            return f"{where} is an unregistered {class_name}; the model takes {takes}"
        case "constant", given, _:
            return f"{where} is {_describe(given)}, but was fixed to {leaf} at export"
        case "dtype", GivenTensor(dtype), Tensor():
            return f"{where} is {dtype}; the model takes {leaf.dtype}"
        case "device", GivenTensor(device=device), Tensor():
            return f"{where} is on {device}; the model takes it on {leaf.device}"
        case "rank", GivenTensor(_, sizes), _:
            return f"{where} has rank {len(sizes or ())}; the model takes {leaf}"
    return f"{where} is {_describe(misfit.given)}; the model takes {_expected(misfit, inputs)}"


def _size_fault(misfit: Misfit, inputs: Contract) -> str:
    """What follows the name of a size."""
    assert misfit.size is not None and misfit.expected is not None
    start, expected = f"is {misfit.size.size}", spell(misfit.expected)
    match misfit.kind:
        case "guard":
            values = ", ".join(f"{name} is {value}" for (name,), value in misfit.values.items())
            return f"{start}, which breaks {expected} ({values})"
        case "too-large":
            expected = f"at most {expected}"
        case "too-small":
            expected = f"at least {expected}"
        case "not-multiple":
            terms = terms_of(misfit.expected)
            rest = terms.pop((), 0)
            expected = f"a multiple of {max(terms.values())}"
            if rest:
                expected += f", {'plus' if rest > 0 else 'minus'} {abs(rest)}"
        case "size" if misfit.because:
            causes = (f"{_size_name(other, inputs)} is {other.size}" for other in misfit.because)
            expected += f", since {' and '.join(causes)}"
    return f"{start}; the model takes {expected}"


def _size_name(size: GivenSize, inputs: Contract) -> str:
    name = label(inputs, size.node)
    return name if size.axis is None else f"size {size.axis} of {name}"


def _leaf(misfit: Misfit, inputs: Contract) -> Leaf | None:
    return inputs.leaf_at(misfit.node) if inputs.nodes[misfit.node] is LEAF else None


def _expected(misfit: Misfit, inputs: Contract) -> str:
    leaf = _leaf(misfit, inputs)
    if leaf is None:
        return _describe_node(inputs.nodes[misfit.node])
    if leaf == NO_TENSOR:
        return "a value that is no tensor"
    if isinstance(leaf, Number):
        return _with_article(leaf.type)
    return str(leaf) or ("a tensor" if isinstance(leaf, Tensor) else "a single value")


def _describe(given: Given) -> str:
    match given:
        case GivenTensor():
            return "a tensor"
        case GivenScalar(value):
            return str(Constant(value))
        case GivenNode(node):
            return _describe_node(node)
        case GivenObject(class_name) | GivenOpaque(class_name):
            return _with_article(class_name)
    return "a single value"


def _describe_node(node: Node) -> str:
    return "None" if node.kind.type is type(None) else _with_article(node.kind.label)


def _plural(noun: str, keys: Sequence[object]) -> str:
    return f"{noun if len(keys) == 1 else noun + 's'} {_listed(keys)}"


def _listed(keys: Sequence[object]) -> str:
    shown = [quote(key) for key in keys[:_MOST_LISTED]]
    if len(keys) > _MOST_LISTED:
        shown.append("...")
    return ", ".join(shown)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[:1] in 'AEIOaeio' else 'a'} {noun}"
