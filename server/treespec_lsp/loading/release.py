"""What one release of torch can load."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

ReleaseNumber = tuple[int, int]


class SchemaClass(NamedTuple):
    """A class of the schema by which torch reads a program's JSON.

    Attributes:
        members: The type of each field or variant, as in `Node`, `list Node` or `dict list int`.
            For an enum, the name of each number.
    """

    kind: Literal["record", "union", "enum"]
    members: Mapping[str, str]


class Release(NamedTuple):
    """What its loader knows. A part that is empty could not be read, and decides nothing.

    Attributes:
        operators: The aten operators that its list has, such as `add.Tensor`, each with the names
            of its arguments between spaces.
        unlisted_operators: The other aten operators, which are generated or are TorchScript's.
        size_functions: The functions of torch's own that it reads in a symbolic size.
        file_sizes: Those of the files with its schema and its operators.
    """

    number: ReleaseNumber
    schema_version: tuple[int, int] | None
    schema: Mapping[str, SchemaClass]
    operators: Mapping[str, str]
    unlisted_operators: Collection[str]
    verifiers: Sequence[str]
    size_functions: Sequence[str]
    file_sizes: list[int]

    @property
    def name(self) -> str:
        return release_name(self.number)

    def has_operator(self, name: str) -> bool:
        """`name` is that of an aten operator without its namespace, such as `qr.default`."""
        listed = name.removesuffix(".default")
        return listed in self.operators or listed in self.unlisted_operators

    def arguments_of(self, operator: str) -> list[str] | None:
        """`None` if its list does not have the operator."""
        names = self.operators.get(operator.removesuffix(".default"))
        return None if names is None else names.split()


def release_number(version: str) -> ReleaseNumber | None:
    """`(2, 13)` for `2.13.0+cpu`."""
    found = re.match(r"([0-9]{1,3})\.([0-9]{1,3})", version)
    return (int(found[1]), int(found[2])) if found else None


def release_name(number: ReleaseNumber) -> str:
    return f"{number[0]}.{number[1]}"
