"""`treespec explain`."""

import argparse
from typing import Any

from treespec_lsp.analysis.explanations import explanation
from treespec_lsp.cli.commands import options as shared
from treespec_lsp.cli.output.terminal import (
    FINE,
    CommandError,
    table,
    write,
    write_json,
    write_lines,
)
from treespec_lsp.rules import RULES
from treespec_lsp.rules.framework.records import Rule
from treespec_lsp.workspace.settings import suggest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="without one, lists the rules")
    shared.add_output_format(parser)


def run(options: argparse.Namespace) -> int:
    is_json = options.output_format == "json"
    if options.rule is None:
        if is_json:
            write_json({"rules": list(map(_record, RULES.values()))})
        else:
            write_lines(table([[r.name, r.severity, r.summary] for r in RULES.values()]))
    elif options.rule not in RULES:
        raise CommandError(f"unknown rule {options.rule!r}; {suggest(options.rule, list(RULES))}")
    elif is_json:
        write_json(_record(RULES[options.rule]))
    else:
        write(explanation(RULES[options.rule]))
    return FINE


def _record(rule: Rule) -> dict[str, Any]:
    record = rule._asdict()
    record["related_rules"] = record.pop("related")
    record["example_fix"] = {"bad": record.pop("bad"), "good": record.pop("good")}
    return record
