"""SARIF 2.1.0, for code scanning."""

import hashlib
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from treespec_core._internal import count
from treespec_lsp.cli.output.repository import RepositoryPaths
from treespec_lsp.cli.output.terminal import Palette, write_json, write_lines
from treespec_lsp.cli.output.wording import sentence
from treespec_lsp.diagnostics import Diagnostic, Report, details_of
from treespec_lsp.rules.catalog import RULES
from treespec_lsp.text.inert import inert
from treespec_lsp.text.ranges import Position
from treespec_lsp.version import __version__

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
# GitHub refuses an upload with more than 25,000.
_MOST_RESULTS = 24_999
_FILE_START = Position(1, 1)


def render(report: Report, paint: Palette) -> None:
    paths = RepositoryPaths()
    diagnostics = [paths.applied_to(each) for each in _capped(report.diagnostics)]
    names = dict.fromkeys([*RULES, *(each.rule for each in diagnostics)])
    indices = {name: index for index, name in enumerate(names)}
    seen: Counter[str] = Counter()
    left_out = len(report.diagnostics) - len(diagnostics)
    driver = {"name": "treespec", "version": __version__, "rules": list(map(_rule, names))}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "results": [_result(each, indices[each.rule], paths, seen) for each in diagnostics],
        "properties": {"omitted": report.omitted + left_out},
    }
    write_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})
    if left_out:
        note = f"Left out {count(left_out, 'result')}, to stay under GitHub's limit of 25,000."
        write_lines([note], sys.stderr)


def _capped(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Warnings are the first to go."""
    if len(diagnostics) <= _MOST_RESULTS:
        return diagnostics
    return sorted(diagnostics, key=lambda each: each.severity != "error")[:_MOST_RESULTS]


def _rule(name: str) -> dict[str, Any]:
    if (rule := RULES.get(name)) is None:  # A kind of change that `diff` reports.
        return {"id": name, "shortDescription": {"text": name.replace("-", " ").capitalize()}}
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.meaning},
        "help": {"text": " ".join(rule.solutions)},
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(
    diagnostic: Diagnostic, rule_index: int, paths: RepositoryPaths, seen: Counter[str]
) -> dict[str, Any]:
    # A member's lines are not those of the archive, so the message has them instead.
    start, end = diagnostic.start, diagnostic.end
    if diagnostic.member is not None:
        start = end = _FILE_START
    advice = f"; help: {diagnostic.help}" if diagnostic.help else ""
    result = {
        "ruleId": diagnostic.rule,
        "ruleIndex": rule_index,
        "level": diagnostic.severity,
        "message": _message(sentence(diagnostic) + advice),
        "locations": [_location(diagnostic.path, start, end)],
        "relatedLocations": [
            {
                "id": number,
                "message": _message(each.message),
                **_location(paths.of(each.path), each.start, each.end),
            }
            for number, each in enumerate(details_of(diagnostic).related)
        ],
    }
    if end == _FILE_START:
        result["partialFingerprints"] = {"primaryLocationLineHash": _fingerprint(diagnostic, seen)}
    return result


def _fingerprint(diagnostic: Diagnostic, seen: Counter[str]) -> str:
    """What tells one alert from another where there is no line to hash.

    It leaves out the member, the position and the words, which a new export or release changes.
    """
    identity = [diagnostic.rule, diagnostic.path, diagnostic.spec, diagnostic.key_path]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]
    seen[digest] += 1
    return f"{digest}:{seen[digest]}"


def _message(text: str) -> dict[str, str]:
    """In a SARIF message `[text](target)` is a link, and braces mark a placeholder."""
    text = inert(text).replace("](", "]\\(")
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(path: str, start: Position, end: Position) -> dict[str, Any]:
    file = Path(path)
    uri = file.as_uri() if file.is_absolute() else quote(os.fsencode(file.as_posix()))
    place: dict[str, Any] = {"artifactLocation": {"uri": uri}}
    if end != _FILE_START:  # Otherwise the whole file is meant.
        place["region"] = {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        }
    return {"physicalLocation": place}
