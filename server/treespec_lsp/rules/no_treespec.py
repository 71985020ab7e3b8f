from collections.abc import Iterator

from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF, spec
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule, report_obstacles

RULE = Rule(
    name="no-treespec",
    severity="error",
    summary="A file that was named holds no treespec.",
    message_pattern=r".*(no treespec|no data_spec|not a torch treespec).*",
    meaning="There was nothing to check, and passing in silence would hide a wrong path. "
    "In a walk, only a LitData index beside its chunk files gets this diagnostic.",
    triggers=[
        "A file on the command line is of no supported kind, or is one with no spec in it.",
        "An `index.json` beside LitData's chunk files is empty, or holds something else.",
    ],
    common_situations=[
        "The file is a `torch.save` checkpoint, which holds weights and no signature.",
        "A hook passes every changed JSON file.",
    ],
    solutions=[
        "Name the exported program or the index instead.",
        "Pass `--skip-unrelated` when the list of files is not your choice.",
    ],
    prevention=["Name spec files `*.treespec` or `*.treespec.json`, which always count as specs."],
    related=["unreadable-file"],
    bad={"config.json": '{"hidden_size": 768}'},
    good={"signature.json": spec(LEAF)},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    return report_obstacles(RULE, document, "no-spec")


CHECKS = [FileCheck(check_file)]
