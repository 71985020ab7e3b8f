"""What the structure view shows of one spec: a summary, and a page at a time of its rows.

Every string here is ready to display: one line, with control characters spelt out.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from attrs import frozen

from treespec_core._internal import count
from treespec_lsp.contract.labels import leaf_rows, step
from treespec_lsp.contract.leaves import Constant, Encoded, Leaf, Number, Tensor
from treespec_lsp.diagnostics import Diagnostic, Severity, details_of
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.nodes import NodeRef
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.inert import inert
from treespec_lsp.text.lines import Span

Item = TypeVar("Item")

NodePath = tuple[int, ...]
"""Which child to take at each level. Unlike a node's index, it outlasts most edits."""

_LONGEST_TEXT = 1000
# A node with more children starts folded, and so does each of those children.
_MOST_UNFOLDED = 16
_TITLES = {"input": "Inputs", "output": "Outputs", "sample": "Sample", None: "Structure"}
_COLUMNS = ("dtype", "shape", "encoding", "value")

# Each keystroke in the filter searches these, and they take far longer to make than to search.
_searched_labels: WeakKeyDictionary[Spec, list[str]] = WeakKeyDictionary()


@frozen
class Page(Generic[Item]):
    """Some consecutive items of a list, and the length of all of it."""

    total: int
    items: Sequence[Item]


@frozen
class Summary:
    """`columns` are those of a `LeafEntry` that the file has something to say in."""

    title: str
    caption: str
    leaf_count: int
    columns: list[str]
    has_valid_shape: bool


@frozen
class TreeRow:
    """A node that no fold hides. `is_open` is `None` if it has no children.

    `severity` and `problem` are those of the worst diagnostic on the node, if it has one.
    """

    path: NodePath
    level: int
    position: int
    parent_row: int | None
    siblings: int
    key: str
    type: str
    detail: str
    leaves: str
    is_open: bool | None
    severity: Severity | None
    problem: str


@frozen
class LeafEntry:
    path: NodePath
    number: int
    label: str
    dtype: str
    shape: str
    encoding: str
    value: str


