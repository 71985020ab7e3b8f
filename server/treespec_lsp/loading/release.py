"""What one release of torch can load."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

ReleaseNumber = tuple[int, int]

UNLISTED = "*"
"""For the arguments of an operator that torch's list lacks: a generated one, or TorchScript's."""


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
        operators: Its aten operators, such as `add.Tensor`, each with the names of its arguments
            between spaces, or with `UNLISTED`.
        size_functions: The functions of torch's own that it reads in a symbolic size.
        file_sizes: Those of the files with its schema and its operators.
    """

    number: ReleaseNumber
    schema_version: tuple[int, int] | None
    schema: Mapping[str, SchemaClass]
    operators: Mapping[str, str]
    verifiers: Sequence[str]
    size_functions: Sequence[str]
    file_sizes: list[int]

    @property
    def name(self) -> str:
        return release_name(self.number)

    def has_operator(self, name: str) -> bool:
        """`name` is that of an aten operator without its namespace, such as `qr.default`."""
        return name.removesuffix(".default") in self.operators

    def arguments_of(self, operator: str) -> list[str] | None:
        """`None` if its list does not have the operator."""
        names = self.operators.get(operator.removesuffix(".default"), UNLISTED)
        return None if names == UNLISTED else names.split()


def release_number(version: str) -> ReleaseNumber | None:
    """`(2, 13)` for `2.13.0+cpu`."""
    found = re.match(r"([0-9]{1,3})\.([0-9]{1,3})", version)
    return (int(found[1]), int(found[2])) if found else None


def release_name(number: ReleaseNumber) -> str:
    return f"{number[0]}.{number[1]}"
