from collections.abc import Iterator

from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF
from treespec_lsp.rules.framework.records import Finding, Fix, Rule
from treespec_lsp.sources.common.records import Document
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
    ],
    common_situations=[
        "A download or a write stopped early and left a truncated file.",
        "The spec was saved with `str()` or `print()` instead of `treespec_dumps`.",
    ],
    solutions=[
        "Mend the marked place. `treespec check --fix` removes trailing commas.",
        "If the file is truncated, write or download it again.",
    ],
    prevention=["Write specs with `treespec_dumps`, to a temporary file that is then renamed."],
    related=["schema-violation", "invalid-context"],
    bad={"spec.treespec": f"[1, {LEAF},]"},
    good={"spec.treespec": f"[1, {LEAF}]"},
)


def check_document(document: Document) -> Iterator[Finding]:
    for error in document.contents.errors:
        if error.cause is not Cause.DEPTH:
            yield _finding(error, error.span)


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    for error in () if spec.source.is_cut else spec.json.errors:
        if error.cause is not Cause.DEPTH:
            yield _finding(error, spec.source.embedding.to_file(error.span))


def _finding(error: JsonError, where: Span) -> Finding:
    fixes = []
    if error.cause is Cause.TRAILING_COMMA:
        fixes = [Fix("Remove the comma", error.span, "", is_safe=True)]
    return Finding(RULE, where, f"invalid JSON: {error.message}", error.hint, fixes)
