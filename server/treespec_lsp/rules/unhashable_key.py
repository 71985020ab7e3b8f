from collections.abc import Iterator

from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file
from treespec_lsp.rules.framework.records import Finding, Rule, SpecCheck, report_problems
from treespec_lsp.specs.spec import Spec

RULE = Rule(
    name="unhashable-key",
    severity="error",
    summary="A key comes back as a list or a dict, which Python cannot hash.",
    message_pattern=r"an? (tuple key|object|enum key) .+",
    meaning="JSON has no tuples. torch writes a tuple key as an array and loads the spec without "
    "complaint; rebuilding the tree then fails with `TypeError: unhashable type: 'list'`.",
    triggers=[
        "An array or an object among the keys of a mapping.",
        "An enum member as the key of a defaultdict, which torch writes but never decodes.",
    ],
    common_situations=["A model takes or returns a dict keyed by pairs, such as `(row, column)`."],
    solutions=['Use string keys, such as `"0,3"`, or nest two dicts, and export again.'],
    prevention=["Keep the keys of exported inputs and outputs to strings and integers."],
    related=["duplicate-key"],
    bad=spec_file("builtins.dict", "[[0, 3]]", 1),
    good=spec_file("builtins.dict", '["0,3"]', 1),
)


def check(spec: Spec, project: Project) -> Iterator[Finding]:
    return report_problems(RULE, spec, "unhashable")


CHECKS = [SpecCheck(check)]
