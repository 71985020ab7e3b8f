"""Whether one listed model loads, and how it stands against its baseline. Nothing is written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from errno import ENOENT
from pathlib import Path
from typing import NamedTuple

from treespec_lsp.analysis.change_report import compare_specs
from treespec_lsp.checker import CheckOutcome
from treespec_lsp.config import SettingsError
from treespec_lsp.contract.compare import Comparison, PairingError
from treespec_lsp.diagnostics import Diagnostic
from treespec_lsp.project_cache.project import Project
from treespec_lsp.selection.models import (
    ModelDocuments,
    UnusableFileError,
    model_documents,
    read_model,
    select_model,
    sound_specs,
)
from treespec_lsp.selection.paths import FileSelector, SelectedFile
from treespec_lsp.specs.spec import Spec
from treespec_lsp.verification.earlier import EarlierBaselines
from treespec_lsp.verification.listed import ListedModel, listed_model_at


class ModelVerdict(Enum):
    """Each value is its spelling in the JSON output."""

    OK = "ok"
    UPDATED = "updated"
    MISSING_MODEL = "missing-model"
    DOES_NOT_LOAD = "does-not-load"
    MISSING_BASELINE = "missing-baseline"
    DAMAGED_BASELINE = "damaged-baseline"
    BREAKING = "breaking"
    STALE_BASELINE = "stale-baseline"
    NOT_CHECKED = "not-checked"

    @property
    def is_fine(self) -> bool:
        return self in (ModelVerdict.OK, ModelVerdict.UPDATED)


class Difference(NamedTuple):
    """A baseline, a model, and what has changed between them."""

    old: Sequence[Spec]
    new: Sequence[Spec]
    comparison: Comparison


@dataclass
class Verification:
    """What was found out about one listed model.

    Attributes:
        cause: Why it was not checked or is missing, or why its baseline cannot be used.
        checked: What `treespec check` finds in the model.
        specs: Those of the model, if they are sound.
        baseline_faults: What is wrong with a damaged baseline.
        since_commit: `None` if no commit was named, or if that has no baseline to compare with.
    """

    model: ListedModel
    verdict: ModelVerdict = ModelVerdict.OK
    cause: Exception | None = None
    checked: CheckOutcome = field(default_factory=CheckOutcome)
    specs: Sequence[Spec] = ()
    baseline_faults: Sequence[Diagnostic] = ()
    since_baseline: Difference | None = None
    since_commit: Difference | None = None

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [*self.checked.report.diagnostics, *self.baseline_faults]

    @property
    def loads(self) -> bool:
        failures = (
            ModelVerdict.MISSING_MODEL,
            ModelVerdict.DOES_NOT_LOAD,
            ModelVerdict.NOT_CHECKED,
        )
        return self.verdict not in failures


def verify(
    model: ListedModel, selector: FileSelector, earlier: EarlierBaselines | None = None
) -> Verification:
    """Whatever goes wrong is a verdict, so that one model does not hide the others.

    Args:
        selector: Has the model's settings for every file.
    """
    result = Verification(model)
    try:
        found = _documents(model, selector)
        _check_loading(result, found)
    except (OSError, SettingsError, UnusableFileError) as error:
        is_missing = isinstance(error, OSError) and error.errno == ENOENT
        result.verdict = ModelVerdict.MISSING_MODEL if is_missing else ModelVerdict.NOT_CHECKED
        result.cause = error
        return result
    if result.specs:
        project = found.models[0].project
        standing = _against_baseline(model, result.specs, project)
        result.since_baseline = standing.since_baseline
        if result.loads:
            result.verdict, result.cause = standing.verdict, standing.cause
            result.baseline_faults = standing.baseline_faults
        if earlier is not None:
            result.since_commit = _since_commit(result, earlier, project)
    return result


def standing_of(file: Path, project: Project) -> Verification | None:
    """How the listed model that `file` belongs to stands against its baseline, for an editor.

    `None` if it is not listed, or cannot be read. No URL is opened. Raises `SettingsError`.
    """
    model = listed_model_at(project.config, file)
    if model is None:
        return None
    try:
        specs = read_model(FileSelector.with_config(model.config), model.path).specs
    except (OSError, UnusableFileError):
        return None
    return _against_baseline(model, specs, Project(model.config))


def _against_baseline(model: ListedModel, specs: Sequence[Spec], project: Project) -> Verification:
    """How a model with the sound `specs` stands, whether or not it loads."""
    result = Verification(model, specs=specs)
    if not os.path.lexists(model.baseline):
        result.verdict = ModelVerdict.MISSING_BASELINE
        return result
    try:
        difference = _difference(SelectedFile(model.baseline, True, project), result, project)
    except (UnusableFileError, PairingError) as error:
        result.verdict, result.cause = ModelVerdict.DAMAGED_BASELINE, error
        result.baseline_faults = error.faults if isinstance(error, UnusableFileError) else ()
        return result
    result.since_baseline = difference
    if difference.comparison.is_breaking:
        result.verdict = ModelVerdict.BREAKING
    elif not _say_the_same(difference, project):
        result.verdict = ModelVerdict.STALE_BASELINE
    return result


def _documents(model: ListedModel, selector: FileSelector) -> ModelDocuments:
    found = model_documents(select_model(selector, model.path))
    for path in found.absent_models:
        raise FileNotFoundError(ENOENT, "no such file", path)
    if not found.models:
        raise FileNotFoundError(ENOENT, "it holds no model", model.path)
    return found


def _check_loading(result: Verification, found: ModelDocuments) -> None:
    report = result.checked.report
    for document, project in (*found.descriptions, *found.models):
        result.checked.add([document], project)
    if result.checked.signature_specs:
        raise UnusableFileError(f"{result.model.path} holds a stored signature, and no model")
    try:
        result.specs = sound_specs(found, result.model.path).specs
    except UnusableFileError as error:
        if not error.faults:
            raise
        # The settings may have turned off the rule that says why.
        report.diagnostics += [each for each in error.faults if each not in report.diagnostics]
    if not result.specs or any(each.severity == "error" for each in report.diagnostics):
        result.verdict = ModelVerdict.DOES_NOT_LOAD


def _difference(baseline: SelectedFile, result: Verification, project: Project) -> Difference:
    old = sound_specs(model_documents([baseline]), baseline.path).specs
    if any(spec.is_loaded for spec in old):
        raise UnusableFileError(f"{baseline.path} is not a stored signature")
    comparison = compare_specs(old, result.specs, project, caller=result.model.caller)
    return Difference(old, result.specs, comparison)


def _say_the_same(difference: Difference, project: Project) -> bool:
    """A baseline may record less than its model, as one of an earlier release does, but no more."""
    old, new, comparison = difference
    if comparison.changes:
        return False
    if any("old" not in each.missing_in for each in comparison.not_compared):
        return False
    return not compare_specs(new, old, project).is_breaking


def _since_commit(
    result: Verification, earlier: EarlierBaselines, project: Project
) -> Difference | None:
    if (baseline := earlier.baseline_of(result.model)) is None:
        return None
    path, data = baseline
    try:
        return _difference(SelectedFile(path, True, project, data), result, project)
    except (UnusableFileError, PairingError):
        return None
