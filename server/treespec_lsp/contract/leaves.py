"""What a file states about the value that one leaf stands for."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from treespec_lsp.contract.sizes.expressions import Expression, spell


@dataclass(frozen=True)
class AtMost:
    """A size of which only the upper bound is recorded."""

    limit: int


Dimension: TypeAlias = Expression | AtMost


@dataclass(frozen=True)
class Tensor:
    """`None` stands for what the file does not say. `is_mutated` is true only if that is known."""

    dtype: str | None = None
    dimensions: tuple[Dimension, ...] | None = None
    is_mutated: bool = False

    @property
    def shape_text(self) -> str:
        sizes = self.dimensions
        return "" if sizes is None else f"[{', '.join(map(spell_dimension, sizes))}]"

    def __str__(self) -> str:
        return (self.dtype or "") + self.shape_text


@dataclass(frozen=True)
class Number:
    """A Python number that may differ from call to call."""

    type: Literal["int", "float", "bool"]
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
    def __str__(self) -> str:
        return ""


Leaf: TypeAlias = Tensor | Number | Constant | Encoded | Unknown
UNKNOWN = Unknown()


def spell_dimension(size: Dimension) -> str:
    return f"<={size.limit}" if isinstance(size, AtMost) else spell(size)


def caption(leaf: Leaf) -> str:
    """The text that follows a leaf's label: `float32[2, 3]`, or `= 5`."""
    return f"= {leaf}" if isinstance(leaf, Constant) else str(leaf)
