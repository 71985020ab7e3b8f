"""The settings of one project, as a value."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]


class SettingsError(ValueError):
    """Settings, or a file that they name, cannot be used. The message names the place."""

    __module__ = "treespec_lsp"


@dataclass(frozen=True)
class Config:
    """What `[tool.treespec]` holds. Relative paths and patterns start at `root`.

    Attributes:
        known_types: Serialized names, or globs of them, that count as registered.
        source_roots: Folders whose Python files are read for registrations. `None` stands for
            `root` and its `src`.
        python: A Python environment, or its interpreter. It is read and never run.
        snapshot: A file from `treespec snapshot`, which then decides what is registered.
        exclude: Patterns, as in `.gitignore`, for what a walk skips.
        rules: `"error"`, `"warning"` or `"off"` by rule name.
        root: The project's folder.
        entry: The program that loads the files, as a file or a module. Only what it reaches counts.
        torch: The release that models have to load on, such as `"2.8"`, or several. `None` stands
            for the one that is installed in the environment.
        device: The device that models have to load on, such as `"cpu"` or `"cuda"`.
        platform: The system that compiled models have to load on, such as `"linux-x86_64"`.
        models: What `treespec verify` checks: by name, the keys of `[tool.treespec.models.NAME]`.
        cache: Whether to keep what was learnt about installed packages between runs.
    """

    __module__ = "treespec_lsp"

    known_types: Sequence[str] = ()
    source_roots: Sequence[StrPath] | None = None
    python: StrPath | None = None
    snapshot: StrPath | None = None
    exclude: Sequence[str] = ()
    rules: Mapping[str, str] = field(default_factory=dict)
    root: StrPath = "."
    entry: StrPath | None = None
    torch: str | Sequence[str] | None = None
    device: str | None = None
    platform: str | None = None
    models: Mapping[str, Mapping[str, Any]] | None = None
    cache: bool = True


def resolve_path(config: Config, path: StrPath) -> Path:
    """`path` as an absolute path. Links stay, since an environment's interpreter is one."""
    return Path(os.path.normpath(Path(config.root).absolute() / Path(path).expanduser()))


def source_folders(config: Config) -> list[Path]:
    """The folders whose Python files belong to the workspace."""
    roots = (".", "src") if config.source_roots is None else config.source_roots
    return [resolve_path(config, root) for root in roots]


def torch_releases(config: Config) -> list[str]:
    """The releases that the `torch` setting names."""
    return [config.torch] if isinstance(config.torch, str) else list(config.torch or ())


def baseline_setting(config: Config, name: str) -> str:
    """The baseline of the model that `models` lists as `name`, starting at the root."""
    table = (config.models or {})[name]
    baseline: StrPath = table.get("baseline", f"{name}.signature.json")
    return os.fspath(baseline)
