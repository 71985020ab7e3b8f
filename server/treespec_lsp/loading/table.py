"""The releases that `scripts/torch_releases.py` has read from real installations.

In `releases.json` each has only the schema classes that differ from those of the one before it,
where null removes a class. `operators.txt` has sorted lines such as `qr(self some) 2.4 2.5`. One
that names no release holds for all.
"""

import json
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path

from treespec_lsp.loading.release import Release, ReleaseNumber, SchemaClass, release_name

RELEASES_FILE = Path(__file__).with_name("releases.json")
OPERATORS_FILE = Path(__file__).with_name("operators.txt")


@cache
def known_releases() -> dict[ReleaseNumber, Release]:
    """The oldest first."""
    releases = {}
    schema: dict[str, SchemaClass] = {}
    for row in json.loads(RELEASES_FILE.read_bytes()):
        number, schema = tuple(row["number"]), schema.copy()
        for name, definition in row["schema"].items():
            if definition is None:
                del schema[name]
            else:
                schema[name] = SchemaClass(*definition)
        releases[number] = Release(
            number,
            tuple(row["schema_version"]),
            schema,
            _Operators(release_name(number)),
            row["verifiers"],
            row["size_functions"],
            row["file_sizes"],
        )
    return releases


def releases_text(numbers: Collection[ReleaseNumber]) -> str:
    """Such as `2.6, 2.7 and 2.9 to 2.14`. Only a release in the table interrupts a range."""
    parts = []
    for is_named, group in groupby(sorted({*known_releases(), *numbers}), numbers.__contains__):
        names = list(map(release_name, group))
        if is_named:
            parts += [f"{names[0]} to {names[-1]}"] if len(names) > 2 else names
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


class _Operators(Mapping[str, str]):
    """Those of one release. A graph calls few of the thousands, so each is looked up by itself."""

    def __init__(self, release: str) -> None:
        self._release = release

    def __getitem__(self, operator: str) -> str:
        lines, start = _operator_lines(), f"{operator}("
        index = bisect_left(lines, start)
        while index < len(lines) and lines[index].startswith(start):
            arguments, _, releases = lines[index].removeprefix(start).partition(")")
            if not releases or self._release in releases.split():
                return arguments
            index += 1
        raise KeyError(operator)

    def __iter__(self) -> Iterator[str]:
        names = dict.fromkeys(line.partition("(")[0] for line in _operator_lines())
        return (name for name in names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


@cache
def _operator_lines() -> list[str]:
    return OPERATORS_FILE.read_bytes().decode().splitlines()
