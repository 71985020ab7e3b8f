"""What the structure view says of a file: its signature, needs, problems, types and changes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from treespec_lsp.analysis.analyse import Analysis, analyse
from treespec_lsp.analysis.change_report import compare_specs
from treespec_lsp.analysis.needed_types import needed_types
from treespec_lsp.analysis.needs import file_needs, needs_rows
from treespec_lsp.analysis.signature_lines import file_signature
from treespec_lsp.config import Config
from treespec_lsp.contract.compare import PairingError
from treespec_lsp.contract.diff.wording import change_words, move_place
from treespec_lsp.diagnostics import Diagnostic, Severity, details_of
from treespec_lsp.features.absent_packages import absent_library
from treespec_lsp.features.actions.quick_fixes import is_missing_type
from treespec_lsp.features.structure.one_spec import Item, Page, SpecStructure, Summary, displayed
from treespec_lsp.project_cache.project import Project
from treespec_lsp.registrations.answers import place_of
from treespec_lsp.rules.framework.type_wording import description
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange

MOST_SPECS = 24
MOST_LISTED = 200
MOST_SIGNATURE_LINES = 2000

_WORST_FIRST = ("unregistered", "conditional", "registered")


class ComparisonError(ValueError):
    """Two files cannot be compared. The message is a sentence for the user."""


@frozen
class ProblemRow:
    severity: Severity
    rule: str
    message: str
    help: str | None
    where: str
    place: Any
    is_missing_type: bool


@frozen
class NeedRow:
    label: str
    text: str


@frozen
class Example:
    """A script that calls the model, or else why there is none."""

    script: str | None
    obstacle: str | None


@frozen
class TypeRow:
    name: str
    status: str
    origin: str
    place: Any
    absent_library: str | None


@frozen
class ChangeRow:
    """`verdict_text` adds to `verdict` for whom a change is compatible, if not for all."""

    where: str
    verdict: str
    verdict_text: str
    message: str


@frozen
class MoveRow:
    where: str
    old_index: int
    new_index: int


@frozen
class Differences:
    """`has_leaves` says whether dtypes and sizes were compared, and not the trees alone."""

    breaking_count: int
    possibly_breaking_count: int
    has_leaves: bool
    changes: Page[ChangeRow]
    not_compared: Page[str]
    moves: Page[MoveRow]


class FileStructure:
    """One file: a text, or an archive with an analysis for each member.

    An editor's text that holds no spec has no analysis.
    """

    def __init__(self, name: str, analyses: Sequence[Analysis]) -> None:
        self.name = name
        self.analyses = analyses
        self.specs = [spec for analysis in analyses for spec in analysis.specs]
        self.structures = [
            SpecStructure(spec, analysis.diagnostics)
            for analysis in analyses
            for spec in analysis.specs
            if spec.has_tree
        ]

    @property
    def is_model(self) -> bool:
        return any(spec.role == "input" and spec.is_loaded for spec in self.specs)

    def summaries(self) -> Page[Summary]:
        shown = self.structures[:MOST_SPECS]
        return Page(len(self.structures), [structure.summary() for structure in shown])

    def signature(self, project: Project) -> Page[str]:
        """The lines that `treespec signature` prints. A spec that has no role has none."""
        specs = [spec for spec in self.specs if spec.role]
        is_valid = all(spec.is_valid for spec in specs)
        lines = file_signature(specs, lambda _: project) if is_valid else []
        return Page(len(lines), lines[:MOST_SIGNATURE_LINES])

    def needs(self, project: Project) -> Page[NeedRow]:
        """The rows that `treespec needs` prints. Only a model has them."""
        if not self.is_model:
            return Page(0, [])
        needs = file_needs([analysis.document for analysis in self.analyses], project)
        return _capped([NeedRow(label, displayed(text)) for label, text in needs_rows(needs)])

    def example(self, path: Path, project: Project, working_folder: Path) -> Example:
        """What `treespec example` prints for this file, at `path`, in that folder."""
        from treespec_lsp.example.script import NoExampleError, example_script

        if not self._is_sound:
            return Example(None, "No example can be written, since the file is damaged.")
        if path.is_relative_to(working_folder):
            path = path.relative_to(working_folder)
        try:
            script = example_script(
                self.specs, path.as_posix(), project, working_folder=working_folder
            )
        except NoExampleError as error:
            return Example(None, displayed(f"No example can be written: {error}."))
        return Example(script, None)

    def problems(self, locate: Callable[[Span], object]) -> Page[ProblemRow]:
        """Errors first. `locate` gives each its `place`, in the terms of the editor."""
        found = [each for analysis in self.analyses for each in analysis.diagnostics]
        omitted = sum(analysis.omitted for analysis in self.analyses)
        found.sort(key=lambda diagnostic: diagnostic.severity != "error")
        rows = [_problem(diagnostic, locate) for diagnostic in found[:MOST_LISTED]]
        return Page(len(found) + omitted, rows)

    def needed_types(
        self, project: Project, locate: Callable[[FileRange], object]
    ) -> Page[TypeRow]:
        """Each custom type once, those that nothing registers first."""
        infos = dict.fromkeys(each.info for each in needed_types(self.specs, lambda _: project))
        rows = []
        for info in sorted(infos, key=lambda info: _WORST_FIRST.index(info.status)):
            place, absent = place_of(info), absent_library(info)
            name, origin = displayed(info.name), displayed(description(info))
            location, library = locate(place) if place else None, absent.package if absent else None
            rows.append(TypeRow(name, info.status, origin, location, library))
        return _capped(rows)

    def differences_from(self, old: "FileStructure", project: Project) -> Differences:
        """Raises `ComparisonError` where `treespec diff` refuses too."""
        old._require_comparable("old")
        self._require_comparable("new")
        try:
            comparison = compare_specs(old.specs, self.specs, project)
        except PairingError as error:
            raise ComparisonError(
                f"The files cannot be compared, as {displayed(str(error))}. "
                "The command treespec diff can compare one of them."
            ) from None
        changes = sorted(comparison.distinct_changes, key=lambda change: not change.breaking)
        rows = []
        for change in changes:
            verdict_text, place, message = map(displayed, change_words(change))
            rows.append(ChangeRow(place, change.verdict, verdict_text, message))
        moves = [
            MoveRow(displayed(move_place(move)), move.old_index, move.new_index)
            for move in comparison.moves
        ]
        return Differences(
            sum(change.verdict == "breaking" for change in changes),
            sum(change.verdict == "possibly breaking" for change in changes),
            comparison.has_leaves,
            _capped(rows),
            _capped([displayed(str(each)) for each in comparison.not_compared]),
            _capped(moves),
        )

    @property
    def _is_sound(self) -> bool:
        is_read = all(analysis.document.is_fully_read for analysis in self.analyses)
        return bool(self.specs) and is_read and all(spec.is_valid for spec in self.specs)

    def _require_comparable(self, side: str) -> None:
        if self._is_sound:
            return
        documents = [analysis.document for analysis in self.analyses]
        # With default settings, since a rule that is turned off still has to say why.
        plain = (analyse(each, Project(Config()), with_types=False) for each in documents)
        causes = (fault.message for analysis in plain for fault in analysis.diagnostics)
        cause = next(causes, "it holds no treespec")
        raise ComparisonError(
            displayed(f"The {side} file {self.name} cannot be compared: {cause}.")
        )


def _problem(diagnostic: Diagnostic, locate: Callable[[Span], object]) -> ProblemRow:
    details = details_of(diagnostic)
    line = f"line {diagnostic.start.line}" if details.excerpt else ""
    where = ", at ".join(filter(None, [diagnostic.spec, details.label]))
    return ProblemRow(
        diagnostic.severity,
        diagnostic.rule,
        displayed(diagnostic.message),
        diagnostic.help and displayed(diagnostic.help),
        displayed(where or diagnostic.member or line),
        locate(details.span),
        is_missing_type(diagnostic),
    )


def _capped(items: Sequence[Item]) -> Page[Item]:
    return Page(len(items), items[:MOST_LISTED])
