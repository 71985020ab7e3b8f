"""Prints contracts as a person would write the call."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from treespec_core._internal import COLUMNS, LEAF, Doc, Group, lay_out
from treespec_lsp.contract.labels import leaf_rows
from treespec_lsp.contract.leaves import Constant, Leaf, Tensor, device_type, symbols_of
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.program import Program
from treespec_lsp.contract.signature.normal_form import normalise_program
from treespec_lsp.contract.signature.unrecorded import unrecorded
from treespec_lsp.contract.sizes.expressions import spell

_SHORTEST_RUN = 4
_INDENT = "    "
_NUMBER = re.compile(r"\d{1,9}")


def signature_lines(program: Program) -> list[str]:
    """The lines may hold any text of the file, so make them inert before you show them."""
    program = normalise_program(program)
    inputs, outputs = program.inputs, program.outputs
    if inputs and inputs.call is None:
        lines = _lay_out(_draw(inputs, 0), f"{inputs.role or inputs.name or 'tree'} = ")
    else:
        lines = _call(program.name or "forward", inputs)
        if outputs:
            lines[-1:] = _lay_out(_draw(outputs, 0), f"{lines[-1]} -> ")
    if inputs:
        mutated = [label for label, tensor in _labelled_tensors(inputs) if tensor.is_mutated]
        lines += _listed("where ", where_clauses(inputs))
        lines += _listed("mutates ", mutated)
    return lines + _device_lines(program) + _comments(program)


def where_clauses(inputs: Contract) -> list[str]:
    """The ranges and guards of a normal form. That a size is not negative goes without saying."""
    clauses = []
    for symbol, (low, high) in inputs.constraints.ranges.items():
        before = f"{low} <= " if low else ""
        after = "" if high is None else f" <= {high}"
        if before or after:
            clauses.append(before + spell(symbol) + after)
    return clauses + list(map(spell, inputs.constraints.guards or ()))


def one_line(contract: Contract, root: int) -> str:
    """The part of a normal form under the node `root`."""
    return lay_out(_fold(_draw(contract, root)), None)


def _comments(program: Program) -> list[str]:
    lines = []
    if program.inputs and program.facts.takes_flat_list:
        lines.append("# The runtime takes the leaves as one list, in this order.")
    is_dynamic = program.inputs and symbols_of(program.inputs.leaves)
    if is_dynamic and program.facts.made_for == "aotinductor":
        lines.append("# With AOTI_RUNTIME_CHECK_INPUTS=1, each letter has to be at least 2.")
    if program.outputs:
        from_data = list(map(spell, program.outputs.constraints.ranges))
        lines += _listed("# Depends on the data: ", from_data, "#   ")
    aspects = (aspect for side in program.contracts for aspect in unrecorded(side, program.facts))
    return lines + _listed("# The file does not record: ", list(dict.fromkeys(aspects)), "#   ")


def _device_lines(program: Program) -> list[str]:
    """Each device but the CPU. Its tensors are listed, unless it has them all."""
    leaves = (leaf for side in program.contracts for leaf in side.leaves)
    used = dict.fromkeys(leaf.device for leaf in leaves if isinstance(leaf, Tensor) and leaf.device)
    lines = []
    for device in used:
        if device_type(device) == "cpu":
            continue
        if len(used) == 1:
            return [f"on {device}"]
        tensors = (each for side in program.contracts for each in _labelled_tensors(side))
        labels = [label for label, tensor in tensors if tensor.device == device]
        lines += _listed(f"on {device}: ", labels)
    return lines


def _labelled_tensors(contract: Contract) -> Iterator[tuple[str, Tensor]]:
    for row, leaf in zip(leaf_rows(contract), contract.leaves, strict=False):
        if isinstance(leaf, Tensor):
            yield row.label, leaf


def _call(name: str, inputs: Contract | None) -> list[str]:
    if inputs is None or (call := inputs.call) is None:
        return [f"{name}(...)"]
    positional = inputs.extents.children(call.args)
    keywords = inputs.extents.children(call.kwargs)
    names = call.positional_names or [f"arg{position}" for position in range(len(positional))]
    items: list[tuple[str, Doc]] = [
        (f"{name}: ", _draw(inputs, index)) for name, index in zip(names, positional, strict=True)
    ]
    if positional and keywords:
        items.append(("", "/, *"))
    elif positional or keywords:
        items.append(("", "/" if positional else "*"))
    named = zip(inputs.nodes[call.kwargs].context, keywords, strict=True)
    items += [(f"{keyword}: ", _draw(inputs, index)) for keyword, index in named]
    # Half a line is left for the result.
    call_doc = _fold(Group(f"{name}(", items, ")"))
    whole = lay_out(call_doc, None)
    if len(whole) <= COLUMNS // 2 + len(name):
        return [whole]
    assert isinstance(call_doc, Group)
    inside = (line for label, doc in call_doc.items for line in _lay_out(doc, label, ","))
    return [f"{name}(", *(_INDENT + line for line in inside), ")"]


def _draw(contract: Contract, root: int) -> Doc:
    extents = contract.extents
    drawn: list[Doc] = []
    for index in reversed(range(root, extents.ends[root])):
        node = contract.nodes[index]
        if node is LEAF:
            drawn.append(_leaf_text(contract.leaf(extents.leaves_before[index])))
            continue
        doc = node.kind.draw(node, [drawn.pop() for _ in range(node.arity)])
        if node.kind.has_tags and isinstance(doc, Group):
            settings = node.kind.settings(node).items()
            unset = [(f"{name}=", "None") for name, value in settings if value is None]
            doc = Group(doc.opener, [*doc.items, *unset], doc.closer)
        drawn.append(doc)
    return drawn[0]


def _leaf_text(leaf: Leaf) -> str:
    return repr(leaf.value) if isinstance(leaf, Constant) else str(leaf) or "Any"


def _fold(top: Doc) -> Doc:
    """Shorten every long run of alike items. It uses no recursion, since a tree may be deep."""
    groups = [top] if isinstance(top, Group) else []
    for group in groups:
        groups += [doc for _, doc in group.items if isinstance(doc, Group)]
    folded: dict[Doc, Doc] = {}
    for group in reversed(groups):
        items = [(label, folded.get(doc, doc)) for label, doc in group.items]
        if len(items) >= _SHORTEST_RUN:
            items = list(_without_runs(items))
        folded[group] = Group(group.opener, items, group.closer, group.lone_comma)
    return folded.get(top, top)


def _without_runs(items: list[tuple[str, Doc]]) -> Iterator[tuple[str, Doc]]:
    """Items with keys are alike only if the keys count up, as `layer0`, `layer1` do."""

    def likeness(position: int) -> tuple[str, str]:
        label, doc = items[position]
        counted = _NUMBER.sub(lambda number: f"<{int(number[0]) - position}>", label, 1)
        return counted, lay_out(doc, None)

    for _, positions in groupby(range(len(items)), likeness):
        run = [items[position] for position in positions]
        if len(run) < _SHORTEST_RUN:
            yield from run
        elif run[0][0]:
            yield from (run[0], ("", f"... {len(run) - 2:,} more alike"), run[-1])
        else:
            yield from (run[0], ("", f"... {len(run) - 1:,} more alike"))


def _lay_out(doc: Doc, before: str, after: str = "") -> list[str]:
    lines = lay_out(_fold(doc), COLUMNS, before, after).split("\n")
    # The engine indents by two spaces, and Python by four.
    return [" " * (len(line) - len(line.lstrip(" "))) + line for line in lines]


def _listed(lead: str, items: Sequence[str], indent: str = _INDENT) -> list[str]:
    """`items` with commas, on as few lines as they fit."""
    lines = [lead + items[0]] if items else []
    for item in items[1:]:
        lines[-1] += ","
        if len(lines[-1]) + len(item) < COLUMNS:
            lines[-1] += f" {item}"
        else:
            lines.append(indent + item)
    return lines
