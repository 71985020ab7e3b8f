"""Which of a target's releases refuse a file, for the two rules that report that."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from treespec_lsp.formats.common.records import Document
from treespec_lsp.loading.graph import ExportedGraph
from treespec_lsp.loading.refusals import Refusal, archive_refusal, graph_refusal, loading_releases
from treespec_lsp.loading.release import Release, ReleaseNumber
from treespec_lsp.loading.table import known_releases
from treespec_lsp.project_cache.project import Project
from treespec_lsp.text.lines import Span

# torch saves a program with one of these, and the very same release then cannot load it.
TORCHS_OWN_FAULTS = ("submodule-name", "size-function")


class Refused(NamedTuple):
    """One cause, with all the releases that fail at it."""

    refusal: Refusal
    releases: Sequence[Release]


def refused_by_target(document: Document, project: Project) -> Iterator[Refused]:
    """A fault of a whole archive belongs to the archive's document, and not to its programs'."""
    archive = document.archive
    graph = ExportedGraph(document.graph)

    def refusal_of(release: Release) -> Refusal | None:
        whole = archive_refusal(archive, release) if archive else None
        return whole or graph_refusal(graph, release)

    releases = project.target.releases or _in_place_of_a_target(document, refusal_of)
    by_cause: dict[Refusal, list[Release]] = {}
    for release in releases:
        is_whole = bool(archive and archive_refusal(archive, release))
        if is_whole == document.is_archive and (refusal := refusal_of(release)):
            by_cause.setdefault(refusal, []).append(release)
    return (Refused(*pair) for pair in by_cause.items())


def written_graph(document: Document) -> ExportedGraph:
    """The one that says which torch wrote the document."""
    if document.archive and document.is_archive and document.archive.exported:
        return ExportedGraph(document.archive.exported[0].graph)
    return ExportedGraph(document.graph)


def _in_place_of_a_target(
    document: Document, refusal_of: Callable[[Release], Refusal | None]
) -> list[Release]:
    """The file's writer or else the newest release, if the file is wrong for every release."""
    known = known_releases()
    writer = written_graph(document).writer or (0, 0)
    judge = known.get(writer) or known[max(known)]
    refusal = refusal_of(judge)
    # A later release that is not in the table may well have what it writes.
    is_unseen = writer not in known and writer > min(known)
    if refusal is None or (is_unseen and refusal.cause not in TORCHS_OWN_FAULTS):
        return []
    return [] if releases_that_load(document) else [judge]


def releases_that_load(document: Document) -> list[ReleaseNumber]:
    """Those in the table that load the whole file that the document is from."""
    if document.archive:
        return loading_releases(document.archive)
    graph = ExportedGraph(document.graph)
    return [number for number, each in known_releases().items() if not graph_refusal(graph, each)]


def place_of(document: Document, refusal: Refusal) -> Span:
    """Where the program first has what the loader fails at."""
    if refusal.cause == "schema":
        pattern = '"(schema_version)"'
    elif refusal.cause == "dtype":
        pattern = rf'"(?:dtype|as_scalar_type)"\s*:\s*({refusal.subject})\b'
    elif refusal.cause in TORCHS_OWN_FAULTS:
        pattern = f"({re.escape(json.dumps(refusal.subject)[1:-1])})"
    else:
        return place_of_string(document, refusal.subject)
    found = re.search(pattern, document.text)
    return Span(*found.span(1)) if found else Span(0, 0)


def place_of_string(document: Document, text: str) -> Span:
    """Of the first JSON string that is `text`."""
    literal = json.dumps(text)
    start = document.text.find(literal)
    return Span(start + 1, start + len(literal) - 1) if start >= 0 else Span(0, 0)
