from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.graph import operator_name
from treespec_lsp.loading.release import release_name
from treespec_lsp.loading.table import known_releases, releases_text
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.rules.loading import unloadable_program
from treespec_lsp.rules.loading.examples import program_file, target_file
from treespec_lsp.rules.loading.refusals import (
    TORCHS_OWN_FAULTS,
    Refused,
    place_of,
    refused_by_target,
    releases_that_load,
    written_graph,
)

_PROGRAM = program_file("aten.qr.default")

RULE = Rule(
    name="incompatible-release",
    severity="error",
    summary="The torch release that has to load a model cannot.",
    message_pattern=r"(written|compiled) .+",
    meaning="The target is each release in the `torch` setting, or else the installed one. With "
    "neither, only a file that no release loads is reported. torch's own error rarely names the "
    "cause: on 2.8 it is `There is no item named 'version' in the archive`.",
    triggers=[
        "The archive's layout or the schema's major number is one that the release does not read.",
        "The program has a field, kind of argument, dtype, aten operator or verifier that the "
        "release lacks.",
        "torch 2.6 wrote a `cond` or a `no_grad` block, and the release is 2.8 or later.",
    ],
    common_situations=["A model is exported with a newer torch than the one that serves it."],
    solutions=[
        "Load it with a release that the message names. `treespec needs` lists them too.",
        "Export it again with the release that loads it.",
    ],
    prevention=["Set `torch` to the releases in production, and export with the oldest."],
    related=["unloadable-program", "ignored-argument", "unknown-operator"],
    bad=_PROGRAM | target_file("2.14"),
    good=_PROGRAM | target_file("2.13"),
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    if not (document.is_archive or document.graph):
        return
    for refused in refused_by_target(document, project):
        place = place_of(document, refused.refusal)
        if refused.refusal.cause in TORCHS_OWN_FAULTS:
            yield unloadable_program.finding_of(refused.refusal, place)
            continue
        loaders = releases_that_load(document)
        if loaders:
            outcome = f"it loads on {releases_text(loaders)}"
        else:
            outcome = f"no release from {releases_text(known_releases())} loads it"
        message = f"{_cause(document, refused)}; {outcome}"
        yield Finding(RULE, place, message, _way_out(refused, bool(loaders)))


def _cause(document: Document, refused: Refused) -> str:
    cause, subject = refused.refusal
    releases = releases_text([release.number for release in refused.releases])
    if cause == "package":
        return f"compiled into a package that torch {releases} cannot read"
    writer = written_graph(document).writer
    written = f"written by torch {release_name(writer)}" if writer else "written"
    releases = releases if writer else f"torch {releases}"
    if cause == "layout":
        return f"{written} in a layout that {releases} cannot read"
    if cause == "schema":
        return f"{written} in schema {quote(subject)}, which {releases} cannot read"
    if cause == "old-control-flow":
        return f"{written} with a form of {_quoted(subject)} that {releases} cannot read"
    if cause == "dtype":
        from treespec_lsp.formats.pytorch.graph_values import DTYPES

        part = f"the dtype {DTYPES.get(int(subject), f'number {subject}')}"
    else:
        part = f"the {'kind of value' if cause == 'variant' else cause} {_quoted(subject)}"
    verb = "does" if len(refused.releases) == 1 else "do"
    return f"{written} with {part}, which {releases} {verb} not have"


def _quoted(subject: str) -> str:
    return quote(operator_name(subject), 160)


def _way_out(refused: Refused, has_loaders: bool) -> str:
    cause, oldest = refused.refusal.cause, refused.releases[0].name
    if cause == "verifier":
        return "import the package that defines that verifier before loading, or export it again"
    again = f"{'compile' if cause == 'package' else 'export'} it again with torch {oldest}"
    if cause == "dtype":
        again = "export it again without that dtype"
    loader = "one of those" if has_loaders else "the torch that wrote it"
    return f"load it with {loader}, or {again}"


CHECKS = [FileCheck(check_file, is_about_loading=True)]
