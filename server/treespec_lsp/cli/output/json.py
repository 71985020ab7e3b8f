"""The report as one JSON object, for scripts."""

from dataclasses import fields
from typing import Any

from treespec_lsp.cli.output.terminal import Palette, write_json
from treespec_lsp.diagnostics import Diagnostic, Report


def render(report: Report, paint: Palette) -> None:
    write_json({**vars(report), "diagnostics": list(map(diagnostic_record, report.diagnostics))})


def diagnostic_record(diagnostic: Diagnostic) -> dict[str, Any]:
    names = [field.name for field in fields(diagnostic) if not field.name.startswith("_")]
    record = {name: getattr(diagnostic, name) for name in names}
    return {**record, "start": diagnostic.start._asdict(), "end": diagnostic.end._asdict()}
