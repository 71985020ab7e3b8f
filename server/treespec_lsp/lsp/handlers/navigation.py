"""Go to definition, go to type definition, and find references."""

import asyncio
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from lsprotocol import types as lsp

from treespec_lsp.features.definition import definition, places_of
from treespec_lsp.features.model_calls import pointing
from treespec_lsp.features.references import MOST_REFERENCES, documents_of, uses_in
from treespec_lsp.lsp.protocol.positions import Positions
from treespec_lsp.lsp.state.documents import SpecRevision, View, path_of
from treespec_lsp.lsp.state.locations import START, FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.specs.spots import reference_at, spot_at
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange


def register(session: Session) -> None:
    session.capabilities.definition_provider = True
    session.capabilities.type_definition_provider = True
    session.capabilities.references_provider = True
    on = session.connection.on_request
    on(lsp.TEXT_DOCUMENT_DEFINITION, partial(_definition, session, "definition"))
    on(lsp.TEXT_DOCUMENT_TYPE_DEFINITION, partial(_definition, session, "typeDefinition"))
    on(lsp.TEXT_DOCUMENT_REFERENCES, partial(_references, session))


async def _definition(
    session: Session, feature: str, params: lsp.DefinitionParams
) -> Sequence[lsp.Location | lsp.LocationLink] | None:
    files = FileTexts(session)

    def answer(view: View) -> Sequence[lsp.Location | lsp.LocationLink] | None:
        offset = view.positions.offset(params.position)
        found = definition(view.specs, offset, view.types, of_class=feature == "typeDefinition")
        if found is None and view.script and feature == "definition":
            found = pointing.definition(view.script, offset)
        if found is None:
            return None
        targets = [_location(view, files, target) for target in found.targets]
        if not session.client.can(f"textDocument.{feature}.linkSupport"):
            return targets
        origin = view.positions.range(found.origin)
        return [lsp.LocationLink(each.uri, each.range, each.range, origin) for each in targets]

    return await session.ask(params.text_document.uri, answer, needs_types=True, in_python=True)


async def _references(session: Session, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    files, is_over = FileTexts(session), threading.Event()
    revisions = session.spec_revisions()

    def start(view: View) -> Iterator[lsp.Location] | None:
        spot = spot_at(view.specs, view.positions.offset(params.position))
        if spot is None or (reference := reference_at(spot)) is None:
            return None
        types = view.types if params.context.include_declaration else None
        places = places_of(spot.ref.spec, reference, types) if types else []
        return search(view, reference.name, places)

    def search(view: View, name: str, places: list[FileRange]) -> Iterator[lsp.Location]:
        yield from (_location(view, files, place) for place in places)
        for revision in revisions:
            yield from _uses_in_open(revision, name)
        if not session.projects.folders and path_of(view.uri) is None:
            return  # An untitled document in an empty window has no project.
        for documents in documents_of(view.project.config, files.open):
            if is_over.is_set():
                return
            positions = None
            for document, span in uses_in(documents, name):
                positions = positions or Positions(document.text, session.client.encoding)
                where = START if span is None else positions.range(span)
                yield lsp.Location(Path(document.path).as_uri(), where)

    if (searching := await session.ask(params.text_document.uri, start, needs_types=True)) is None:
        return None
    try:  # The search reads every file of the project, so it must not hold up the document.
        found = await asyncio.to_thread(lambda: list(islice(searching, MOST_REFERENCES + 1)))
    finally:
        is_over.set()
    if len(found) > MOST_REFERENCES:
        session.show_warning(f"only the first {MOST_REFERENCES:,} references are listed")
    return found[:MOST_REFERENCES]


def _uses_in_open(revision: SpecRevision, name: str) -> Iterator[lsp.Location]:
    for _, span in uses_in(revision.read_afresh(), name):
        yield lsp.Location(revision.uri, START if span is None else revision.positions.range(span))


def _location(view: View, files: FileTexts, target: FileRange | Span) -> lsp.Location:
    if isinstance(target, Span):
        return lsp.Location(view.uri, view.positions.range(Span(target.start, target.start)))
    return files.location(target.path, target.start, target.end)
