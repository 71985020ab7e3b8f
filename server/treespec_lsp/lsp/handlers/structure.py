"""The `treespec/...` requests behind the VS Code extension's views.

The other side is vscode-extension/src/view/protocol.ts. Nobody else speaks this protocol, so it
may change freely, as long as both sides raise `PROTOCOL_VERSION`.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from treespec_lsp.features.structure.one_file import (
    ComparisonError,
    FileStructure,
    ProblemRow,
    TypeRow,
)
from treespec_lsp.features.structure.one_spec import NodePath, Page, Structure
from treespec_lsp.lsp.protocol.connection import invalid_params
from treespec_lsp.lsp.state.documents import View, path_of
from treespec_lsp.lsp.state.locations import Files
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.sources.common.json_container import pick
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import Position
from treespec_lsp.version import __version__

_T = TypeVar("_T")

PROTOCOL_VERSION = 1

_MOST_ROWS = 500
_NO_ROWS: Page[object] = Page(0, [])


def register(session: Session) -> None:
    def ask_to_refresh() -> None:
        session.connection.notify("treespec/refresh", {})

    async def answer(handler: Callable[[Session, str, Any], Awaitable[object]], params: Any) -> Any:
        if _field(params, "protocol", int) != PROTOCOL_VERSION:
            # To the extension, this is the same as a server that lacks the method.
            reason = f"treespec {__version__} speaks version {PROTOCOL_VERSION} of this request"
            raise JsonRpcException(reason, lsp.ErrorCodes.MethodNotFound.value)
        # Other editors never ask, and so never hear a notification that they do not know.
        if ask_to_refresh not in session.on_refresh:
            session.on_refresh.append(ask_to_refresh)
        return await handler(session, _field(params, "uri", str), params)

    for handler in (_structure, _nodes, _leaves, _locate, _compare):
        method = f"treespec/{handler.__name__.removeprefix('_')}"
        session.connection.on_request(method, partial(answer, handler))


async def _structure(session: Session, uri: str, params: Any) -> object:
    files = Files(session)

    def describe(views: list[View]) -> object:
        file = _file(uri, views)

        def placed_problem(problem: ProblemRow) -> object:
            return _placed(problem, "span", _location(views, problem.span))

        def placed_type(needed: TypeRow) -> object:
            if (place := needed.place) is None:
                return needed
            start, end = Position(place.line, place.column), Position(place.line, place.end_column)
            return _placed(needed, "place", files.location(place.path, start, end))

        problems = file.problems()
        types = file.needed_types(views[0].project) if views else Page(0, [])
        return {
            "specs": _json(file.summaries()),
            "problems": _json(Page(problems.total, list(map(placed_problem, problems.items)))),
            "types": _json(Page(types.total, list(map(placed_type, types.items)))),
            "isText": _is_text(views),
        }

    return await session.ask_file(uri, describe)


async def _nodes(session: Session, uri: str, params: Any) -> object:
    window = _window(params)
    folds = {_path(fold): _field(fold, "isOpen", bool) for fold in _field(params, "folds", list)}
    page = await _ask_spec(session, uri, params, lambda spec, _: spec.tree_rows(window, folds))
    return _json(page or _NO_ROWS)


async def _leaves(session: Session, uri: str, params: Any) -> object:
    window, query = _window(params), _field(params, "query", str)
    page = await _ask_spec(session, uri, params, lambda spec, _: spec.leaves(window, query))
    return _json(page or _NO_ROWS)


async def _locate(session: Session, uri: str, params: Any) -> object:
    path = _path(params)
    return await _ask_spec(session, uri, params, lambda it, views: _location(views, it.span(path)))


async def _compare(session: Session, uri: str, params: Any) -> object:
    old_uri = _field(params, "oldUri", str)
    old = await session.ask_file(old_uri, partial(_file, old_uri))
    try:
        return _json(await session.ask_file(uri, lambda it: _file(uri, it).differences_from(old)))
    except ComparisonError as error:
        raise invalid_params(str(error)) from None


async def _ask_spec(
    session: Session, uri: str, params: Any, question: Callable[[Structure, list[View]], _T]
) -> _T | None:
    """Gives `None` for a spec that an edit has removed since the view last asked."""
    number = _field(params, "spec", int)

    def ask(views: list[View]) -> _T | None:
        structures = _file(uri, views).structures
        return question(structures[number], views) if 0 <= number < len(structures) else None

    return await session.ask_file(uri, ask)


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


def _placed(record: ProblemRow | TypeRow, field: str, place: lsp.Location | None) -> object:
    """The record, with the protocol's `place` where it has a `field` in our own terms."""
    kept = {name: value for name, value in record._asdict().items() if name != field}
    return {**kept, "place": place}


def _json(value: Any) -> Any:
    """Records become objects with keys in camel case."""
    if hasattr(value, "_asdict"):
        return {_camel_case(name): _json(item) for name, item in value._asdict().items()}
    return list(map(_json, value)) if isinstance(value, list) else value


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def _field(params: Any, name: str, kind: type[_T]) -> _T:
    value: _T | None = pick(params, kind, name)
    if value is None:
        raise invalid_params(f"the parameter {name!r} is missing, or is no {kind.__name__}")
    return value


def _window(params: Any) -> slice:
    start, length = (max(_field(params, name, int), 0) for name in ("start", "count"))
    return slice(start, start + min(length, _MOST_ROWS))


def _path(params: Any) -> NodePath:
    path = _field(params, "path", list)
    if not all(isinstance(position, int) for position in path):
        raise invalid_params("a node's path is a list of integers")
    return tuple(path)
