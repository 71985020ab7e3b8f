"""What the structure view shows of one spec: a summary, and a page at a time of its rows.

Every string here is ready to display: one line, with control characters spelt out.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from attrs import frozen

from treespec_core._internal import LEAF, count
from treespec_lsp.contract.labels import label, leaf_rows, step
from treespec_lsp.contract.leaves import Constant, Encoded, Leaf, Number, Tensor
from treespec_lsp.diagnostics import Diagnostic, Severity, details_of
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Site, Spec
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


class Structure:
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
        chosen = {self._node_at(path): is_open for path, is_open in folds.items()}
        nodes, ends = self.spec.nodes, self.spec.extents.ends
        visible: list[int] = []
        index = 0
        while index < len(nodes):
            if index in self._hidden:
                index += 1
                continue
            visible.append(index)
            index = index + 1 if self._is_open(index, chosen) else ends[index]
        rows = [self._tree_row(each, visible, chosen) for each in visible[window]]
        return Page(len(visible), rows)

    def leaves(self, window: slice, query: str = "") -> Page[LeafEntry]:
        """The leaves whose labels hold `query`, in whichever case."""
        numbers: Sequence[int] = range(self.spec.tree.num_leaves)
        if wanted := query.casefold():
            numbers = [number for number, text in enumerate(self._labels()) if wanted in text]
        return Page(len(numbers), [self._leaf(number) for number in numbers[window]])

    def span(self, path: NodePath) -> Span | None:
        """What to select in the file for a node."""
        index = self._node_at(path)
        return None if index is None else self.spec.span(Site(index))

    def _node_at(self, path: NodePath) -> int | None:
        """The index of a node; `None` if an edit has removed it."""
        index = 0
        for position in path:
            if not 0 <= position < self.spec.nodes[index].arity:
                return None
            index = self.spec.contract.child_index(index, position)
        return index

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
        for each in sorted(self._diagnostics, key=lambda it: it.severity != "error"):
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

    def _is_open(self, index: int, chosen: Mapping[int | None, bool]) -> bool | None:
        nodes = self.spec.nodes
        if not nodes[index].arity:
            return None
        if index in chosen or index == 0 or index in self._above_problems:
            return chosen.get(index, True)
        parent = nodes[self.spec.extents.parents[index]]
        return max(nodes[index].arity, parent.arity) <= _MOST_UNFOLDED

    def _tree_row(
        self, index: int, visible: list[int], chosen: Mapping[int | None, bool]
    ) -> TreeRow:
        spec, extents = self.spec, self.spec.extents
        node, parent, leaves = spec.nodes[index], extents.parents[index], extents.leaf_range(index)
        if node is LEAF:
            type_name, detail = "", str(spec.leaf(leaves.start)) or "*"
        else:
            type_name = node.kind.label
            detail = "" if node.kind.type is type(None) else count(node.arity, "item")
        ends = dict.fromkeys([*leaves[:1], *leaves[-1:]])
        problem = self._problems.get(index)
        path, call = self._path(index), self._call
        level, position, siblings = (
            len(path),
            sum(path[-1:]),
            spec.nodes[parent].arity if index else 1,
        )
        if call and self._hidden:
            level -= 2
            if level == 0:
                positional = spec.nodes[call.args].arity
                position += positional if parent == call.kwargs else 0
                siblings = positional + spec.nodes[call.kwargs].arity
        return TreeRow(
            path,
            level,
            position,
            bisect_left(visible, parent) if level else None,
            siblings,
            displayed(self._key(index)) if index else "",
            displayed(type_name),
            displayed(detail),
            "#" + "\N{EN DASH}".join(map(str, ends)) if ends else "",
            self._is_open(index, chosen),
            problem.severity if problem else None,
            displayed(problem.message) if problem else "",
        )

    def _key(self, index: int) -> str:
        call, extents = self._call, self.spec.extents
        parent = extents.parents[index]
        if call and (
            parent == 0
            or parent in self._hidden
            or (parent == call.args and call.positional_names)
            or (parent == call.kwargs and call.has_named_kwargs)
        ):
            return label(self.spec.contract, index)
        return step(self.spec.nodes[parent], extents.positions[index]).removeprefix(".")

    def _leaf(self, number: int) -> LeafEntry:
        index = self.spec.contract.leaf_index(number)
        cells = _cells(self.spec.leaf(number))
        name = displayed(label(self.spec.contract, index) or "*")
        return LeafEntry(
            self._path(index), number, name, *(displayed(cells.get(it, "")) for it in _COLUMNS)
        )

    def _path(self, index: int) -> NodePath:
        extents = self.spec.extents
        return tuple(extents.positions[each] for each in extents.lineage(index))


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
