"""What the client can do, and the options that it passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.lsp.protocol.positions import ENCODINGS


@dataclass
class ClientOptions:
    """`initializationOptions`, and later the `treespec` section of the editor's settings."""

    python: str | None = None
    python_by_folder: Mapping[Path, str | None] = field(default_factory=dict)
    syntax_checked_languages: Sequence[str] = ()
    client_commands: Sequence[str] = ()

    def update(self, given: Any) -> None:
        """An option that is left out keeps its value. One of the wrong type is unset."""
        if not isinstance(given, dict):
            return
        if "python" in given:
            self.python = pick(given, str, "python") or None
        if "pythonByFolder" in given:
            folders = pick(given, dict, "pythonByFolder") or {}
            self.python_by_folder = {Path(each): pick(folders, str, each) for each in folders}
        if "syntaxCheckedLanguages" in given:
            self.syntax_checked_languages = pick(given, list, "syntaxCheckedLanguages") or ()
        if "clientCommands" in given:
            self.client_commands = pick(given, list, "clientCommands") or ()


@dataclass
class Client:
    """A capability goes by its dotted path in `capabilities`."""

    capabilities: Any
    options: ClientOptions = field(default_factory=ClientOptions)

    def can(self, path: str) -> bool:
        """Whether the capability is `true`, or an object."""
        found = pick(self.capabilities, object, *path.split("."))
        return found is True or isinstance(found, dict)

    def listed(self, path: str) -> list[Any]:
        return pick(self.capabilities, list, *path.split(".")) or []

    def prefers_markdown(self, path: str) -> bool:
        formats = (each for each in self.listed(path) if each in ("markdown", "plaintext"))
        return next(formats, None) == "markdown"

    @property
    def encoding(self) -> str:
        """What columns count: the first that the client offers."""
        offered = self.listed("general.positionEncodings")
        return next((each for each in offered if each in ENCODINGS), "utf-16")
