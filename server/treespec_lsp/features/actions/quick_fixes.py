"""The fixes for the diagnostics in a range: in the spec, in the settings, or in Python."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import quote
from treespec_lsp.analysis.analyse import Analysis
from treespec_lsp.diagnostics import Diagnostic, SourceFix, details_of
from treespec_lsp.features.actions.changes import Action, Impossible
from treespec_lsp.features.actions.known_types_edit import with_known_type
from treespec_lsp.rules.framework.named_types import REGISTERED_ROLES, type_info
from treespec_lsp.rules.framework.type_wording import fix_title
from treespec_lsp.specs.spots import reference_at, spot_at
from treespec_lsp.text.edits import FileEdit, TextEdit, difference
from treespec_lsp.text.lines import Span

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes

MOST_FIXED_DIAGNOSTICS = 10


class Surroundings(NamedTuple):
    """What fixes outside the spec need.

    Attributes:
        types: `None` unless they are up to date with the text of the Python files.
        settings_file: Where a name is to be declared; `None` if declaring is no help.
        text_of: The text of a file as the editor has it; empty if there is no such file.
    """

    types: "KnownTypes | None"
    settings_file: Path | None
    text_of: Callable[[Path], str]


def quick_fixes(analysis: Analysis, within: Span, around: Surroundings) -> Iterator[Action]:
    declared = set()
    for diagnostic in diagnostics_in(analysis, within)[:MOST_FIXED_DIAGNOSTICS]:
        details = details_of(diagnostic)
        is_new = bool(details.type_name) and details.type_name not in declared
        # Where the very class exists, registering it comes before renaming to a similar name.
        registering = _registrations(analysis, diagnostic, around) if details.type_name else []
        if is_new:
            yield from registering
        if fix := details.source_fix:
            effect = partial(_in_python, fix, analysis.document.text, around)
            yield Action(fix.title, "fix", effect, diagnostic, is_preferred=True)
        for number, edit in enumerate(details.edits):
            change = partial(FileEdit, [TextEdit(edit.span, edit.text)])
            is_preferred = number == 0 and not registering
            yield Action(edit.title, "fix", change, diagnostic, is_preferred=is_preferred)
        if details.type_name and is_new:
            declared.add(details.type_name)
            if path := around.settings_file:
                title = f"Add {quote(details.type_name)} to known-types in {path.name}"
                declare = partial(_declare, details.type_name, path, around)
                yield Action(title, "fix", declare, diagnostic, only_silences=True)


def diagnostics_in(analysis: Analysis, within: Span) -> list[Diagnostic]:
    return [each for each in analysis.diagnostics if _touch(details_of(each).span, within)]


def is_missing_type(diagnostic: Diagnostic) -> bool:
    """Whether the diagnostic may go away if another Python environment is read."""
    return diagnostic.rule in ("unregistered-type", "unimportable-name", "unverified-type")


def _touch(one: Span, other: Span) -> bool:
    return one.start <= other.end and other.start <= one.end


def _registrations(
    analysis: Analysis, diagnostic: Diagnostic, around: Surroundings
) -> list[Action]:
    """One for each class that fits best. None is preferred to another that fits as well."""
    spot = spot_at(analysis.specs, details_of(diagnostic).span.start)
    reference = spot and reference_at(spot)
    if not (spot and reference and around.types and reference.role in REGISTERED_ROLES):
        return []
    info = type_info(spot.ref.spec, reference, around.types)
    if info.status != "unregistered":
        return []
    fixes = [
        SourceFix(fix_title(info, fix.path, fix), fix.path, fix.edits)
        for _, fix in info.fixes
        if fix.path
    ]
    is_only = len(fixes) == 1
    return [
        Action(
            fix.title, "fix", partial(_in_python, fix, "", around), diagnostic, is_preferred=is_only
        )
        for fix in fixes
    ]


def _in_python(fix: SourceFix, own_text: str, around: Surroundings) -> FileEdit:
    return FileEdit(fix.edits(around.text_of(fix.path) if fix.path else own_text), fix.path)


def _declare(name: str, path: Path, around: Surroundings) -> FileEdit:
    text = around.text_of(path)
    edited = with_known_type(text, name, is_pyproject=path.name == "pyproject.toml")
    if edited is None:
        raise Impossible(f"{path.name} is not valid TOML; correct it first")
    return FileEdit(difference(text, edited), path)
