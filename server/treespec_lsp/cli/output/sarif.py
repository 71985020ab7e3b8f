"""SARIF 2.1.0, for code scanning."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from treespec_lsp.cli.output.terminal import Palette, write_json
from treespec_lsp.cli.output.wording import sentence
from treespec_lsp.diagnostics import Diagnostic, Report, details_of
from treespec_lsp.rules import RULES
from treespec_lsp.rules.framework.records import Rule
from treespec_lsp.text.inert import inert
from treespec_lsp.text.ranges import Position
from treespec_lsp.version import __version__

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def render(report: Report, paint: Palette) -> None:
    driver = {"name": "treespec", "version": __version__, "rules": list(map(_rule, RULES.values()))}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, report.diagnostics)),
        "properties": {"omitted": report.omitted},
    }
    write_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.meaning},
        "help": {"text": " ".join(rule.solutions)},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(diagnostic: Diagnostic) -> dict[str, Any]:
    # A member's lines are not those of the archive, so the message has them instead.
    start, end = diagnostic.start, diagnostic.end
    if diagnostic.member is not None:
        start = end = Position(1, 1)
    advice = f"; help: {diagnostic.help}" if diagnostic.help else ""
    return {
        "ruleId": diagnostic.rule,
        "ruleIndex": list(RULES).index(diagnostic.rule),
        "level": diagnostic.severity,
        "message": _message(sentence(diagnostic) + advice),
        "locations": [_location(diagnostic.path, start, end)],
        "relatedLocations": [
            {
                "id": number,
                "message": _message(each.message),
                **_location(each.path, each.start, each.end),
            }
            for number, each in enumerate(details_of(diagnostic).related)
        ],
    }


def _message(text: str) -> dict[str, str]:
    """In a SARIF message `[text](target)` is a link, and braces mark a placeholder."""
    text = inert(text).replace("](", "]\\(")
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(path: str, start: Position, end: Position) -> dict[str, Any]:
    file = Path(path)
    uri = file.as_uri() if file.is_absolute() else quote(os.fsencode(file.as_posix()))
    region = {
        "startLine": start.line,
        "startColumn": start.column,
        "endLine": end.line,
        "endColumn": end.column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
