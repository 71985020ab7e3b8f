"""Writes the table of what each torch release can load, from real installations.

    python scripts/torch_releases.py build/torch/*/bin/python

Name the interpreter of every release that the table is to have. Each is run once, to list the
operators that none of its files names.
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from treespec_lsp.loading.installation import find_installation
from treespec_lsp.loading.reading import read_release
from treespec_lsp.loading.release import Release
from treespec_lsp.loading.table import TABLE_FILE

_PROBE = """
import json, torch
schemas = (each for each in torch._C._jit_get_all_schemas() if each.name.startswith("aten::"))
names = [f"{each.name[6:]}.{each.overload_name}".rstrip(".") for each in schemas]
print(json.dumps([torch.__path__[0], names]))
"""


def probe(python: str) -> Release:
    """The release that is installed for an interpreter."""
    output = subprocess.run([python, "-c", _PROBE], check=True, stdout=subprocess.PIPE).stdout
    package, operators = json.loads(output)
    installation = find_installation([Path(package).parent])
    if installation is None:
        raise SystemExit(f"{package} has no version.py that names its release")
    release = read_release(installation)
    if not (release.schema_version and release.schema and release.operators and release.verifiers):
        raise SystemExit(f"the files of torch {release.name} have moved or changed")
    return release._replace(unlisted_operators=set(operators) - set(release.operators))


def table_text(releases: Iterable[Release]) -> str:
    """JSON with a line for each schema class and operator."""
    rows = []
    before = Release((0, 0), None, {}, {}, (), [], [], [])
    for release in sorted(releases, key=lambda release: release.number):
        whole = ("number", "schema_version", "verifiers", "size_functions", "file_sizes")
        fields = [f'"{name}": {json.dumps(getattr(release, name))}' for name in whole]
        fields += [
            _changes("schema", before.schema, release.schema),
            _changes("operators", before.operators, release.operators),
            _changes(
                "unlisted_operators",
                dict.fromkeys(before.unlisted_operators, True),
                dict.fromkeys(release.unlisted_operators, True),
            ),
        ]
        rows.append(_block("{", fields, "}"))
        before = release
    return _block("[", rows, "]") + "\n"


def _changes(title: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    changed = [name for name in sorted({*before, *after}) if before.get(name) != after.get(name)]
    lines = [f'"{name}": {json.dumps(after.get(name))}' for name in changed]
    return _block(f'"{title}": {{', lines, "}")


def _block(opening: str, items: list[str], closing: str) -> str:
    return "\n".join([opening, ",\n".join(items), closing]) if items else opening + closing


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    TABLE_FILE.write_bytes(table_text(map(probe, sys.argv[1:])).encode())
