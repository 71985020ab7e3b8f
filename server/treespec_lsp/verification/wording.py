"""Puts a verdict into words, for the command and the editor alike."""

import shlex

from treespec_core._internal import count
from treespec_lsp.contract.diff.wording import tally
from treespec_lsp.verification.verify import Verdict, Verification

TITLES = {
    Verdict.OK: "ok",
    Verdict.UPDATED: "updated",
    Verdict.MISSING_MODEL: "missing model",
    Verdict.DOES_NOT_LOAD: "does not load",
    Verdict.MISSING_BASELINE: "missing baseline",
    Verdict.DAMAGED_BASELINE: "damaged baseline",
    Verdict.BREAKING: "breaking",
    Verdict.STALE_BASELINE: "stale baseline",
    Verdict.NOT_CHECKED: "not checked",
}


def finding(result: Verification) -> str:
    """What was found, as the rest of a sentence that starts with the verdict."""
    path, baseline = result.model.path, result.model.baseline
    difference = result.since_baseline
    changes = tally(difference.comparison) if difference else ""
    match result.verdict:
        case Verdict.OK:
            return f"{path} says the same as {baseline}"
        case Verdict.UPDATED if changes:
            return f"wrote {baseline}, which accepts {changes}"
        case Verdict.UPDATED:
            return f"wrote {baseline}"
        case Verdict.DOES_NOT_LOAD:
            errors = sum(each.severity == "error" for each in result.diagnostics)
            return f"{path} has {count(errors, 'error')}"
        case Verdict.MISSING_BASELINE:
            return f"{baseline} does not exist"
        case Verdict.BREAKING:
            return f"{path} has {changes} since {baseline}"
        case Verdict.STALE_BASELINE if changes:
            return f"{baseline} is out of date: {path} has {changes}"
        case Verdict.STALE_BASELINE:
            return f"{baseline} is out of date: {path} no longer says the same"
    if isinstance(result.cause, OSError):
        return f"{result.cause.filename}: {result.cause.strerror}"
    return str(result.cause)


def next_step(result: Verification) -> str | None:
    """What to run."""
    name = shlex.quote(result.model.name)
    update = f"`treespec verify --update {name}`"
    match result.verdict:
        case Verdict.MISSING_MODEL:
            return f"export or fetch it, then run `treespec verify {name}`"
        case Verdict.DOES_NOT_LOAD:
            return f"mend that, then run `treespec verify {name}`"
        case Verdict.MISSING_BASELINE | Verdict.DAMAGED_BASELINE | Verdict.STALE_BASELINE:
            return f"run {update}, and commit the baseline"
        case Verdict.BREAKING:
            return f"keep old calls working, or accept the break with {update}"
    return None
