from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.archives import MAIN_PROGRAM, ExportedParts
from treespec_lsp.formats.common.records import RE_EXPORT_HINT, Document
from treespec_lsp.loading.graph import ExportedGraph
from treespec_lsp.loading.refusals import Refusal
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.rules.loading.examples import program_file
from treespec_lsp.rules.loading.packing import is_well_packed
from treespec_lsp.text.lines import Span

RULE = Rule(
    name="unloadable-program",
    severity="error",
    summary="A program was saved in a form that `torch.export.load` fails on.",
    message_pattern=r"torch(\.export\.load)? cannot load this program: .+",
    meaning="`torch.export.save` does not try to read back what it writes, so these faults show "
    "only at the first load.",
    triggers=[
        "A submodule's name has a comma, a semicolon or an unmatched bracket.",
        "A size or an assertion takes a root or another such function of a size, or has `&`, `|` "
        "or `^`.",
        "A parameter, buffer or constant of the graph is not among the stored ones.",
        "The archive's only program is not named `model`.",
    ],
    common_situations=["The keys of a `ModuleDict` are labels, or come from a config file."],
    solutions=[
        "Rename the submodule, or compute the size with `//` and `%`, and export again.",
        "Load a program of another name with `torch.export.pt2_archive._package.load_pt2`.",
    ],
    prevention=["Check each model right after it is saved."],
    related=["incompatible-release", "unreadable-file"],
    bad=program_file("aten.relu.default", stack="L__self__a,b,a,b,torch.nn.ReLU"),
    good=program_file("aten.relu.default", stack="L__self__a_b,a_b,torch.nn.ReLU"),
)


def finding_of(refusal: Refusal, place: Span) -> Finding:
    """For a refusal that `incompatible_release` has met, and that another release will not cure."""
    subject = quote(refusal.subject, 160)
    if refusal.cause == "submodule-name":
        cause = f"it takes the punctuation in the submodule name {subject} for its own separators"
        return _fault(
            cause, "rename it without commas, semicolons and brackets, and export again", place
        )
    instead = (
        "`//` and `%`" if refusal.subject.startswith("Bitwise") else "a tensor or a fixed size"
    )
    cause = f"a size or an assertion uses {subject}, which it saves but cannot read"
    return _fault(cause, f"compute that with {instead} instead, and export again", place)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    archive = document.archive
    if archive and document.is_archive:
        findings = [finding for parts in archive.exported for finding in _unstored(parts)]
        # Several programs are a package, whose author knows that it takes `load_pt2`.
        if len(archive.exported) == 1 and not archive.compiled:
            findings += _misnamed(archive.exported[0])
        if findings and is_well_packed(archive):
            yield from findings


def _unstored(parts: ExportedParts) -> Iterator[Finding]:
    if len(parts.tables) < 2:  # The names are inside a pickle.
        return
    stored = {weight.name for weight in parts.weights}
    missing = [name for name in ExportedGraph(parts.graph).stored_names if name not in stored]
    if missing:
        more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        cause = f"the graph takes {quote(missing[0], 160)}{more}, which the stored weights lack"
        yield _fault(cause, RE_EXPORT_HINT, Span(0, 0))


def _misnamed(parts: ExportedParts) -> Iterator[Finding]:
    if parts.name != MAIN_PROGRAM:
        yield Finding(
            RULE,
            Span(0, 0),
            f"torch.export.load cannot load this program: it is named {quote(parts.name, 160)} "
            f"instead of {MAIN_PROGRAM!r}",
            "save it with `torch.export.save`, or load it with `load_pt2`",
        )


def _fault(cause: str, way_out: str, place: Span) -> Finding:
    return Finding(RULE, place, f"torch cannot load this program: {cause}", way_out)


CHECKS = [FileCheck(check_file, is_about_loading=True)]
