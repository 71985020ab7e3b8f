from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.records import RE_EXPORT_HINT, Document
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.rules.loading.packing import is_well_packed
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="damaged-weights",
    severity="error",
    summary="Bytes of an archive do not match their checksum.",
    message_pattern=r".+ not match .+",
    meaning="From 2.8, torch does not compare checksums, and loads wrong values without a word. "
    "Only `treespec check --weights` looks for this, since it has to read the whole file.",
    triggers=["The CRC-32 of a member differs from the one in the zip directory."],
    common_situations=["A download was resumed wrongly, or a tool edited the archive in place."],
    solutions=["Fetch or export the model again."],
    prevention=["Run `treespec check --weights` after copying a model."],
    related=["unreadable-file", "empty-weights"],
    bad={},
    good={},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    archive = document.archive
    if not (archive and archive.damaged and is_well_packed(archive)):
        return
    first, *others = archive.damaged
    weights = {
        archive.top + each.member: each for part in archive.exported for each in part.weights
    }
    subject = quote(first, 200)
    if first in weights:
        subject = f"the weight {quote(weights[first].name, 160)} in {subject}"
    if others:
        fault = f"{subject} and {len(others):,} more do not match their checksums"
    else:
        fault = f"{subject} does not match its checksum"
    outcome = "torch refuses the archive" if archive.layout == "flat" else "torch will not notice"
    yield Finding(RULE, Span(0, 0), f"{fault}, and {outcome}", RE_EXPORT_HINT)


CHECKS = [FileCheck(check_file, is_about_loading=True)]
