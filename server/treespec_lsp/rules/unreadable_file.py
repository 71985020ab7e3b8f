from collections.abc import Iterator

from treespec_lsp.formats.common.records import Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.example_specs import LEAF, spec
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule, report_obstacles

RULE = Rule(
    name="unreadable-file",
    severity="error",
    summary="A file cannot be opened, or is damaged.",
    message_pattern=r".+",
    meaning="The file's own loader will fail, whatever its specs say.",
    triggers=[
        "A truncated, damaged or encrypted archive or ExecuTorch program.",
        "A `.pt2` that is not packed as torch demands: entries for folders, no top folder or two, "
        "an entry outside it such as `__MACOSX/`, or a missing member such as a weight.",
        "A Git LFS pointer in place of the file.",
        "Bytes that are not text, a lack of permission, or a path that is not a regular file.",
    ],
    common_situations=[
        "CI checked the repository out without its LFS objects.",
        "A download was cut short.",
        "A model was unpacked, and zipped again with `shutil.make_archive` or a file manager.",
    ],
    solutions=[
        "Fetch the file again: `git lfs pull`, or `lfs: true` for `actions/checkout`.",
        "Pack a model's one top folder without entries for folders: `zip -rD new.pt2 FOLDER`.",
    ],
    prevention=["Compare a checksum after copying a model."],
    related=["no-treespec", "limit-exceeded"],
    bad={
        "signature.treespec": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 57"
    },
    good={"signature.treespec": spec(LEAF)},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    yield from report_obstacles(RULE, document, "unreadable")


CHECKS = [FileCheck(check_file)]
