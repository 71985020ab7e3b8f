"""What a file states about the value that one leaf stands for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

from treespec_lsp.contract.sizes.expressions import Expression, Symbol, spell, symbols_in


@dataclass(frozen=True)
class AtMost:
    """A size of which only the upper bound is recorded."""

    limit: int


Dimension: TypeAlias = Expression | AtMost


@dataclass(frozen=True)
class Tensor:
    """`None` stands for what the file does not say. A `device` reads as `cpu` or `cuda:0`."""

    dtype: str | None = None
    dimensions: tuple[Dimension, ...] | None = None
    is_mutated: bool | None = False
    device: str | None = None

    @property
    def shape_text(self) -> str:
        sizes = self.dimensions
        return "" if sizes is None else f"[{', '.join(map(spell_dimension, sizes))}]"

    def __str__(self) -> str:
        return (self.dtype or "") + self.shape_text


@dataclass(frozen=True)
class Number:
    """A Python number that may differ from call to call: an `int`, a `float` or a `bool`."""

    type: str
    value: Expression | None = None

    def __str__(self) -> str:
        return self.type if self.value is None else f"{self.type}({spell(self.value)})"


@dataclass(frozen=True, eq=False)
class Constant:
    """A value that was fixed at export. 1, 1.0 and True are different ones, and NaN is one."""

    value: int | float | str | bool | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(repr(self.value))

    def __str__(self) -> str:
        return repr(self.value)[:60]


@dataclass(frozen=True)
class Encoded:
    """An item of a data set's sample, and the name of the serializer that wrote it."""

    encoding: str

    def __str__(self) -> str:
        return self.encoding


@dataclass(frozen=True)
class Unknown:
    """Some files say of a leaf only that it is no tensor."""

    is_no_tensor: bool = False

    def __str__(self) -> str:
        return ""


Leaf: TypeAlias = Tensor | Number | Constant | Encoded | Unknown
UNKNOWN, NO_TENSOR = Unknown(), Unknown(is_no_tensor=True)


def device_type(device: str) -> str:
    """`cuda` for `cuda:1`. Which of its GPUs a process uses is no part of a contract."""
    return device.partition(":")[0]


def sizes_of(leaf: Leaf) -> tuple[Dimension, ...]:
    """The dimensions of a tensor, or the value of a number."""
    if isinstance(leaf, Tensor):
        return leaf.dimensions or ()
    return (leaf.value,) if isinstance(leaf, Number) and leaf.value is not None else ()


def symbols_of(leaves: Iterable[Leaf]) -> list[Symbol]:
    """In the order of their first use."""
    sizes = dict.fromkeys(size for leaf in leaves for size in sizes_of(leaf))
    expressions = (size for size in sizes if not isinstance(size, AtMost))
    return list(dict.fromkeys(symbol for size in expressions for symbol in symbols_in(size)))


def with_sizes(leaf: Leaf, change: Callable[[Expression], Expression]) -> Leaf:
    """The leaf with `change` made to each of its sizes that is an expression."""
    if isinstance(leaf, Tensor) and leaf.dimensions:
        sizes = (
            size if isinstance(size, int | AtMost) else change(size) for size in leaf.dimensions
        )
        return replace(leaf, dimensions=tuple(sizes))
    if isinstance(leaf, Number) and leaf.value is not None:
        return replace(leaf, value=change(leaf.value))
    return leaf


def spell_dimension(size: Dimension) -> str:
    return f"<={size.limit}" if isinstance(size, AtMost) else spell(size)


def caption(leaf: Leaf) -> str:
    """The text that follows a leaf's label: `float32[2, 3]`, or `= 5`."""
    return f"= {leaf}" if isinstance(leaf, Constant) else str(leaf)
