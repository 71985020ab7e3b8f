import re
from collections.abc import Iterator

from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF
from treespec_lsp.rules.framework.records import FileCheck, Finding, Fix, Rule, SpecTextCheck
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.json_tokens import Cause, JsonError
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="invalid-json",
    severity="error",
    summary="The text is not JSON.",
    message_pattern=r"invalid JSON: .+",
    meaning="A loader stops at the first syntax error, so nothing in the spec can be restored. "
    "The intact parts of the text are still checked.",
    triggers=[
        "A missing or surplus bracket, comma, colon or quote.",
        "A comment, a trailing comma or a merge conflict marker.",
        "Python's spelling: single quotes, `None`, `True` or `False`.",
        "`NaN` or `Infinity` in a native file, which is strict JSON.",
    ],
    common_situations=[
        "A download or a write stopped early and left a truncated file.",
        "The spec was saved with `str()` or `print()` instead of `treespec_dumps`.",
    ],
    solutions=[
        "Fix the marked place. `treespec check --fix` removes trailing commas.",
        "If the file is truncated, write or download it again.",
    ],
    prevention=["Write specs with `treespec_dumps`, to a temporary file that is then renamed."],
    related=["schema-violation", "invalid-context"],
    bad={"spec.treespec": f"[1, {LEAF},]"},
    good={"spec.treespec": f"[1, {LEAF}]"},
)

_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]++|\\.)*+"|(?P<number>NaN|-?Infinity)')


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    for error in document.contents.errors:
        if error.cause is not Cause.DEPTH:
            yield _finding(error, error.span)


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    for error in () if spec.is_cut else spec.json.errors:
        if error.cause is not Cause.DEPTH:
            yield _finding(error, spec.embedding.to_file(error.span))
    if spec.dialect == "native" and not spec.json.damage:
        yield from _non_finite_numbers(spec)


def _non_finite_numbers(spec: LocatedSpec) -> Iterator[Finding]:
    """Python's `json` reads them, and so does torch, but they are not JSON."""
    embedding = spec.embedding
    if "NaN" in embedding.text or "Infinity" in embedding.text:
        for match in _STRING_OR_NON_FINITE.finditer(embedding.text):
            if number := match["number"]:
                yield Finding(
                    RULE,
                    embedding.to_file(Span(*match.span())),
                    f"invalid JSON: {number} is not allowed in a native file",
                    "dump the spec again with `treespec_dumps`; a key or a tagged context holds "
                    f'this number as {{"_t": "float", "s": "{float(number)}"}}',
                )


def _finding(error: JsonError, where: Span) -> Finding:
    fixes = []
    if error.cause is Cause.TRAILING_COMMA:
        fixes = [Fix("Remove the comma", error.span, "", is_safe=True)]
    return Finding(RULE, where, f"invalid JSON: {error.message}", error.hint, fixes)


CHECKS = [FileCheck(check_file), SpecTextCheck(check)]
