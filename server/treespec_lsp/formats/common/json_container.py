"""What the readers of JSON files share: safe look-ups, and specs out of string values."""

from typing import Any, TypeVar

from treespec_lsp.contract.model import Role
from treespec_lsp.formats.common.records import (
    RE_EXPORT_HINT,
    Contents,
    FoundProgram,
    Names,
    Obstacle,
    SpecFacts,
    SpecText,
)
from treespec_lsp.text.embedding import Embedding
from treespec_lsp.text.json_reader import JsonText, Value

_T = TypeVar("_T")
_NO_FACTS = SpecFacts()


class JsonContainer:
    """A JSON file with specs in its strings. It may be damaged in any way."""

    def __init__(
        self, name: str, file: Embedding, json: JsonText, root: Value, is_member: bool = False
    ) -> None:
        self.name = name
        self.is_member = is_member
        self.json = json
        self.root = root
        self.file = file
        self.programs: list[FoundProgram] = []
        self.obstacles: list[Obstacle] = []

    def spec(
        self, value: Value | None, name: str, role: Role | None, facts: SpecFacts = _NO_FACTS
    ) -> SpecText | None:
        """The spec in the string `value`. A missing, null or empty one stands for no spec."""
        if value is None or value.data is None or value.data == "":
            return None
        is_cut = self.json.is_damaged(value.span)
        if isinstance(value.data, str):
            trusted = _NO_FACTS if self.json.damage else facts
            return SpecText(name, value.literal(self.file), role, trusted, is_cut=is_cut)
        if not is_cut:
            message = f"{value.key!r} should be a string that holds a serialized treespec"
            self.obstacles.append(
                Obstacle("unreadable", message, span=value.key_span or value.span)
            )
        return None

    def require(self, owner: Value, key: str) -> None:
        """Note that `owner` has no spec under `key`, where its loader needs one."""
        value = owner.get(key)
        if (value is None or value.data in (None, "")) and not self.json.damage:
            span = (value or owner).key_span or owner.span
            self.obstacles.append(
                Obstacle("unreadable", f"the signature has no {key}", RE_EXPORT_HINT, span)
            )

    def add(self, program: FoundProgram) -> None:
        """Keep `program` if it has a spec. What a damaged file says beyond that is not trusted."""
        if self.json.damage:
            program = FoundProgram(program.name, program.inputs, program.outputs, program.facts)
        if program.specs:
            self.programs.append(program)

    def contents(self) -> Contents:
        return Contents(self.programs, self.obstacles, self.json.errors)


def pick(data: Any, expected: type[_T], *keys: str) -> _T | None:
    """The value that `keys` lead to, if there is one of the `expected` type."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, expected) else None


def names_in(value: Value | None) -> Names | None:
    """The strings of an array, or the keys of an object."""
    if value is None or not isinstance(value.data, list | dict):
        return None
    is_names = all(isinstance(name, str) for name in value.data)
    return Names(list(value.data), value.span) if is_names else None
