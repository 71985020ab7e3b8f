"""Workflow commands, which GitHub Actions shows as annotations."""

from treespec_lsp.cli.output.repository import RepositoryPaths
from treespec_lsp.cli.output.terminal import Palette, write
from treespec_lsp.cli.output.wording import sentence
from treespec_lsp.diagnostics import Diagnostic, Report
from treespec_lsp.text.inert import inert


def render(report: Report, paint: Palette) -> None:
    diagnostics = map(RepositoryPaths().applied_to, report.diagnostics)
    write("".join(f"{_command(each)}\n" for each in diagnostics))


def _command(diagnostic: Diagnostic) -> str:
    start, end = diagnostic.start, diagnostic.end
    properties: dict[str, object] = {
        "title": f"treespec ({diagnostic.rule})",
        "file": diagnostic.path,
    }
    if diagnostic.member is None:
        properties |= {"line": start.line, "endLine": end.line}
        if start.line == end.line:  # GitHub refuses columns on a range of several lines.
            properties |= {"col": start.column, "endColumn": end.column}
    listed = ",".join(
        f"{key}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    advice = f"%0Ahelp: {_escape(diagnostic.help)}" if diagnostic.help else ""
    return f"::{diagnostic.severity} {listed}::{_escape(sentence(diagnostic))}{advice}"


def _escape(text: str) -> str:
    return inert(text).replace("%", "%25")
