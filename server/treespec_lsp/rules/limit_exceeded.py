from collections.abc import Iterator

from treespec_core._internal import MAX_DEPTH
from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF, spec_file
from treespec_lsp.rules.framework.records import (
    FileCheck,
    Finding,
    Rule,
    SpecTextCheck,
    report_obstacles,
)
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Site
from treespec_lsp.text.json_tokens import Cause

_OPEN_LIST = '{"type": "builtins.list", "context": "null", "children_spec": ['

RULE = Rule(
    name="limit-exceeded",
    severity="error",
    summary="A spec is too deep, or a text too large, to be checked.",
    message_pattern=r".+(the limit is .+|nested too deeply)",
    meaning="A spec may be 1,000 containers deep, and one text or unpacked archive member may "
    "hold 256 MiB. An archive itself may be of any size. torch overflows its stack at about half "
    "that depth, so no file that it can load is refused for its depth.",
    triggers=["More than 1,000 containers inside one another.", "A text of more than 256 MiB."],
    common_situations=[
        "A linked list, or a history that wraps its predecessor, was flattened as a tree.",
        "An MLIR file holds the weights inline.",
    ],
    solutions=["Keep long chains in one flat list.", "Leave the file out with `exclude`."],
    prevention=["Store weights outside the MLIR text."],
    related=["unreadable-file"],
    bad={"spec.treespec": f"[1, {_OPEN_LIST * (MAX_DEPTH + 1)}{LEAF}{']}' * (MAX_DEPTH + 1)}]"},
    good=spec_file("builtins.list", "null", 2),
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    yield from report_obstacles(RULE, document, "too-large")
    for error in document.contents.errors:
        if error.cause is Cause.DEPTH:
            yield Finding(RULE, error.span, error.message)


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    if spec.reading and spec.reading.too_deep:
        message = f"the treespec is too deep here; the limit is {MAX_DEPTH:,} levels"
        yield Finding(RULE, spec.span(Site(spec.reading.too_deep[0], ("type",))), message)
    elif spec.json.errors and (error := spec.json.errors[-1]).cause is Cause.DEPTH:
        yield Finding(RULE, spec.embedding.to_file(error.span), error.message)


CHECKS = [FileCheck(check_file), SpecTextCheck(check)]
