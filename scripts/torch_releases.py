"""Writes the table of what each torch release can load, from real installations.

    python scripts/torch_releases.py build/torch/*/bin/python

Name the interpreter of every release that the table is to have. Each is run once, to list the
operators that none of its files names.
"""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from treespec_lsp.loading.installation import find_installation
from treespec_lsp.loading.reading import read_release
from treespec_lsp.loading.release import UNLISTED, Release, SchemaClass
from treespec_lsp.loading.table import OPERATORS_FILE, RELEASES_FILE

_PLAIN_FIELDS = ("number", "schema_version", "verifiers", "size_functions", "file_sizes")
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
    return release._replace(operators={**dict.fromkeys(operators, UNLISTED), **release.operators})


def releases_text(releases: Sequence[Release]) -> str:
    """JSON with a line for each fact and schema class."""
    rows = []
    before: Mapping[str, SchemaClass] = {}
    for release in releases:
        names = sorted({*before, *release.schema})
        changed = [name for name in names if before.get(name) != release.schema.get(name)]
        classes = [f'"{name}": {json.dumps(release.schema.get(name))}' for name in changed]
        fields = [f'"{name}": {json.dumps(getattr(release, name))}' for name in _PLAIN_FIELDS]
        rows.append(_block("{", [*fields, _block('"schema": {', classes, "}")], "}"))
        before = release.schema
    return _block("[", rows, "]") + "\n"


def operators_text(releases: Sequence[Release]) -> str:
    having: dict[str, list[str]] = {}
    for release in releases:
        for name, arguments in release.operators.items():
            having.setdefault(f"{name}({arguments})", []).append(release.name)
    lines = [
        f"{line}\n" if len(names) == len(releases) else f"{line} {' '.join(names)}\n"
        for line, names in having.items()
    ]
    return "".join(sorted(lines))


def _block(opening: str, items: list[str], closing: str) -> str:
    return "\n".join([opening, ",\n".join(items), closing]) if items else opening + closing


def main(interpreters: Sequence[str]) -> None:
    if not interpreters:
        raise SystemExit(__doc__)
    releases = sorted(map(probe, interpreters), key=lambda release: release.number)
    RELEASES_FILE.write_bytes(releases_text(releases).encode())
    OPERATORS_FILE.write_bytes(operators_text(releases).encode())


if __name__ == "__main__":
    main(sys.argv[1:])
