"""Puts a verdict into words, for the command and the editor alike."""

import shlex

from treespec_core._internal import count
from treespec_lsp.contract.diff.wording import tally
from treespec_lsp.verification.verify import ModelVerdict, Verification

TITLES = {
    ModelVerdict.OK: "ok",
    ModelVerdict.UPDATED: "updated",
    ModelVerdict.MISSING_MODEL: "missing model",
    ModelVerdict.DOES_NOT_LOAD: "does not load",
    ModelVerdict.MISSING_BASELINE: "missing baseline",
    ModelVerdict.DAMAGED_BASELINE: "damaged baseline",
    ModelVerdict.BREAKING: "breaking",
    ModelVerdict.STALE_BASELINE: "stale baseline",
    ModelVerdict.NOT_CHECKED: "not checked",
}


def finding(result: Verification) -> str:
    """What was found, as the rest of a sentence that starts with the verdict."""
    path, baseline = result.model.path, result.model.baseline
    difference = result.since_baseline
    changes = tally(difference.comparison) if difference else ""
    match result.verdict:
        case ModelVerdict.OK:
            return f"{path} says the same as {baseline}"
        case ModelVerdict.UPDATED if changes:
            return f"wrote {baseline}, which accepts {changes}"
        case ModelVerdict.UPDATED:
            return f"wrote {baseline}"
        case ModelVerdict.DOES_NOT_LOAD:
            errors = sum(each.severity == "error" for each in result.diagnostics)
            return f"{path} has {count(errors, 'error')}"
        case ModelVerdict.MISSING_BASELINE:
            return f"{baseline} does not exist"
        case ModelVerdict.BREAKING:
            return f"{path} has {changes} since {baseline}"
        case ModelVerdict.STALE_BASELINE if changes:
            return f"{baseline} is out of date: {path} has {changes}"
        case ModelVerdict.STALE_BASELINE:
            return f"{baseline} is out of date: {path} no longer says the same"
    if isinstance(result.cause, OSError):
        return f"{result.cause.filename}: {result.cause.strerror}"
    return str(result.cause)


def next_step(result: Verification) -> str | None:
    """What to run."""
    name = shlex.quote(result.model.name)
    update = f"`treespec verify --update {name}`"
    match result.verdict:
        case ModelVerdict.MISSING_MODEL:
            return f"export or fetch it, then run `treespec verify {name}`"
        case ModelVerdict.DOES_NOT_LOAD:
            return f"mend that, then run `treespec verify {name}`"
        case (
            ModelVerdict.MISSING_BASELINE
            | ModelVerdict.DAMAGED_BASELINE
            | ModelVerdict.STALE_BASELINE
        ):
            return f"run {update}, and commit the baseline"
        case ModelVerdict.BREAKING:
            return f"keep old calls working, or accept the break with {update}"
    return None
