from collections.abc import Iterator

from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck, report_problems
from treespec_lsp.specs.spec import Spec

RULE = Rule(
    name="duplicate-key",
    severity="error",
    summary="Two children of a node have the same key or field.",
    message_pattern=r".*\b(key|field) .+",
    meaning="The spec loads and rebuilds without an error, and the later child silently "
    "replaces the earlier one.",
    triggers=[
        "A key or a field that is listed twice.",
        "Keys that differ in JSON but are equal in Python: `1`, `1.0` and `true`.",
    ],
    common_situations=["A key was renamed by hand to one that was taken."],
    solutions=["Rename one of the keys, or remove it together with its child."],
    prevention=["Use strings as keys."],
    related=["unhashable-key", "child-count-mismatch"],
    bad=spec_file("builtins.dict", '["image", "image"]', 2),
    good=spec_file("builtins.dict", '["image", "label"]', 2),
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    return report_problems(RULE, spec, "duplicate")


CHECKS = [SpecCheck(check)]
