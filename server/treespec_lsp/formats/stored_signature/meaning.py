"""Finds what no model can have written in a stored signature that its schema allows.

A baseline with an empty range, say, accepts no call, so every model would be compatible with it.
"""

import json
import re
from collections.abc import Iterator

from treespec_core._internal import quote, read_envelope, read_nodes
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.signature import stored
from treespec_lsp.contract.sizes.algebra import apply
from treespec_lsp.contract.sizes.choice import groups
from treespec_lsp.contract.sizes.conditions import normal_condition
from treespec_lsp.contract.sizes.expressions import (
    COMPARISONS,
    Operation,
    Symbol,
    Unreadable,
    symbols_in,
)
from treespec_lsp.contract.sizes.parsing import LONGEST_KEPT_TEXT, is_well_formed, parse
from treespec_lsp.contract.sizes.solver import Solver
from treespec_lsp.formats.stored_signature.layout import Flaw
from treespec_lsp.text.json_reader import Value

# The names that torch, ExecuTorch and JAX use, and those of MLIR that torch has no name for.
_DTYPE = re.compile(
    r"""bool | u?int([1-8]|16|32|64) | bfloat16 | float(0|16|32|64) | complex(32|64|128)
    | float[468]_e\dm\d(b11)?(fn|fnu|fnuz)?(_x2)? | qu?int(8|16|32|4x2|2x4) | bits(8|16|\dx\d)
    | key<\w+> | dtype\ \d+ | [su]?i\d+ | [bt]?f\d+(E\w+)? | complex<\w+> | index | unk""",
    re.VERBOSE,
)
_KINDS_OF_LEAF = ("dtype", "number", "constant", "encoding", "tensor")
_UNKNOWN_SIZE = Symbol("unknown")  # As a size that the model leaves out is stored.


def meaning_flaws(specs: list[Value]) -> Iterator[Flaw]:
    """`specs` have to be valid by the schema."""
    inputs = {
        stored.read_program_name(spec.data): spec for spec in specs if spec.data["role"] == "input"
    }
    names = set()
    for spec in specs:
        name = _child(spec, "name")
        if name.data in names:
            yield Flaw(f"two specs have the name {quote(name.data)}", name.content_span)
        names.add(name.data)
        flaws = [*_empty_ranges(spec), *_leaf_flaws(spec)]
        if spec.data["role"] == "output":
            partner = inputs.get(stored.read_program_name(spec.data))
            if partner and _lists_every_range(partner):
                flaws += _sizes_without_range(spec, partner)
        elif _lists_every_range(spec) or "guards" not in spec.data:
            flaws += _sizes_without_range(spec, spec)
        # A guard makes sense only on sound sizes.
        yield from flaws or list(_guard_flaws(spec)) or _contradictions(spec)
        yield from _misplaced_label(spec)


def _empty_ranges(spec: Value) -> Iterator[Flaw]:
    for ends in _items(spec, "ranges"):
        low, high = ends.data
        if low is not None and high is not None and low > high:
            message = f"the range of {quote(ends.key)} is empty: it starts at {low}, above {high}"
            yield Flaw(message, ends.span)


def _leaf_flaws(spec: Value) -> Iterator[Flaw]:
    for leaf in _items(spec, "leaves"):
        kinds = [kind for kind in _KINDS_OF_LEAF if kind in leaf.data]
        if len(kinds) > 1:
            second = _child(leaf, kinds[1])
            message = f"a leaf has either {kinds[0]!r} or {kinds[1]!r}"
            yield Flaw(message, second.key_span or second.span)
        dtype = leaf.data.get("dtype")
        if dtype is not None and not _DTYPE.fullmatch(dtype):
            yield Flaw(f"{quote(dtype)} is no dtype", _child(leaf, "dtype").content_span)
        for size in leaf.data.get("shape") or ():
            if not _is_size(size):
                value = _child(leaf, "shape", leaf.data["shape"].index(size))
                yield Flaw(f"{quote(size)} is no size", value.content_span)
        if not _is_expression(leaf.data.get("value", "0")):
            value = _child(leaf, "value")
            yield Flaw(f"{quote(value.data)} is no expression", value.content_span)


def _is_size(size: float | str) -> bool:
    match stored.read_size(size):
        case bool() | float() | Operation("and" | "or" | "not"):
            return False
        case int(number):
            return number >= 0
        case Operation(operator) if operator in COMPARISONS:
            return False
        case Unreadable():
            return _is_expression(str(size))
    return True


