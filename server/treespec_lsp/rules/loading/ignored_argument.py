from collections.abc import Iterator

from treespec_core._internal import quote
from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.graph import ATEN, ExportedGraph, operator_name
from treespec_lsp.loading.refusals import loads
from treespec_lsp.loading.release import Release
from treespec_lsp.loading.table import releases_text
from treespec_lsp.project_cache.project import Project
from treespec_lsp.rules.framework.records import FileCheck, Finding, Rule
from treespec_lsp.rules.loading.examples import program_file, target_file
from treespec_lsp.rules.loading.refusals import place_of_string

_PROGRAM = program_file("aten.stft.default", align_to_window={"as_bool": True})

RULE = Rule(
    name="ignored-argument",
    severity="warning",
    summary="The target release drops an argument that the graph gives to an operator.",
    message_pattern=r"torch .+ will drop the argument .+",
    meaning="The loader passes on only the arguments that its own version of an operator has. The "
    "model loads without a word, and its results may differ.",
    triggers=["An aten operator gained the argument after the target release."],
    common_situations=["A model is exported with a newer torch than the one that serves it."],
    solutions=["Load it with the torch that wrote it, or export it again with the target release."],
    prevention=["Set `torch` to the releases in production, and export with the oldest."],
    related=["incompatible-release"],
    bad=_PROGRAM | target_file("2.6"),
    good=_PROGRAM | target_file("2.7"),
)


def check_file(document: Document, project: Project) -> Iterator[Finding]:
    if not document.graph:
        return
    graph = ExportedGraph(document.graph)
    dropped: dict[tuple[str, str], list[Release]] = {}
    for release in project.target.releases:
        unknown = list(_unknown_arguments(graph, release))
        if unknown and loads(document.archive, graph, release):
            for pair in unknown:
                dropped.setdefault(pair, []).append(release)
    for (target, argument), releases in dropped.items():
        yield Finding(
            RULE,
            place_of_string(document, target),
            f"torch {releases_text([release.number for release in releases])} will drop the "
            f"argument {quote(argument)} of {quote(operator_name(target), 160)}, so results may "
            "differ",
            f"load it with the torch that wrote it, or export it with torch {releases[0].name}",
        )


def _unknown_arguments(graph: ExportedGraph, release: Release) -> Iterator[tuple[str, str]]:
    for target, given in graph.argument_names.items():
        known = release.arguments_of(target.removeprefix(ATEN))
        if known is not None:
            unknown = sorted(name for name in given - set(known) if isinstance(name, str) and name)
            yield from ((target, name) for name in unknown)


CHECKS = [FileCheck(check_file, is_about_loading=True)]
