"""JUnit XML, which GitLab and Jenkins show as test results."""

from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from treespec_lsp.cli.output.terminal import Palette, without_ci_commands, write
from treespec_lsp.cli.output.wording import place, subject
from treespec_lsp.diagnostics import Report
from treespec_lsp.text.inert import inert


def render(report: Report, paint: Palette) -> None:
    failures = len(report.diagnostics)
    suites = Element("testsuites", {"name": "treespec", **_counts(failures)})
    for path, group in groupby(report.diagnostics, key=lambda each: inert(each.path)):
        diagnostics = list(group)
        suite = SubElement(suites, "testsuite", {"name": path, **_counts(len(diagnostics))})
        for each in diagnostics:
            name = inert(f"{each.rule} at {place(each)}")
            case = SubElement(suite, "testcase", name=name, classname=path, file=path)
            failure = SubElement(case, "failure", message=inert(each.message), type=each.severity)
            lines = [f"{place(each)}{subject(each)}: {each.message}"]
            lines += [f"help: {each.help}"] if each.help else []
            failure.text = "\n".join(map(inert, lines))
    if not failures:
        suite = SubElement(suites, "testsuite", {"name": "treespec", **_counts(0)})
        SubElement(suite, "testcase", name="no faults", classname="treespec")
    indent(suites)
    text = without_ci_commands(tostring(suites, "us-ascii").decode(), "&#35;")
    write(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _counts(failures: int) -> dict[str, str]:
    return {"tests": str(failures or 1), "failures": str(failures), "errors": "0"}
