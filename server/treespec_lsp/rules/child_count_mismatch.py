from collections.abc import Iterator

from treespec_lsp.project.project import Project
from treespec_lsp.rules.framework.example_specs import spec_file
from treespec_lsp.rules.framework.records import Finding, Rule, report_problems
from treespec_lsp.specs.located import LocatedSpec

RULE = Rule(
    name="child-count-mismatch",
    severity="error",
    summary="A node has more or fewer children than its context or its class allows.",
    message_pattern=r".*\bchild(ren)?\b.*",
    meaning="Keys and fields are matched with children by position. torch loads such a spec and "
    "fails only when it rebuilds the tree. A deque, LitData and early torch do not fail at all: "
    "they drop the surplus without a word.",
    triggers=[
        "The keys of a dict, or the fields of a class, are not one for each child.",
        "A deque has more children than its maxlen.",
        "A tagged context leaves a child without a place.",
    ],
    common_situations=[
        "A key or a child was edited in by hand without its partner.",
        "A namedtuple has gained or lost a field since the spec was saved.",
    ],
    solutions=["Give each child one key, in the same order, or write the file again."],
    prevention=["Change the Python value and dump it again, rather than editing the spec."],
    related=["invalid-context", "container-mismatch"],
    bad=spec_file("builtins.dict", '["image"]', 2),
    good=spec_file("builtins.dict", '["image", "label"]', 2),
)


def check(spec: LocatedSpec, project: Project) -> Iterator[Finding]:
    return report_problems(RULE, spec, "count")
