"""The releases that `scripts/torch_releases.py` has read from real installations.

In `releases.json` each lists only what differs from the one before it: null removes a schema class
or an operator.
"""

import json
from collections.abc import Collection, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from treespec_lsp.loading.release import Release, ReleaseNumber, SchemaClass, release_name

TABLE_FILE = Path(__file__).with_name("releases.json")


@cache
def known_releases() -> dict[ReleaseNumber, Release]:
    """The oldest first."""
    releases = {}
    release = Release((0, 0), None, {}, {}, {}, [], [], [])
    unlisted: dict[str, bool] = {}
    for row in json.loads(TABLE_FILE.read_bytes()):
        classes = {name: each and SchemaClass(*each) for name, each in row["schema"].items()}
        unlisted = _changed(unlisted, row["unlisted_operators"])
        release = Release(
            tuple(row["number"]),
            tuple(row["schema_version"]),
            _changed(release.schema, classes),
            _changed(release.operators, row["operators"]),
            unlisted,
            row["verifiers"],
            row["size_functions"],
            row["file_sizes"],
        )
        releases[release.number] = release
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


def _changed(before: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    after = {**before, **changes}
    for name, value in changes.items():
        if value is None:
            del after[name]
    return after