class SpecStructure:
    """Answers the view's questions about a spec that has a tree."""

    def __init__(self, spec: Spec, diagnostics: Sequence[Diagnostic]) -> None:
        self.spec = spec
        self._diagnostics = diagnostics
        self._call = spec.contract.call

    def summary(self) -> Summary:
        spec = self.spec
        leaf_count = spec.tree.num_leaves
        rows = list(map(_cells, set(map(spec.leaf, range(len(spec.contract.leaves))))))
        columns = [column for column in _COLUMNS if any(column in row for row in rows)]
        namespace = spec.namespace and f"namespace {spec.namespace!r}"
        notation = f"{spec.dialect} dialect" if isinstance(spec, LocatedSpec) else spec.notation
        caption = " · ".join(filter(None, [spec.name, notation, namespace]))
        title = _TITLES[spec.role]
        return Summary(title, displayed(caption), leaf_count, columns, spec.has_valid_shape)

    def tree_rows(self, window: slice, folds: Mapping[NodePath, bool]) -> Page[TreeRow]:
        """`folds` says of each node that the user folded or unfolded whether it is open."""
        chosen = {}
        for path, is_open in folds.items():
            if ref := self._node_at(path):
                chosen[ref.index] = is_open
        nodes, ends = self.spec.nodes, self.spec.extents.ends
        visible: list[int] = []
        index = 0
        while index < len(nodes):
            if index in self._hidden:
                index += 1
                continue
            visible.append(index)
            index = index + 1 if self._is_open(index, chosen) else ends[index]
        rows = [
            self._tree_row(NodeRef(self.spec, each), visible, chosen) for each in visible[window]
        ]
        return Page(len(visible), rows)

    def leaves(self, window: slice, query: str = "") -> Page[LeafEntry]:
        """The leaves whose labels hold `query`, in whichever case."""
        numbers: Sequence[int] = range(self.spec.tree.num_leaves)
        if wanted := query.casefold():
            numbers = [number for number, text in enumerate(self._labels()) if wanted in text]
        return Page(len(numbers), [self._leaf(number) for number in numbers[window]])

    def span(self, path: NodePath) -> Span | None:
        """What to select in the file for a node."""
        ref = self._node_at(path)
        return ref.span if ref else None

    def _node_at(self, path: NodePath) -> NodeRef | None:
        """`None` if an edit has removed the node."""
        ref = NodeRef(self.spec)
        for position in path:
            if not 0 <= position < ref.node.arity:
                return None
            ref = ref.child(position)
        return ref

    @cached_property
    def _hidden(self) -> set[int]:
        """The three nodes that only group a program's arguments, unless one has a problem."""
        call = self._call if self.spec.role else None
        groups = {0, call.args, call.kwargs} if call else set()
        return groups if groups.isdisjoint(self._problems) else set()

    @cached_property
    def _problems(self) -> dict[int, Diagnostic]:
        """The worst diagnostic of each node that has one."""
        found: dict[int, Diagnostic] = {}
        if not isinstance(self.spec, LocatedSpec):
            return found
        for each in sorted(self._diagnostics, key=lambda each: each.severity != "error"):
            if (index := self.spec.node_at(details_of(each).span.start)) is not None:
                found.setdefault(index, each)
        return found

    @cached_property
    def _above_problems(self) -> set[int]:
        """These start unfolded, so that every faulty node is in sight."""
        lineage = self.spec.extents.lineage
        return {above for index in self._problems for above in lineage(index) if above != index}

    def _labels(self) -> list[str]:
        if self.spec not in _searched_labels:
            rows = leaf_rows(self.spec.contract)
            _searched_labels[self.spec] = [inert(row.label).casefold() for row in rows]
        return _searched_labels[self.spec]

    def _is_open(self, index: int, chosen: Mapping[int, bool]) -> bool | None:
        nodes = self.spec.nodes
        if not nodes[index].arity:
            return None
        if index in chosen or index == 0 or index in self._above_problems:
            return chosen.get(index, True)
        parent = nodes[self.spec.extents.parents[index]]
        return max(nodes[index].arity, parent.arity) <= _MOST_UNFOLDED

    def _tree_row(self, ref: NodeRef, visible: list[int], chosen: Mapping[int, bool]) -> TreeRow:
        if ref.is_leaf:
            type_name, detail = "", str(ref.leaf) or "*"
        else:
            kind = ref.node.kind
            type_name = kind.label
            detail = "" if kind.type is type(None) else count(ref.node.arity, "item")
        path, parent, problem = _path(ref), ref.parent, self._problems.get(ref.index)
        level = len(path) - 2 if self._hidden else len(path)
        position, siblings = self._place_among_siblings(ref)
        return TreeRow(
            path,
            level,
            position,
            bisect_left(visible, parent.index) if parent and level else None,
            siblings,
            displayed(self._key(ref)),
            displayed(type_name),
            displayed(detail),
            _leaf_numbers(ref.leaf_numbers),
            self._is_open(ref.index, chosen),
            problem.severity if problem else None,
            displayed(problem.message) if problem else "",
        )

    def _place_among_siblings(self, ref: NodeRef) -> tuple[int, int]:
        """Its position, and their number. The arguments of a call are one list."""
        parent, call = ref.parent, self._call
        if parent is None:
            return 0, 1
        if call is None or parent.index not in self._hidden:
            return ref.position, parent.node.arity
        positional, keywords = (self.spec.nodes[each].arity for each in (call.args, call.kwargs))
        before = positional if parent.index == call.kwargs else 0
        return before + ref.position, positional + keywords

    def _key(self, ref: NodeRef) -> str:
        parent, call = ref.parent, self._call
        if parent is None:
            return ""
        if call and (
            parent.index == 0
            or parent.index in self._hidden
            or (parent.index == call.args and call.positional_names)
            or (parent.index == call.kwargs and call.has_named_kwargs)
        ):
            return ref.label
        return step(parent.node, ref.position).removeprefix(".")

    def _leaf(self, number: int) -> LeafEntry:
        ref = NodeRef(self.spec, self.spec.contract.leaf_index(number))
        cells = _cells(self.spec.leaf(number))
        texts = (displayed(cells.get(column, "")) for column in _COLUMNS)
        return LeafEntry(_path(ref), number, displayed(ref.label or "*"), *texts)


def _path(ref: NodeRef) -> NodePath:
    extents = ref.spec.extents
    return tuple(extents.positions[each] for each in extents.lineage(ref.index))


def _leaf_numbers(numbers: range) -> str:
    if len(numbers) > 1:
        return f"#{numbers[0]}\N{EN DASH}{numbers[-1]}"
    return f"#{numbers[0]}" if numbers else ""


def _cells(leaf: Leaf) -> dict[str, str]:
    """The text of each column in which the file has something to say."""
    cells: dict[str, str | None] = {}
    match leaf:
        case Tensor(dtype):
            cells = {"dtype": dtype, "shape": leaf.shape_text}
        case Number():
            cells = {"dtype": str(leaf)}
        case Encoded(encoding):
            cells = {"encoding": encoding}
        case Constant():
            cells = {"value": str(leaf)}
    return {column: text for column, text in cells.items() if text}


def displayed(text: str) -> str:
    """`text` as one harmless line. A long one loses its middle, as both ends tell it apart."""
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}…{text[-_LONGEST_TEXT // 2 :]}"
    return inert(text)
