"""The requests behind the VS Code extension's views."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from attrs import frozen
from lsprotocol import types as lsp

from treespec_lsp.config import Config
from treespec_lsp.features.structure.baseline import baseline_standing
from treespec_lsp.features.structure.one_file import ComparisonError, FileStructure
from treespec_lsp.features.structure.one_spec import NodePath, Page, SpecStructure
from treespec_lsp.lsp.handlers.private import FileParams, on_private_request
from treespec_lsp.lsp.protocol.connection import invalid_params
from treespec_lsp.lsp.state.documents import View, path_of
from treespec_lsp.lsp.state.locations import FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.project_cache.project import Project
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange

_T = TypeVar("_T")

_MOST_ROWS = 500
_NO_ROWS: Page[Any] = Page(0, [])


@frozen
class _SpecParams(FileParams):
    spec: int


@frozen
class _PageParams(_SpecParams):
    start: int
    count: int

    @property
    def window(self) -> slice:
        start = max(self.start, 0)
        return slice(start, start + min(max(self.count, 0), _MOST_ROWS))


@frozen
class _Fold:
    path: NodePath
    is_open: bool


@frozen
class _NodesParams(_PageParams):
    folds: list[_Fold]


@frozen
class _LeavesParams(_PageParams):
    query: str


@frozen
class _LocateParams(_SpecParams):
    path: NodePath


@frozen
class _CompareParams(FileParams):
    old_uri: str


def register(session: Session) -> None:
    on_private_request(session, "structure", FileParams, _structure)
    on_private_request(session, "nodes", _NodesParams, _nodes)
    on_private_request(session, "leaves", _LeavesParams, _leaves)
    on_private_request(session, "locate", _LocateParams, _locate)
    on_private_request(session, "compare", _CompareParams, _compare)
    on_private_request(session, "example", FileParams, _example)


async def _structure(session: Session, params: FileParams) -> object:
    files, path = FileTexts(session), path_of(params.uri)

    def locate(place: FileRange) -> lsp.Location:
        return files.location(place.path, place.start, place.end)

    def describe(views: list[View]) -> object:
        file = _file(params.uri, views)
        project = views[0].project if views else Project(Config())  # No view, nothing to look up.
        return {
            "signature": file.signature(project),
            "needs": file.needs(project),
            "baseline": baseline_standing(path, project) if path else None,
            "hasExample": file.is_model and not _is_text(views),
            "specs": file.summaries(),
            "problems": file.problems(partial(_location, views)),
            "types": file.needed_types(project, locate),
            "isText": _is_text(views) and all(isinstance(spec, LocatedSpec) for spec in file.specs),
        }

    return await session.ask_file(params.uri, describe)


async def _nodes(session: Session, params: _NodesParams) -> object:
    folds = {fold.path: fold.is_open for fold in params.folds}
    page = await _ask_spec(session, params, lambda spec, _: spec.tree_rows(params.window, folds))
    return page or _NO_ROWS


async def _leaves(session: Session, params: _LeavesParams) -> object:
    window, query = params.window, params.query
    return await _ask_spec(session, params, lambda spec, _: spec.leaves(window, query)) or _NO_ROWS


async def _locate(session: Session, params: _LocateParams) -> object:
    path = params.path
    return await _ask_spec(session, params, lambda spec, views: _location(views, spec.span(path)))


async def _compare(session: Session, params: _CompareParams) -> object:
    uri = params.uri
    old = await session.ask_file(params.old_uri, partial(_file, params.old_uri))
    project = session.projects.index_for(path_of(uri)).project
    try:
        return await session.ask_file(
            uri, lambda views: _file(uri, views).differences_from(old, project)
        )
    except ComparisonError as error:
        raise invalid_params(str(error)) from None


async def _example(session: Session, params: FileParams) -> object:
    path = path_of(params.uri)
    if path is None:
        raise invalid_params(f"{params.uri} is no file, so no script can load it")
    project = session.projects.index_for(path).project
    folder = session.projects.working_folder(path.parent) or path.parent
    return await session.ask_file(
        params.uri, lambda views: _file(params.uri, views).example(path, project, folder)
    )


async def _ask_spec(
    session: Session, params: _SpecParams, question: Callable[[SpecStructure, list[View]], _T]
) -> _T | None:
    """Gives `None` for a spec that an edit has removed since the view last asked."""

    def ask(views: list[View]) -> _T | None:
        structures, number = _file(params.uri, views).structures, params.spec
        return question(structures[number], views) if 0 <= number < len(structures) else None

    return await session.ask_file(params.uri, ask)


def _file(uri: str, views: list[View]) -> FileStructure:
    path = path_of(uri)
    return FileStructure(path.name if path else uri, [view.analysis for view in views])


def _is_text(views: list[View]) -> bool:
    """Whether offsets count in a text that an editor can show."""
    return (
        len(views) == 1 and not views[0].analysis.document.member and bool(views[0].positions.text)
    )


def _location(views: list[View], span: Span | None) -> lsp.Location | None:
    if span is None or not _is_text(views):
        return None
    return lsp.Location(views[0].uri, views[0].positions.range(span))
