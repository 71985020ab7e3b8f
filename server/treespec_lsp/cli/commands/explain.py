"""`treespec explain`."""

import argparse
import os
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treespec_lsp.analysis.explanations import explanation
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.commands.inputs import read_log
from treespec_lsp.cli.output.full import describe
from treespec_lsp.cli.output.terminal import (
    FINE,
    CommandError,
    Palette,
    table,
    write,
    write_json,
    write_lines,
)
from treespec_lsp.rules.catalog import RULES
from treespec_lsp.rules.framework.records import Rule
from treespec_lsp.selection.models import UnusableFileError, model_documents, select_model
from treespec_lsp.selection.paths import FileSelector, open_project
from treespec_lsp.settings import suggest
from treespec_lsp.text.inert import inert

if TYPE_CHECKING:
    from treespec_lsp.logs.explaining.explain import Explanation
    from treespec_lsp.logs.explaining.model_file import ModelFile


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        nargs="?",
        metavar="RULE|LOG",
        help="a rule, a log or -; without one, lists the rules",
    )
    parser.add_argument("--model", metavar="FILE", help="the model that raised the log's error")
    parser.set_defaults(spec=None)
    shared.add_output_format(parser)
    shared.add_colour(parser)
    shared.add_settings(parser)


def run(options: argparse.Namespace) -> int:
    subject, is_json = options.subject, options.output_format == "json"
    if options.model and (subject is None or subject in RULES):
        raise CommandError("--model goes with a log")
    if subject is None:
        if is_json:
            write_json({"rules": list(map(_record, RULES.values()))})
        else:
            write_lines(table([[r.name, r.severity, r.summary] for r in RULES.values()]))
    elif subject in RULES and is_json:
        write_json(_record(RULES[subject]))
    elif subject in RULES:
        write(explanation(RULES[subject]))
    elif is_json:
        write_json(_record(_explain_log(options).as_rule()))
    else:
        write_lines(_lines(_explain_log(options), Palette(sys.stdout, options.color)))
    return FINE


def _explain_log(options: argparse.Namespace) -> "Explanation":
    from treespec_lsp.logs.explaining.explain import explain_log
    from treespec_lsp.logs.reading import LogError

    path = options.subject
    if not (shared.is_piped(path) or os.path.lexists(path)):
        raise CommandError(f"unknown rule {path!r}, and no such file; {suggest(path, list(RULES))}")
    if path == options.model == shared.STDIN:
        raise CommandError("only the log or the model can be read from `-`")
    log = read_log(path)
    model = _read_model(options) if options.model else None
    try:
        # A log may be kept anywhere, so the working folder decides the project.
        explained = explain_log(
            log, lambda: open_project(shared.config_lookup(options)(Path.cwd())).types, model
        )
    except LogError as error:
        raise CommandError(f"{path}: {error}") from None
    diagnosis = explained.diagnosis
    if diagnosis.model_would_show:
        offer = f"With `--model FILE`, this shows {diagnosis.model_would_show}."
        diagnosis = diagnosis._replace(facts=[*diagnosis.facts, offer])
    return explained._replace(diagnosis=diagnosis)


def _read_model(options: argparse.Namespace) -> "ModelFile":
    from treespec_lsp.logs.explaining.model_file import ModelFile

    if shared.is_piped(options.model):
        files = shared.select_files(options, [options.model])[0]
    else:
        files = select_model(FileSelector(shared.config_lookup(options)), options.model)
    try:
        return ModelFile(options.model, model_documents(files).models)
    except UnusableFileError as error:
        raise CommandError(str(error)) from None


def _lines(explained: "Explanation", paint: Palette) -> Iterator[str]:
    for fault in explained.faults:
        yield from describe(fault, paint)
    general, diagnosis = explained.general, explained.diagnosis
    if explained.line is None:
        yield diagnosis.summary
        return
    title = f"{paint('error', general.name)} on line {explained.line}"
    yield f"{title}: {paint('bold', diagnosis.summary)}"
    for block in filter(None, (diagnosis.facts, diagnosis.signature)):
        yield ""
        yield from (f"  {inert(each)}" for each in block)
    yield ""
    yield from (f"{paint('good', 'help')}: {inert(step)}" for step in explained.steps)
    yield from textwrap.wrap(f"note: {general.meaning}", 100, subsequent_indent=" " * 6)


def _record(rule: Rule) -> dict[str, Any]:
    record = rule._asdict()
    record["related_rules"] = record.pop("related")
    record["example_fix"] = {"bad": record.pop("bad"), "good": record.pop("good")}
    return record
