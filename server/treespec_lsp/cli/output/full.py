"""Each diagnostic with its source line, for a person."""

from collections.abc import Iterator

from treespec_lsp.cli.output.terminal import Palette, write_lines
from treespec_lsp.cli.output.wording import place, subject
from treespec_lsp.diagnostics import Diagnostic, Report, details_of
from treespec_lsp.text.inert import inert


def render(report: Report, paint: Palette) -> None:
    write_lines(line for each in report.diagnostics for line in describe(each, paint))


def describe(diagnostic: Diagnostic, paint: Palette) -> Iterator[str]:
    severity, details = diagnostic.severity, details_of(diagnostic)
    title = paint(severity, f"{severity}[{diagnostic.rule}]")
    yield f"{title}: {paint('bold', diagnostic.message)}"
    where = place(diagnostic)
    if details.excerpt is None and not details.span.start:
        where = where.removesuffix(":1:1")  # It speaks of the whole file.
    yield f"  {paint('frame', '-->')} {inert(where + subject(diagnostic))}"
    if details.excerpt is not None:
        before, marked, after = (inert(part.replace("\t", " ")) for part in details.excerpt)
        bar, carets = paint("frame", "|"), "^" * max(_width(marked), 1)
        yield f"   {bar}  {before}{marked}{after}"
        yield f"   {bar}  {' ' * _width(before)}{paint(severity, carets)}"
    if diagnostic.help:
        yield f"   {paint('frame', '=')} {paint('bold', 'help')}: {inert(diagnostic.help)}"
    yield ""


def _width(text: str) -> int:
    """How many cells of a terminal `text` takes."""
    if text.isascii():  # Importing wcwidth takes as long as checking a small file.
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)
