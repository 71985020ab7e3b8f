"""Finds and reads `treespec.toml` and `[tool.treespec]`, and checks a `Config` from anywhere."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from json import detect_encoding
from pathlib import Path
from typing import Any

from treespec_lsp.config import Config, SettingsError
from treespec_lsp.files.bundled import schema_error

SETTINGS_FILES = ("treespec.toml", "pyproject.toml")

_NAMES = [field.name for field in fields(Config) if field.name != "root"]
_FILE_KEYS = [name.replace("_", "-") for name in _NAMES]
_DEFAULTS = Config()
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
    _validate(table, f"{path}: ")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    return Config(**values, root=path.parent)


def override(config: Config, values: Mapping[str, Any]) -> Config:
    rules = {**config.rules, **values.get("rules", {})}
    return validated(replace(config, **{**values, "rules": rules}))


def as_config(value: object) -> Config:
    """A `Config`, or a dict of its fields spelt with `_` or `-`, checked."""
    if isinstance(value, dict):
        values = {str(key).replace("-", "_"): item for key, item in value.items()}
        if unknown := [name for name in values if name not in (*_NAMES, "root")]:
            raise SettingsError(f"unknown setting {unknown[0]!r}; {suggest(unknown[0], _NAMES)}")
        value = Config(**values)
    if not isinstance(value, Config):
        raise TypeError(
            f"config must be a Config or a dict of its fields, got {type(value).__name__}"
        )
    if not isinstance(value.root, str | os.PathLike) or not os.path.isdir(value.root):
        raise SettingsError(f"root must be a folder, got {value.root!r}")
    return validated(value)


def validated(config: Config) -> Config:
    """`config`, if the settings' schema accepts it."""
    values = {name: getattr(config, name) for name in _NAMES}
    if any(value != getattr(_DEFAULTS, name) for name, value in values.items()):
        _validate(_as_table(values), "")
    return config


def _as_table(values: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of a `Config` as a settings file has them. Some may be `None`, for not set."""
    return {
        name.replace("_", "-"): value
        for name, value in values.items()
        if value is not None or getattr(_DEFAULTS, name, "") is not None
    }


def _validate(table: Mapping[str, Any], place: str) -> None:
    # Importing jsonschema would double the time of a small check.
    if error := schema_error("settings", _as_json(table)):
        raise SettingsError(place + _complaint(error))


def _as_json(value: object, takes_paths: bool = True) -> object:
    """Python callers may give paths, and any collection for a list."""
    if isinstance(value, Mapping):
        return {key: _as_json(item, key != "known-types") for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_as_json(item, takes_paths) for item in value]
    return os.fspath(value) if takes_paths and isinstance(value, os.PathLike) else value


def _complaint(error: Any) -> str:
    name, value, schema = error.path[-1], error.value, error.definition
    setting = ".".join(error.path[1:4]) if error.path[1:2] == ["models"] else None
    if error.rule == "additionalProperties":
        known = list(schema["properties"])
        unknown = next(key for key in value if key not in known)
        inside = f" in {setting}" if setting else ""
        return f"unknown setting {unknown!r}{inside}; {suggest(unknown, known)}"
    if error.rule == "propertyNames":
        known = schema["propertyNames"]["enum"]
        unknown = next(key for key in value if key not in known)
        return f"unknown rule {unknown!r}; {suggest(unknown, known)}"
    if error.rule == "required":
        return f"{setting} has no path"
    if "title" in schema:
        return f"{setting or error.path[1]} must be {schema['title']}, got {value!r}"
    if error.rule == "enum":
        return f"{name} must be 'error', 'warning' or 'off', got {value!r}"
    wanted = {"array": "must be a list of strings", "object": "must be a table of rule names"}
    return f"{setting or error.path[1]} {wanted.get(schema['type'], 'takes text')}, got {value!r}"


def suggest(name: object, known: list[str]) -> str:
    """The end of a message about a `name` that is none of the `known` ones."""
    from difflib import get_close_matches

    likely = get_close_matches(str(name), known, 1)
    return f"did you mean {likely[0]!r}?" if likely else f"choose from {', '.join(known)}"
