"""What a code action does, as plain records."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.text.edits import FileEdit

Purpose = Literal["fix", "fix-all", "format", "convert", "copy"]


class Impossible(Exception):
    """An action cannot be carried out, for the reason in its message."""


class Action(NamedTuple):
    """`effect` gives a change, or a text for the clipboard. It may raise `Impossible`.

    Attributes:
        is_costly: Whether `effect` is worth calling only once the user has chosen the action.
        only_silences: It ends a finding, and changes nothing for whoever loads the file.
    """

    title: str
    purpose: Purpose
    effect: Callable[[], FileEdit | str]
    diagnostic: Diagnostic | None = None
    is_preferred: bool = False
    is_costly: bool = False
    only_silences: bool = False
