"""What a node is: its place, its leaves, its subtree as Python, and where its type comes from."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import COLUMNS, Reference, count, print_spec
from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.contract.leaves import caption
from treespec_lsp.features.absent_packages import absent_library
from treespec_lsp.features.markup import Block, CodeBlock, InlineCode, Paragraph, with_code
from treespec_lsp.rules.framework.named_types import REGISTERED_ROLES, type_info
from treespec_lsp.rules.framework.type_wording import description
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.specs.spec import Spec
from treespec_lsp.specs.spots import child_named_at, references_of, spec_at, spot_at
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes

MOST_NODES = 200
MOST_LINES = 60
MOST_SIGNATURE_NODES = 5000

_LONGEST_KEY = 200
_KEY_OF_STRING = re.compile(r'"([^"]*)"\s*:\s*"\Z')


class Hover(NamedTuple):
    """`span` is what to highlight meanwhile; `None` leaves that to the editor."""

    blocks: list[Block]
    span: Span | None


def hover(specs: Sequence[LocatedSpec], offset: int, types: "KnownTypes | None") -> Hover | None:
    """Describe the node at `offset`. `types` is `None` while they are not known yet."""
    spot = spot_at(specs, offset)
    if spot is None:
        spec, key = spec_at(specs, offset), None  # The envelope stands for the root.
        if spec is None:
            spec, key = _spec_keyed_at(specs, offset)
        if spec is None or not spec.nodes:
            return None
        return Hover(list(_describe(specs, NodeRef(spec), types)), key)
    blocks = list(_describe(specs, child_named_at(spot) or spot.ref, types))
    if spot.ref.is_leaf:
        return Hover(blocks, spot.ref.span)
    is_token = spot.is_key or not isinstance(spot.cursor.value.data, list | dict)
    return Hover(blocks, spot.span if is_token else None)


def _spec_keyed_at(
    specs: Sequence[LocatedSpec], offset: int
) -> tuple[LocatedSpec | None, Span | None]:
    """The spec in the string whose JSON key is at `offset`, and that key."""
    for spec in specs:
        start = spec.embedding.to_file(Span(0, 0)).start
        if offset < start <= offset + _LONGEST_KEY:
            key = _KEY_OF_STRING.search(spec.document.text, max(start - _LONGEST_KEY, 0), start)
            if key and key.start() <= offset <= key.end(1):
                return spec, Span(*key.span(1))
    return None, None


def summary(ref: NodeRef) -> str:
    """`leaf 3, float32[2, 4]`, or `dict, leaves 3-5`."""
    return ", ".join(filter(None, [_leaves(ref), _leaf_caption(ref)]))


def _leaf_caption(ref: NodeRef) -> str:
    leaf = ref.leaf
    return "" if leaf is None else caption(leaf)


def _leaves(ref: NodeRef) -> str:
    leaves = ref.leaf_numbers
    if ref.is_leaf:
        return f"leaf {leaves.start}"
    if len(leaves) > 1:
        return f"{ref.node.kind.label}, leaves {leaves.start}-{leaves[-1]}"
    return f"{ref.node.kind.label}, {f'leaf {leaves.start}' if leaves else 'no leaves'}"


def _describe(
    specs: Sequence[LocatedSpec], ref: NodeRef, types: "KnownTypes | None"
) -> Iterator[Block]:
    spec, name, key_path = ref.spec, ref.label, ref.key_path
    stated = _leaf_caption(ref)
    heading: Paragraph = [InlineCode(name or "root", is_bold=True), f": {_leaves(ref)}"]
    yield [*heading, ", ", InlineCode(stated)] if stated else heading
    yield from _drawing(ref)
    if key_path and key_path != name:
        yield ["Key path: ", InlineCode(key_path)]
    if spec.role == "input":
        yield from _signature(spec, [each for each in specs if each.program is spec.program])
    elif call := _bare_call(ref):
        yield ["Called as ", InlineCode(call)]
    for reference in references_of(ref.node):
        if reference.role in REGISTERED_ROLES:
            yield _origin(spec, reference, types)


def _drawing(ref: NodeRef) -> Iterator[Block]:
    spec, index = ref.spec, ref.index
    size = ref.end - index
    shown = min(size, MOST_NODES)
    while True:
        nodes = spec.nodes[index : index + shown]
        lines = print_spec(nodes, spec.tree.none_is_leaf, COLUMNS).split("\n")
        if len(lines) <= MOST_LINES or shown == 1:
            break
        shown //= 2
    # One node alone is too long when its context is drawn.
    yield CodeBlock(lines if len(lines) <= MOST_LINES else [*lines[:MOST_LINES], "..."])
    if shown < size or len(lines) > MOST_LINES:
        note = f"Cut after {shown:,} of {count(size, 'node')}. "
        yield [note, InlineCode("treespec show"), " prints them all."]


def _signature(inputs: Spec, sides: Sequence[Spec]) -> Iterator[Block]:
    program = [spec for spec in sides if spec.is_valid]
    if inputs.is_valid and sum(len(spec.nodes) for spec in program) <= MOST_SIGNATURE_NODES:
        lines = file_signature(program, None)
        yield ["Signature:"]
        yield CodeBlock(lines if len(lines) <= MOST_LINES else [*lines[:MOST_LINES], "..."])


def _bare_call(ref: NodeRef) -> str | None:
    spec, call = ref.spec, ref.spec.contract.call
    # A bare spec may have the shape of a call by chance, so only its top suggests one.
    if call is None or ref.index not in (0, call.args, call.kwargs):
        return None
    positional = [f"args[{each}]" for each in range(min(spec.nodes[call.args].arity, MOST_NODES))]
    keywords = [f"{name}=..." for name in spec.nodes[call.kwargs].context[:MOST_NODES]]
    return f"forward({', '.join([*positional, *keywords])})"


def _origin(spec: Spec, reference: Reference, types: "KnownTypes | None") -> Paragraph:
    if types is None:
        return [InlineCode(reference.name), ": the Python files are still being read."]
    info = type_info(spec, reference, types)
    # The diagnostic beside the hover gives the cause.
    if info.status == "unregistered" and not absent_library(info):
        return [InlineCode(reference.name), " is not registered."]
    return [InlineCode(reference.name), ": ", *with_code(description(info))]
