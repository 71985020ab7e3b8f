"""`treespec/explainError`, behind the extension's "Explain Error"."""

import asyncio
from typing import Any

from attrs import frozen

from treespec_lsp.config import SettingsError
from treespec_lsp.lsp.protocol.connection import invalid_params, parse_params
from treespec_lsp.lsp.state.documents import path_in_project
from treespec_lsp.lsp.state.locations import FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.project_cache.project import Project
from treespec_lsp.text.inert import inert


@frozen
class _Params:
    """`uri` is any file or folder of the project whose Python and models count."""

    text: str
    uri: str | None = None


def register(session: Session) -> None:
    async def answer(params: Any) -> Any:
        request = parse_params(params, _Params)
        path = path_in_project(request.uri)
        project, files = session.projects.index_for(path).project, FileTexts(session)
        return await asyncio.to_thread(_explain, request.text, project, files)

    session.connection.on_request("treespec/explainError", answer)


def _explain(text: str, project: Project, files: FileTexts) -> object:
    from treespec_lsp.features.error_page import error_page
    from treespec_lsp.logs.explaining.in_project import explain_in_project
    from treespec_lsp.logs.reading import LogError

    try:
        explanation = explain_in_project(text, project)
    except (LogError, SettingsError) as error:
        raise invalid_params(f"Treespec cannot explain this: {inert(str(error))}.") from None
    place, line = explanation.diagnosis.place, explanation.failing_line
    return {
        "markdown": error_page(explanation),
        "location": place and files.location(place.path, place.start, place.end),
        "failingLine": line and files.location(line.path, line.start, line.end),
    }
