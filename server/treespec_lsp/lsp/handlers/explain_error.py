"""`treespec/explainError`, behind the extension's "Explain Error"."""

import asyncio
from typing import Any

from attrs import frozen

from treespec_lsp.config import SettingsError
from treespec_lsp.lsp.protocol.connection import invalid_params, parse_params
from treespec_lsp.lsp.state.documents import path_in_project
from treespec_lsp.lsp.state.locations import FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.registrations import KnownTypes
from treespec_lsp.text.inert import inert


@frozen
class _Params:
    """`uri` is any file or folder of the project whose Python counts."""

    text: str
    uri: str | None = None


def register(session: Session) -> None:
    async def answer(params: Any) -> Any:
        request = parse_params(params, _Params)
        path = path_in_project(request.uri)
        types, files = session.projects.index_for(path).types, FileTexts(session)
        return await asyncio.to_thread(_explain, request.text, types, files)

    session.connection.on_request("treespec/explainError", answer)


def _explain(text: str, types: KnownTypes, files: FileTexts) -> object:
    from treespec_lsp.features.error_page import error_page
    from treespec_lsp.logs.explaining.explain import explain_log
    from treespec_lsp.logs.reading import LogError

    try:
        explanation = explain_log(text, lambda: types)
    except (LogError, SettingsError) as error:
        raise invalid_params(f"Treespec cannot explain this: {inert(str(error))}.") from None
    place = explanation.findings.place
    location = place and files.location(place.path, place.start, place.end)
    return {"markdown": error_page(explanation), "location": location}
