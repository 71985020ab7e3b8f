"""The flags that several commands share, and the files that they lead to."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treespec_lsp.cli.output.terminal import CommandError, complain, progress_hidden
from treespec_lsp.files.paths import expand_wildcards
from treespec_lsp.formats.common.records import MAX_TEXT_BYTES
from treespec_lsp.selection.paths import ConfigLookup, FileSelector, IgnoredModels, SelectedFile
from treespec_lsp.settings import SettingsFinder, override, read_settings

STDIN = "-"

_LIST_SETTINGS = {
    "known_types": ("NAME", "a serialized name, or a glob, that counts as registered"),
    "source_roots": ("FOLDER", "a folder whose Python is read for registrations"),
    "exclude": ("PATTERN", "what walks skip, as in .gitignore"),
    "rules": ("RULE=LEVEL", "error, warning or off for a rule"),
    "torch": ("RELEASE", "a torch release to load on, such as 2.8; default: the installed one"),
}


def add_output_format(
    parser: argparse.ArgumentParser, formats: Sequence[str] = ("full", "json")
) -> None:
    parser.add_argument("--output-format", choices=formats, default="full", help="default: full")


def add_colour(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        help="auto, the default, colours a terminal unless NO_COLOR is set",
    )


def add_settings(parser: argparse.ArgumentParser) -> None:
    """The flags that `select_files` reads."""
    parser.add_argument("--stdin-filename", metavar="PATH", help="the name for what `-` reads")
    group = parser.add_argument_group(
        "settings", "Each replaces the setting of its name. Repeat a list's flag, or use commas."
    )
    group.add_argument("--config", metavar="FILE", help="read this settings file and no other")
    for name, (metavar, text) in _LIST_SETTINGS.items():
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, metavar=metavar, help=text, action="extend", type=_split)
    group.add_argument("--python", metavar="PATH", help="the environment to read; never run")
    group.add_argument("--snapshot", metavar="FILE", help="decides alone what is registered")
    group.add_argument(
        "--entry", metavar="FILE", help="the file or module that loads; only what it reaches counts"
    )
    group.add_argument(
        "--device", metavar="DEVICE", help="the device to load on, such as cpu or cuda"
    )
    group.add_argument(
        "--platform", metavar="PLATFORM", help="the platform to load on, such as linux-x86_64"
    )
    group.add_argument(
        "--no-cache",
        dest="cache",
        action="store_false",
        default=None,
        help="neither read nor write the cache of installed packages",
    )


def select_files(
    options: argparse.Namespace,
    paths: Sequence[str],
    *,
    skip_unrelated: bool = False,
    ignored: IgnoredModels | None = None,
) -> tuple[list[SelectedFile], bool]:
    """The files to read, and whether every path exists. Those that do not are reported."""
    selector = FileSelector(config_lookup(options), skip_unrelated=skip_unrelated, ignored=ignored)
    files = [
        selector.piped((path == STDIN and options.stdin_filename) or path, read_piped(path))
        for path in dict.fromkeys(filter(is_piped, paths))
    ]
    files += selector.find(expand_wildcards(path for path in paths if not is_piped(path)))
    for path in selector.missing:
        complain(f"{path}: no such file or folder")
    return files, not selector.missing


def is_piped(path: str) -> bool:
    """Whether `path` is `-`, or a pipe from the shell, as in `<(git show ...)`."""
    return path in (STDIN, "/dev/stdin") or path.startswith("/dev/fd/")


def read_piped(path: str) -> bytes:
    with progress_hidden():  # Someone may be pasting.
        if path == STDIN:
            data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1) if sys.stdin else b""
        else:
            with open(path, "rb") as stream:
                data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise CommandError(
            f"{path} gives more than {MAX_TEXT_BYTES >> 20} MiB; name a file instead"
        )
    return data


def config_lookup(options: argparse.Namespace) -> ConfigLookup:
    overrides: dict[str, Any] = {
        name: value
        for name in (*_LIST_SETTINGS, "python", "snapshot", "entry", "device", "platform", "cache")
        if (value := getattr(options, name, None)) is not None
    }
    # A path in a flag starts at the working folder, not at the project's root.
    for name in overrides.keys() & {"python", "snapshot", "entry"}:
        value = overrides[name]
        # A bare name that is no file is a command on the PATH, or a module.
        is_path = os.path.lexists(value) or os.path.dirname(value) or value.endswith(".py")
        overrides[name] = _absolute(value) if is_path or name == "snapshot" else value
    if "source_roots" in overrides:
        overrides["source_roots"] = list(map(_absolute, overrides["source_roots"]))
    if "exclude" in overrides:
        # A backslash is an escape in a pattern, but a shell on Windows means a folder by it.
        overrides["exclude"] = [each.replace(os.sep, "/") for each in overrides["exclude"]]
    overrides["rules"] = dict(item.partition("=")[::2] for item in overrides.get("rules", ()))
    if options.config is None:
        return SettingsFinder(Path.cwd(), overrides).config_for
    if (config := read_settings(Path(_absolute(options.config)))) is None:
        raise CommandError(f"{options.config} has no [tool.treespec] table")
    chosen = override(config, overrides)
    return lambda folder: chosen


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _split(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]
