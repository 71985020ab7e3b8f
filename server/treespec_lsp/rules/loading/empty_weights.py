from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.archives import ExportedParts
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.machines import WITHOUT_DATA
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="empty-weights",
    severity="error",
    summary="A model's weights were saved without their data.",
    message_pattern=r".+ (has|have) no data.+",
    meaning="Such a model loads. With weights on `meta` a call then fails, and with fake tensors "
    "it computes with zeros.",
    triggers=[
        "A weight or constant is on the device `meta`, or is a fake tensor.",
        "Its file in the archive is empty, though its shape is not.",
    ],
    common_situations=[
        "The model was built on `meta` or under `FakeTensorMode` to save memory, and exported "
        "before its checkpoint was loaded."
    ],
    solutions=[
        "Load the checkpoint first, as with `load_state_dict(weights, assign=True)`, and export "
        "again.",
        "If the loader fills the weights in itself, turn this rule off.",
    ],
    prevention=["Check each model right after it is saved."],
    related=["damaged-weights"],
    bad={},
    good={},
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    if not (document.archive and document.is_archive):
        return
    for parts in document.archive.exported:
        if message := _fault(parts):
            hint = "load the real weights into the model, and export it again"
            yield Finding(RULE, Span(0, 0), message, hint)
            return


def _fault(parts: ExportedParts) -> str | None:
    empty = [each for each in parts.weights if each.stored_bytes == 0 and each.least_bytes > 0]
    if empty:
        subject = f"the weight {quote(empty[0].name, 160)}"
        subject += f" and {len(empty) - 1:,} more have" if empty[1:] else " has"
        return f"{subject} no data: {_outcome(empty[0].device)}"
    for pickle in parts.weight_pickles.values():
        for device in pickle.devices:
            if device in WITHOUT_DATA:
                return f"weights have no data: {_outcome(device)}"
    return None


def _outcome(device: str | None) -> str:
    if device == "meta":
        return "the device is meta, so the model loads and a call fails"
    if device == "fake":
        return "they are fake tensors, so the model loads and computes nothing"
    return "the model loads and computes with zeros"


CHECKS = [FileCheck(check_file, is_about_loading=True)]
