"""What `treespec verify` prints, in each format."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

from treespec_core._internal import count
from treespec_lsp.analysis.change_report import change_report, comparison_lines, comparison_record
from treespec_lsp.cli.output import markdown
from treespec_lsp.cli.output.full import describe
from treespec_lsp.cli.output.json import diagnostic_record
from treespec_lsp.cli.output.markdown import comparison_blocks, inline, signature_diff
from treespec_lsp.cli.output.terminal import Palette, write_json, write_lines
from treespec_lsp.cli.output.wording import subject
from treespec_lsp.contract.diff.wording import tally
from treespec_lsp.diagnostics import Details, Diagnostic, Report, Severity
from treespec_lsp.features.markup import InlineCode, with_code
from treespec_lsp.remote.urls import Url
from treespec_lsp.text.inert import inert
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import Position
from treespec_lsp.verification.verify import Difference, ModelVerdict, Verification
from treespec_lsp.verification.wording import TITLES, finding, next_step


class Run(NamedTuple):
    """One run of `verify`.

    Attributes:
        against: The git commit, as the user named it.
        removed: The models that are listed in that commit, and are not listed today.
    """

    results: Sequence[Verification]
    against: str | None = None
    removed: Sequence[str] = ()


def render(run: Run, output_format: str, paint: Palette) -> None:
    if output_format == "full":
        write_lines(_lines(run, paint))
    elif output_format == "json":
        models = list(map(_record, run.results))
        write_json({"models": models, "against": run.against, "removed": run.removed})
    elif output_format == "markdown":
        markdown.write_blocks(_markdown(run))
    else:
        import_module(f"{__package__}.{output_format}").render(_report(run), paint)


def print_summary(run: Run, paint: Palette) -> None:
    verdicts = [result.verdict for result in run.results]
    counts = [
        f"{verdicts.count(each):,} {TITLES[each]}" for each in ModelVerdict if each in verdicts
    ]
    style = "good" if all(verdict.is_fine for verdict in verdicts) else "bold"
    summary = f"Verified {count(len(verdicts), 'model')}: {', '.join(counts)}."
    write_lines([paint(style, summary), *map(inert, _notes(run))], sys.stderr)


def _notes(run: Run) -> list[str]:
    return list(dict.fromkeys(note for result in run.results for note in result.checked.notes))


def _lines(run: Run, paint: Palette) -> Iterator[str]:
    for result in run.results:
        verdict = paint("good" if result.verdict.is_fine else "error", TITLES[result.verdict])
        yield f"{paint('bold', result.model.name)}: {verdict}: {inert(finding(result))}"
        yield from (f"  {line}" for line in _details(result, run, paint) if line)
    for name in run.removed:
        yield f"{paint('bold', name)}: {paint('warning', 'removed')}: {inert(_removal(run))}"


def _details(result: Verification, run: Run, paint: Palette) -> Iterator[str]:
    for diagnostic in result.diagnostics:
        yield from describe(diagnostic, paint)
    if difference := _worth_listing(result.since_baseline):
        comparison = difference.comparison
        yield from comparison_lines(comparison, paint, with_footer=False)
        for each in comparison.not_compared:
            yield f"{paint('warning', 'not compared')}: {inert(str(each))}"
    if step := next_step(result):
        yield f"{paint('bold', 'help')}: {inert(step)}"
    if since := _since_commit(result, run):
        yield inert(since)
    if result.since_commit and result.since_commit.comparison.changes:
        changes = comparison_lines(result.since_commit.comparison, paint, with_footer=False)
        yield from (f"  {line}" for line in changes)


def _worth_listing(difference: Difference | None) -> Difference | None:
    if difference and (difference.comparison.changes or difference.comparison.not_compared):
        return difference
    return None


def _since_commit(result: Verification, run: Run) -> str | None:
    if run.against is None or not result.specs:
        return None
    if result.since_commit is None:
        return f"since {run.against}: new, as that commit has no baseline to compare with"
    return f"since {run.against}: {tally(result.since_commit.comparison) or 'no change'}"


def _removal(run: Run) -> str:
    return f"it is listed in {run.against}, and is not listed any more"


def _record(result: Verification) -> dict[str, Any]:
    def changes(difference: Difference | None) -> dict[str, Any] | None:
        return comparison_record(difference.comparison) if difference else None

    return {
        "name": result.model.name,
        "path": result.model.path,
        "baseline": result.model.baseline,
        "verdict": result.verdict.value,
        "message": finding(result),
        "help": next_step(result),
        "diagnostics": list(map(diagnostic_record, result.diagnostics)),
        "since_baseline": changes(result.since_baseline),
        "since_commit": changes(result.since_commit),
    }


def _markdown(run: Run) -> Iterator[str]:
    rows = [[each.model.name, TITLES[each.verdict], finding(each)] for each in run.results]
    rows += [[name, "removed", _removal(run)] for name in run.removed]
    yield "## Models"
    yield markdown.table(["Model", "Verdict", "Details"], rows)
    yield from map(inline, _notes(run))
    for result in run.results:
        if blocks := list(_markdown_details(result, run)):
            yield f"### {inline(result.model.name)}"
            yield from blocks


def _markdown_details(result: Verification, run: Run) -> Iterator[str]:
    faults = [
        f"- **{each.severity}** "
        + inline(InlineCode(each.rule), f": {each.message}", subject(each))
        + (inline("; help: ", *with_code(each.help)) if each.help else "")
        for each in result.diagnostics
    ]
    if faults:
        yield "\n".join(faults)
    if difference := _worth_listing(result.since_baseline):
        yield from comparison_blocks(difference.comparison, difference.old, difference.new)
    if step := next_step(result):
        yield inline("To do: ", *with_code(step), ".")
    if since := _since_commit(result, run):
        yield inline(f"Changes {since}.")
        if result.since_commit is None:
            yield from signature_diff([], result.specs)
        elif result.since_commit.comparison.changes:
            old, new, comparison = result.since_commit
            yield from comparison_blocks(comparison, old, new)


def _report(run: Run) -> Report:
    """An error for all that fails the run, and a warning for each break that does not."""
    report = Report(files=len(run.results))
    for result in run.results:
        report.specs += len(result.specs)
        report.diagnostics += result.diagnostics
        if result.since_baseline and result.verdict is ModelVerdict.UPDATED:
            report.diagnostics += _accepted(result.since_baseline, "accepted")
        elif result.since_baseline:
            old, new, comparison = result.since_baseline
            report.diagnostics += change_report(comparison, old, new).diagnostics
        if not result.verdict.is_fine:
            report.diagnostics.append(_verdict_diagnostic(result))
        if result.since_commit:
            report.diagnostics += _accepted(result.since_commit, f"since {run.against}")
    for name in run.removed:
        message = f"the model {name!r} was removed: {_removal(run)}"
        report.diagnostics.append(_about_file(".", "model-removed", "warning", message, None))
    return report


def _accepted(difference: Difference, when: str) -> Iterator[Diagnostic]:
    """The breaks, at the start of the baseline, since its lines have changed."""
    old, new, comparison = difference
    for each in change_report(comparison._replace(not_compared=[]), old, new).diagnostics:
        message, start = f"{when}: {each.message}", Position(1, 1)
        yield replace(each, severity="warning", message=message, start=start, end=start)


def _verdict_diagnostic(result: Verification) -> Diagnostic:
    model = result.model
    path = model.baseline if result.loads or isinstance(model.path, Url) else model.path
    message = f"{model.name}: {TITLES[result.verdict]}: {finding(result)}"
    return _about_file(path, result.verdict.value, "error", message, next_step(result))


def _about_file(
    path: str, rule: str, severity: Severity, message: str, hint: str | None
) -> Diagnostic:
    start, details = Position(1, 1), Details(Span(0, 0), None, None, (), (), None)
    return Diagnostic(path, None, None, rule, severity, message, hint, None, start, start, details)
