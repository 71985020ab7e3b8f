"""The indexes that LitData's workers left in one folder, and what most of them agree on."""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.formats.data.litdata import WORKER_INDEX
from treespec_lsp.formats.dispatch import read_file
from treespec_lsp.specs.located import LocatedSpec, with_text
from treespec_lsp.specs.programs import locate_specs

# The merge combines the workers' `types`, and demands that the rest of `config` is equal.
_MAY_DIFFER = ("types",)


class Majority(NamedTuple):
    """The lowest rank among the workers that wrote the most common config, and their number."""

    spec: LocatedSpec
    size: int


def shared_config(spec: LocatedSpec) -> dict[str, object]:
    """What the worker that wrote `spec` has to agree on with all the others."""
    config = spec.program.worker_config
    return {key: it for key, it in config.data.items() if key not in _MAY_DIFFER} if config else {}


def workers_in(folder: Path) -> dict[str, "Workers"]:
    """The workers of each data set, by what stands before the rank in their files' names."""
    try:
        matches = [WORKER_INDEX.fullmatch(path.name) for path in folder.iterdir()]
    except OSError:
        matches = []
    found: dict[str, Workers] = {}
    for match in sorted(filter(None, matches), key=lambda match: (int(match["rank"]), match[0])):
        workers = found.setdefault(match["prefix"], Workers())
        for document in read_file(str(folder / match[0]), named=False):
            for spec in with_text(locate_specs(document)):
                workers.add(spec)
    return found


class Workers:
    """Keeps one spec for each distinct config, however many workers there are."""

    def __init__(self) -> None:
        self._config_by_name: dict[str, str] = {}
        self._first: dict[str, LocatedSpec] = {}
        self._counts: Counter[str] = Counter()
        self._most_common: list[tuple[str, int]] = []

    def add(self, spec: LocatedSpec) -> None:
        """Add workers in the order of their ranks, since the lowest wins a tie."""
        if spec.has_valid_shape and spec.program.worker_config:
            config = _config_text(spec)
            self._config_by_name[Path(spec.document.path).name] = config
            self._first.setdefault(config, spec)
            self._counts[config] += 1

    def majority_against(self, spec: LocatedSpec) -> Majority | None:
        """`None` if `spec` is with the majority. It counts in place of its file, which an editor
        may hold with changes that are not saved."""
        own, saved = _config_text(spec), self._config_by_name.get(Path(spec.document.path).name)
        self._most_common = self._most_common or self._counts.most_common(1)
        ranked = self._most_common
        if own != saved:
            counts = self._counts.copy()
            counts.update([own])
            counts.subtract([saved] if saved else [])
            ranked = counts.most_common(1)
        config, size = ranked[0]
        return None if config == own else Majority(self._first[config], size)


def _config_text(spec: LocatedSpec) -> str:
    return json.dumps(shared_config(spec), sort_keys=True)
