"""Finds and reads `treespec.toml` and `[tool.treespec]`, and checks a `Config` from anywhere."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from json import detect_encoding
from pathlib import Path
from typing import Any

from treespec_lsp.config import Config, SettingsError
from treespec_lsp.rules import RULES

SETTINGS_FILES = ("treespec.toml", "pyproject.toml")
LEVELS = ("error", "warning", "off")

_LISTS = ("known_types", "source_roots", "exclude")
_PATHS = ("python", "snapshot")
_FILE_KEYS = [name.replace("_", "-") for name in (*_LISTS, *_PATHS, "rules")]
_ROOT_MARKERS = ("pyproject.toml", "setup.py", ".git")


class SettingsFinder:
    """The settings for each folder. It remembers what it reads, so make a new one after a change.

    Args:
        working_folder: Where the search goes on when nothing is found above a file.
        overrides: `Config` fields that win over those of a file. `rules` are merged.
        overlays: Unsaved text by absolute path, to be read in place of what is on disk.
    """

    def __init__(
        self,
        working_folder: Path,
        overrides: Mapping[str, Any] | None = None,
        *,
        overlays: Mapping[Path, str] | None = None,
    ) -> None:
        self._overlays = overlays or {}
        self._working_folder = working_folder
        self._overrides = overrides or {}
        self._found: dict[Path, Config | None] = {}
        self._configs: dict[Path, Config] = {}

    def config_for(self, folder: Path) -> Config:
        """The settings for files in the absolute `folder`. One project gives one object."""
        found = self._search(folder) or self._search(self._working_folder)
        config = found or Config(root=self.project_root(folder))
        root = Path(config.root)
        if root not in self._configs:
            self._configs[root] = override(config, self._overrides)
        return self._configs[root]

    def _search(self, folder: Path) -> Config | None:
        if folder not in self._found:
            paths = (folder / name for name in SETTINGS_FILES)
            found = next(filter(None, map(self._read, paths)), None)
            if found is None and folder.parent != folder:
                found = self._search(folder.parent)
            self._found[folder] = found
        return self._found[folder]

    def _read(self, path: Path) -> Config | None:
        if path in self._overlays:
            return parse_settings(path, self._overlays[path].removeprefix("\ufeff"))
        return read_settings(path) if os.path.isfile(path) else None

    def project_root(self, folder: Path) -> Path:
        """The root of a project that has no settings."""
        for start in (folder, self._working_folder):
            for place in (start, *start.parents):
                if any(os.access(place / marker, os.F_OK) for marker in _ROOT_MARKERS):
                    return place
        return self._working_folder


def read_settings(path: Path) -> Config | None:
    """The settings in a file; `None` for a `pyproject.toml` that has none of ours."""
    try:
        data = path.read_bytes()
        text = data.decode(detect_encoding(data))
    except OSError as error:
        raise SettingsError(f"{path}: cannot read the settings: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise SettingsError(
            f"{path}: byte {error.start} is not valid text; save as UTF-8"
        ) from None
    return parse_settings(path, text)


def parse_settings(path: Path, text: str) -> Config | None:
    """As `read_settings`, for the text of the file `path`."""
    is_shared = path.name.lower() == "pyproject.toml"
    if is_shared and "treespec" not in text:
        return None
    import tomllib

    try:
        table: Any = tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path}: invalid TOML: {error}") from None
    nested = table["tool"].get("treespec") if isinstance(table.get("tool"), dict) else None
    # A file of another name may have the table too, unless it has settings at its top.
    if is_shared or (nested is not None and table.keys().isdisjoint(_FILE_KEYS)):
        table = nested
    if table is None:
        return None
    if not isinstance(table, dict):
        raise SettingsError(f"{path}: tool.treespec must be a table")
    _reject_unknown(table, _FILE_KEYS, f"{path}: unknown setting")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    return validated(Config(**values, root=path.parent), f"{path}: ")


def override(config: Config, values: Mapping[str, Any]) -> Config:
    rules = {**config.rules, **values.get("rules", {})}
    return validated(replace(config, **{**values, "rules": rules}))


def as_config(value: object) -> Config:
    """A `Config`, or a dict of its fields spelt with `_` or `-`, checked."""
    if isinstance(value, dict):
        values = {str(key).replace("-", "_"): item for key, item in value.items()}
        _reject_unknown(values, [field.name for field in fields(Config)], "unknown setting")
        value = Config(**values)
    if not isinstance(value, Config):
        raise TypeError(
            f"config must be a Config or a dict of its fields, got {type(value).__name__}"
        )
    if not isinstance(value.root, str | os.PathLike) or not os.path.isdir(value.root):
        raise SettingsError(f"root must be a folder, got {value.root!r}")
    return validated(value)


def validated(config: Config, place: str = "") -> Config:
    for name in (*_LISTS, *_PATHS):
        value, key = getattr(config, name), name.replace("_", "-")
        if value is None and name in ("source_roots", *_PATHS):
            continue
        if name in _LISTS and not isinstance(value, list | tuple | set | frozenset):
            raise SettingsError(f"{place}{key} must be a list of strings, got {value!r}")
        for item in value if name in _LISTS else [value]:
            is_path = isinstance(item, os.PathLike) and name != "known_types"
            if not (is_path or isinstance(item, str)) or "\0" in str(item):
                raise SettingsError(f"{place}{key} takes text, got {item!r}")
    if not isinstance(config.rules, Mapping):
        raise SettingsError(f"{place}rules must be a table of rule names, got {config.rules!r}")
    _reject_unknown(config.rules, list(RULES), f"{place}unknown rule")
    for name, level in config.rules.items():
        if level not in LEVELS:
            raise SettingsError(f"{place}{name} must be 'error', 'warning' or 'off', got {level!r}")
    return config


def suggest(name: object, known: list[str]) -> str:
    """The end of a message about a `name` that is none of the `known` ones."""
    from difflib import get_close_matches

    likely = get_close_matches(str(name), known, 1)
    return f"did you mean {likely[0]!r}?" if likely else f"choose from {', '.join(known)}"


def _reject_unknown(names: Iterable[object], known: list[str], complaint: str) -> None:
    for name in names:
        if name not in known:
            raise SettingsError(f"{complaint} {name!r}; {suggest(name, known)}")
