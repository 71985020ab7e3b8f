import json
from collections.abc import Iterator

from treespec_core._internal import Problem, WireNode, dump_json
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file
from treespec_lsp.rules.framework.records import (
    Finding,
    Fix,
    Rule,
    SpecCheck,
    problems,
    report_problems,
)
from treespec_lsp.specs.spec import Spec
from treespec_lsp.text.json_reader import read_json
from treespec_lsp.text.json_tokens import Cause

RULE = Rule(
    name="invalid-context",
    severity="error",
    summary="A node's context has the wrong shape for its type.",
    message_pattern=r".+",
    meaning="The context holds what rebuilding a node needs beside its children: a dict's keys, "
    "a deque's maxlen, a dataclass's fields. torch stores most contexts as JSON inside a string. "
    "With a wrong one, loading or rebuilding fails, or gives another tree than the one saved.",
    triggers=[
        "A torch context that is not a string, or whose text is not JSON.",
        "A value of the wrong kind, such as keys that are not an array, or a negative maxlen.",
        "A field that the class does not have, or the lack of one that it needs.",
        "In a tagged context: an unknown `_t`, a missing key, or a child index that is out of "
        "range or used twice.",
    ],
    common_situations=[
        "The context was written with `str()`: `['a']` for `[\"a\"]`, `None` for `null`.",
        "The class has changed since the spec was saved.",
    ],
    solutions=[
        "`treespec check --fix` corrects a context that is only encoded wrongly.",
        "If the class has changed, export again.",
    ],
    prevention=["Check exported files in CI against the code that will load them."],
    related=["child-count-mismatch", "schema-violation"],
    bad=spec_file("builtins.dict", "['mask']", 1),
    good=spec_file("builtins.dict", '["mask"]', 1),
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    yield from report_problems(RULE, spec, "shape")
    for node, problem in problems(spec, "syntax"):
        yield from _not_json(spec, node, problem)
    for node, problem in problems(spec, "encoding"):
        yield from _wrongly_encoded(spec, node, problem)


def _not_json(spec: Spec, node: WireNode, problem: Problem) -> Iterator[Finding]:
    text = read_json(node.stored)
    error = text.errors[0]
    # Python's spelling and trailing commas leave no doubt about the value.
    is_clear = all(each.cause in (Cause.PYTHON, Cause.TRAILING_COMMA) for each in text.errors)
    corrected = json.dumps(dump_json(text.root.data)) if is_clear and text.root else None
    for site in spec.sites(node, ()):
        yield Finding(
            RULE,
            site._replace(inside=error.span) if node.stored else site,
            f"{problem.message}: {error.message}",
            error.hint,
            [Fix("Write the context as JSON", site, corrected, is_safe=True)] if corrected else [],
        )


def _wrongly_encoded(spec: Spec, node: WireNode, problem: Problem) -> Iterator[Finding]:
    value = node.value
    for step in problem.at:
        value = value[step]
    title, corrected = "Store it as a string", None
    if isinstance(value, str):
        title, inner = "Decode the string", read_json(value)
        # A context that is text already takes the inner string as its own.
        corrected = None if inner.errors else json.dumps(value) if node.in_text else value
    elif not isinstance(value, dict):
        corrected = json.dumps(dump_json(value))
    hint = f"write {corrected}" if corrected and len(corrected) <= 60 else problem.hint
    for site in spec.sites(node, problem.at):
        fixes = [Fix(title, site, corrected, is_safe=True)] if corrected else []
        yield Finding(RULE, site, problem.message, hint, fixes)


CHECKS = [SpecCheck(check)]
