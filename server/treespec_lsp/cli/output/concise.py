"""One line for each diagnostic."""

from treespec_lsp.cli.output.terminal import Palette, write_lines
from treespec_lsp.cli.output.wording import place, subject
from treespec_lsp.diagnostics import Report
from treespec_lsp.text.inert import inert


def render(report: Report, paint: Palette) -> None:
    write_lines(
        f"{paint('bold', place(each))}: {paint(each.severity, f'{each.severity}[{each.rule}]')} "
        + inert(each.message + subject(each))
        for each in report.diagnostics
    )
