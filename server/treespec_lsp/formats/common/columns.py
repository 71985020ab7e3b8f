"""Looks at all the JSON values of one role at once, such as the target of every node of a graph.

One comprehension over a column is many times faster than a function call for each value.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

_T = TypeVar("_T")


class Column:
    """Values that may be of any type. Each step from them is taken once, when first asked for."""

    def __init__(self, values: Iterable[Any]) -> None:
        self.values = list(values)
        self._fields: dict[str, Column] = {}

    def __bool__(self) -> bool:
        return bool(self.values)

    def __getitem__(self, key: str) -> "Column":
        """The values under `key`, in those objects that have it."""
        if key not in self._fields:
            self._fields[key] = Column([each[key] for each in self.objects if key in each])
        return self._fields[key]

    def of_type(self, expected: type[_T]) -> list[_T]:
        return [value for value in self.values if type(value) is expected]

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        return self.of_type(dict)

    @cached_property
    def keys(self) -> set[str]:
        """Those that any of its objects has."""
        return set(chain.from_iterable(self.objects))

    @cached_property
    def list_items(self) -> "Column":
        return Column(chain.from_iterable(self.of_type(list)))

    @cached_property
    def dict_values(self) -> "Column":
        return Column(chain.from_iterable(map(dict.values, self.objects)))


class RootColumn(Column):
    """The whole value of a JSON text, or none. A search of the text can spare a walk."""

    def __init__(self, values: Iterable[Any], text: str) -> None:
        super().__init__(values)
        self.text = text
