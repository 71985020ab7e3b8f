"""The `treespec/...` requests behind the VS Code extension's views.

The other side is vscode-extension/src/view/protocol.ts. Nobody else speaks this protocol, so it
may change freely, as long as both sides raise `PROTOCOL_VERSION`. Parameters and results are attrs
records, whose fields travel in camel case.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from attrs import frozen
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from treespec_lsp.features.structure.one_file import ComparisonError, FileStructure
from treespec_lsp.features.structure.one_spec import NodePath, Page, Structure
from treespec_lsp.lsp.protocol.connection import invalid_params, parse_params
from treespec_lsp.lsp.state.documents import View, path_of
from treespec_lsp.lsp.state.locations import FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange
from treespec_lsp.version import __version__

_T = TypeVar("_T")

PROTOCOL_VERSION = 2

_MOST_ROWS = 500
_NO_ROWS: Page[Any] = Page(0, [])


@frozen
class _FileParams:
    protocol: int
    uri: str


@frozen
class _SpecParams(_FileParams):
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
class _CompareParams(_FileParams):
    old_uri: str


def register(session: Session) -> None:
    def ask_to_refresh() -> None:
        session.connection.notify("treespec/refresh", {})

    def on(name: str, record: type[_T], handler: Callable[[Session, _T], Awaitable[Any]]) -> None:
        async def answer(params: Any) -> Any:
            if parse_params(params, _FileParams).protocol != PROTOCOL_VERSION:
                # To the extension, this is the same as a server that lacks the method.
                reason = f"treespec {__version__} speaks version {PROTOCOL_VERSION} of this request"
                raise JsonRpcException(reason, lsp.ErrorCodes.MethodNotFound.value)
            # Other editors never ask, and so never hear a notification that they do not know.
            if ask_to_refresh not in session.on_refresh:
                session.on_refresh.append(ask_to_refresh)
            return await handler(session, parse_params(params, record))

        session.connection.on_request(f"treespec/{name}", answer)

    on("structure", _FileParams, _structure)
    on("nodes", _NodesParams, _nodes)
    on("leaves", _LeavesParams, _leaves)
    on("locate", _LocateParams, _locate)
    on("compare", _CompareParams, _compare)


async def _structure(session: Session, params: _FileParams) -> object:
    files = FileTexts(session)

    def locate(place: FileRange) -> lsp.Location:
        return files.location(place.path, place.start, place.end)

    def describe(views: list[View]) -> object:
        file = _file(params.uri, views)
        return {
            "signature": file.signature(views[0].project) if views else _NO_ROWS,
            "specs": file.summaries(),
            "problems": file.problems(partial(_location, views)),
            "types": file.needed_types(views[0].project, locate) if views else _NO_ROWS,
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
    try:
        return await session.ask_file(uri, lambda views: _file(uri, views).differences_from(old))
    except ComparisonError as error:
        raise invalid_params(str(error)) from None


async def _ask_spec(
    session: Session, params: _SpecParams, question: Callable[[Structure, list[View]], _T]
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
