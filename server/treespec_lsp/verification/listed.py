"""The models that the `models` setting lists."""

import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from treespec_lsp.config import Config, SettingsError, baseline_setting, resolve_path
from treespec_lsp.contract.compare import Caller
from treespec_lsp.files.paths import from_working_folder, path_key
from treespec_lsp.files.walk import walk
from treespec_lsp.formats.dispatch import is_model_name
from treespec_lsp.remote.urls import Url, path_or_url
from treespec_lsp.selection.models import EXPORT_DESCRIPTION
from treespec_lsp.selection.paths import exclusions

OWN_SETTINGS = ("entry", "torch", "device", "platform")
"""What a model's table may set for that model alone."""

_MOST_SEARCHED = 100_000


class ListedModel(NamedTuple):
    """One table of `models`. Its paths start at the working folder.

    Attributes:
        path: A `Url`, a file, or the folder of an export.
        config: The project's settings, with the model's own. Models that set the same share one.
    """

    name: str
    path: str
    baseline: str
    caller: Caller | None
    config: Config


def listed_models(config: Config, fixed: Collection[str] = ()) -> list[ListedModel]:
    """Raises `SettingsError`. No model's table replaces the settings that are `fixed` by flags."""
    models: dict[str, ListedModel] = {}
    configs = [config]
    for name, table in (config.models or {}).items():
        own = {key: table[key] for key in OWN_SETTINGS if key in table and key not in fixed}
        wanted = replace(config, **own)
        if wanted not in configs:
            configs.append(wanted)
        model = _listed(name, table, configs[configs.index(wanted)])
        other = models.setdefault(path_key(model.baseline), model)
        if other is not model:
            raise SettingsError(
                f"the models {other.name!r} and {name!r} have one baseline, {model.baseline}; "
                "give each its own"
            )
    return list(models.values())


def _listed(name: str, table: Mapping[str, Any], config: Config) -> ListedModel:
    path = path_or_url(os.fspath(table["path"]))
    if not isinstance(path, Url):
        path = from_working_folder(resolve_path(config, path))
    baseline = path_or_url(baseline_setting(config, name))
    if isinstance(baseline, Url):
        raise SettingsError(f"models.{name}.baseline must be a file to commit, got {baseline}")
    baseline = from_working_folder(resolve_path(config, baseline))
    return ListedModel(name, path, baseline, table.get("caller"), config)


def listed_model_at(config: Config, file: Path) -> ListedModel | None:
    """The listed model that is `file`, or that is the export which `file` belongs to."""
    places = [file, file.parent, file.with_name(EXPORT_DESCRIPTION)]
    real_places = [os.path.realpath(place) for place in places]
    for model in listed_models(config):
        if not isinstance(model.path, Url) and os.path.realpath(model.path) in real_places:
            return model
    return None


def suggested_tables(config: Config) -> list[str]:
    """The lines that would list the models in the project's folder, ignored ones included."""
    root = resolve_path(config, ".")
    files = islice(walk(root, exclusions(config), use_gitignore=False), _MOST_SEARCHED)
    models = [file for file in files if is_model_name(file.name)]
    paths = dict.fromkeys(
        file.parent if file.with_name(EXPORT_DESCRIPTION).is_file() else file for file in models
    )
    prefix = "models" if (root / "treespec.toml").is_file() else "tool.treespec.models"
    lines: list[str] = []
    taken: set[str] = set()
    for path in paths or [root / "dist/ranker.pt2"]:
        name = _new_name(path, root, taken)
        taken.add(name)
        quoted = json.dumps(path.relative_to(root).as_posix(), ensure_ascii=False)
        lines += ["", f"[{prefix}.{name}]", f"path = {quoted}"]
    return lines


def _new_name(path: Path, root: Path, taken: Collection[str]) -> str:
    """A key that TOML takes without quotes. `ranker/model.pt2` is named for its folder."""
    is_named_by_folder = path.stem == "model" and path.parent != root
    words = path.parent.name if is_named_by_folder else path.stem
    name = stem = re.sub(r"[^A-Za-z0-9_-]+", "-", words).strip("-") or "model"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