def _is_expression(text: str) -> bool:
    """What a release could not read of a model, it stored as it was, or cut short."""
    is_read = not isinstance(parse(text), Unreadable)
    return is_read or len(text) == LONGEST_KEPT_TEXT or is_well_formed(text)


def _lists_every_range(inputs: Value) -> bool:
    """A model that records guards has a range for each size. Other kinds of file need not."""
    return inputs.data.get("guards") is not None


def _sizes_without_range(spec: Value, inputs: Value) -> Iterator[Flaw]:
    known = {*map(Symbol, spec.data.get("ranges", ())), _UNKNOWN_SIZE}
    if spec is not inputs:
        known.update(map(Symbol, inputs.data.get("ranges", ())), _symbols(inputs))
    for leaf in _items(spec, "leaves"):
        if known.issuperset(symbols_of([stored.read_leaf(leaf.data)])):
            continue
        for size in _items(leaf, "shape") or [_child(leaf, "value")]:
            for symbol in symbols_in(parse(str(size.data))):
                if symbol not in known:
                    known.add(symbol)
                    message = f"the size {quote(symbol.name)} has no entry in 'ranges'"
                    yield Flaw(message, size.content_span)


def _guard_flaws(spec: Value) -> Iterator[Flaw]:
    used = _symbols(spec)
    for guard in _items(spec, "guards"):
        unknown = [symbol for symbol in symbols_in(parse(guard.data)) if symbol not in used]
        if not _is_expression(guard.data):
            yield Flaw(f"{quote(guard.data)} is no condition", guard.content_span)
        elif unknown:
            message = f"the guard names {quote(unknown[0].name)}, which is the size of no input"
            yield Flaw(message, guard.content_span)


def _contradictions(spec: Value) -> Iterator[Flaw]:
    """Guards of which it can be proved that no sizes meet them."""
    places = {parse(guard.data): guard for guard in _items(spec, "guards")}
    ranges = stored.read_constraints(spec.data).ranges
    by_symbol = {size: ends for size, ends in ranges.items() if isinstance(size, Symbol)}
    on_no_size = [[guard] for guard in places if not any(symbols_in(guard))]
    solver = Solver()
    for guards in (*on_no_size, *(group.guards for group in groups(by_symbol, list(places)))):
        if not guards:
            continue
        *others, last = guards
        if solver.decide(normal_condition(apply("not", last)), by_symbol, others).is_proved:
            company = "the ranges and the other guards" if others else "the ranges"
            message = f"no sizes meet {quote(places[last].data)} together with {company}"
            yield Flaw(message, places[last].content_span)


def _misplaced_label(spec: Value) -> Iterator[Flaw]:
    """The first label that is not that of its place in the tree."""
    contract, leaves = _contract(spec), _items(spec, "leaves")
    if contract is None or contract.tree.num_leaves != len(leaves):
        return
    labels = [row.label for row in leaf_rows(contract)]
    for leaf, expected in zip(leaves, labels, strict=True):
        found = leaf.data.get("label", expected)
        if found != expected:
            fault = "is out of order" if found in labels else "names no leaf"
            message = f"the label {quote(found)} {fault}: the tree has {quote(expected)} here"
            yield Flaw(message, _child(leaf, "label").content_span)
            return


def _contract(spec: Value) -> Contract | None:
    """Enough of it to give the labels. `None` for a fault that the rules on trees report."""
    try:
        document = json.loads(spec.data["tree"])
    except (ValueError, RecursionError):
        return None
    envelope = read_envelope(document)
    if not (envelope.root_at and envelope.is_valid and envelope.is_known_version):
        return None
    options = envelope.options._replace(namedtuple_fields=spec.data.get("namedtuple_fields", {}))
    reading = read_nodes(document[envelope.root_at[0]], options)
    if reading.malformed or reading.too_deep or any(node.problems for node in reading.distinct):
        return None
    names = spec.data.get("argument_names")
    contract = Contract(
        reading.spec,
        role=spec.data["role"],
        argument_names=names,
        has_named_kwargs="keyword_names" in spec.data,
    )
    has_wrong_names = names is not None and contract.call and contract.call.positional_names is None
    return None if has_wrong_names else contract


def _symbols(spec: Value) -> list[Symbol]:
    return symbols_of(map(stored.read_leaf, spec.data["leaves"]))


def _items(owner: Value, key: str) -> list[Value]:
    value = owner.get(key)
    return value.items if value else []


def _child(owner: Value, *steps: str | int) -> Value:
    return owner.nearest(steps)[0]
