from collections.abc import Iterator

from treespec_lsp.rules.framework.example_specs import LEAF, spec
from treespec_lsp.rules.framework.records import Finding, Rule, report_obstacles
from treespec_lsp.sources.common.records import Document

RULE = Rule(
    name="unreadable-file",
    severity="error",
    summary="A file cannot be opened, or is damaged.",
    message_pattern=r".+",
    meaning="The specs in the file cannot be reached, and its own loader will fail as well.",
    triggers=[
        "A truncated, damaged or encrypted archive or ExecuTorch program.",
        "A Git LFS pointer in place of the file.",
        "Bytes that are not text, a lack of permission, or a path that is not a regular file.",
    ],
    common_situations=[
        "CI checked the repository out without its LFS objects.",
        "A download was cut short.",
    ],
    solutions=["Fetch the file again: `git lfs pull`, or `lfs: true` for `actions/checkout`."],
    prevention=["Compare a checksum after copying a model."],
    related=["no-treespec", "limit-exceeded"],
    bad={
        "signature.treespec": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 57"
    },
    good={"signature.treespec": spec(LEAF)},
)


def check_document(document: Document) -> Iterator[Finding]:
    return report_obstacles(RULE, document, "unreadable")
