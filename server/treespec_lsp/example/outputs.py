"""Writes the assertions on the shapes of what a program gives."""

from collections.abc import Iterator, Sequence

from treespec_core._internal import DEQUE, LEAF, LIST, TUPLE, Node, UnresolvedTuple
from treespec_lsp.contract.leaves import AtMost, Constant, Leaf, Number, Tensor
from treespec_lsp.contract.model import Contract
from treespec_lsp.contract.sizes.expressions import Operation
from treespec_lsp.example import code
from treespec_lsp.example.classes import Classes
from treespec_lsp.example.code import Preamble
from treespec_lsp.example.sizes import SizeVariables

_FEWEST_LEAVES_IN_A_LOOP = 4


class OutputWriter:
    """`leaves_import` is the statement that gives the library's function `tree_leaves`."""

    def __init__(
        self,
        outputs: Contract,
        sizes: SizeVariables,
        classes: Classes,
        preamble: Preamble,
        leaves_import: str,
    ) -> None:
        self._outputs, self._sizes, self._classes = outputs, sizes, classes
        self._preamble, self._leaves_import = preamble, leaves_import

    def of_tree(self) -> list[str]:
        """For a `result` that has the structure of the outputs."""
        lines = list(self._assertions(0, "result"))
        leaves = map(self._outputs.leaf, range(self._outputs.tree.num_leaves))
        if lines or all(isinstance(leaf, Constant | Number) for leaf in leaves):
            return lines
        return [
            "# The file does not record the shapes of the outputs.",
            f"assert len({self._leaves_of('result')}) == {self._outputs.tree.num_leaves}",
        ]

    def of_flat_list(self, start: int) -> list[str]:
        """For a `result` that lists the leaves from `start` on."""
        leaves = enumerate(self._outputs.leaves, start)
        return [
            line for number, leaf in leaves for line in self._of_leaf(leaf, f"result[{number}]")
        ]

    def _assertions(self, index: int, value: str) -> Iterator[str]:
        outputs = self._outputs
        node = outputs.nodes[index]
        leaves = list(map(outputs.leaf, outputs.extents.leaf_range(index)))
        if node is LEAF:
            yield from self._of_leaf(leaves[0], value)
            return
        children = self._children(node, value)
        is_alike = len({tuple(self._of_leaf(leaf, "leaf")) for leaf in set(leaves)}) == 1
        if is_alike and len(leaves) >= (_FEWEST_LEAVES_IN_A_LOOP if children else 2):
            body = self._of_leaf(leaves[0], "leaf")
            if body:
                yield f"for leaf in {self._leaves_of(value)}:"
                yield from (f"    {line}" for line in body)
        elif children is None:
            for number, leaf in enumerate(leaves):
                if isinstance(leaf, Tensor) and leaf.dimensions is not None:
                    yield from self._of_leaf(leaf, f"{self._leaves_of(value)}[{number}]")
        else:
            for child, inner in zip(outputs.extents.children(index), children, strict=True):
                yield from self._assertions(child, inner)

    def _children(self, node: Node, value: str) -> Sequence[str] | None:
        """Code for each child of `value`; `None` if only its library can take it apart."""
        fields = self._classes.fields(node)
        if fields is not None:
            return [code.attribute(value, name) for name in fields]
        if node.kind in (TUPLE, LIST, DEQUE) or isinstance(node.kind, UnresolvedTuple):
            return [f"{value}[{position}]" for position in range(node.arity)]
        keys = None if node.kind.is_custom else node.kind.names(node)
        if keys is not None and all(map(code.has_literal, keys)):
            return [f"{value}[{code.literal(key)}]" for key in keys]
        return None

    def _of_leaf(self, leaf: Leaf, value: str) -> list[str]:
        if not isinstance(leaf, Tensor) or leaf.dimensions is None:
            return []
        sizes = list(map(self._sizes.code, leaf.dimensions))
        if None not in sizes and not any(isinstance(size, AtMost) for size in leaf.dimensions):
            return [f"assert {value}.shape == {code.one_line(code.tuple_of(map(str, sizes)))}"]
        lines = [f"assert {value}.ndim == {len(sizes)}"]
        for axis, size in enumerate(leaf.dimensions):
            if isinstance(size, AtMost):
                lines.append(f"assert {value}.shape[{axis}] <= {size.limit}")
            elif sizes[axis] is not None:
                is_choice = isinstance(size, Operation) and size.operator == "if"
                expected = f"({sizes[axis]})" if is_choice else sizes[axis]
                lines.append(f"assert {value}.shape[{axis}] == {expected}")
        return lines

    def _leaves_of(self, value: str) -> str:
        self._preamble.imports.add(self._leaves_import)
        return f"tree_leaves({value})"
