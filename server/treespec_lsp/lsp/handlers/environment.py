"""Tells the extension which Python environment is read, and whether a path is one."""

import asyncio
import os
from dataclasses import replace

from attrs import frozen

from treespec_lsp.config import Config, SettingsError
from treespec_lsp.lsp.handlers.private import FileParams, on_private_request
from treespec_lsp.lsp.state.documents import path_in_project
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.pysource.environment import find_environment


@frozen
class _PathParams(FileParams):
    path: str


def register(session: Session) -> None:
    on_private_request(session, "environment", FileParams, _environment)
    on_private_request(session, "environmentFault", _PathParams, _fault)


async def _environment(session: Session, params: FileParams) -> object:
    projects, path = session.projects, path_in_project(params.uri)
    index, settings_file = projects.index_for(path), projects.settings_file_for(path)
    environment = await asyncio.to_thread(find_environment, index.config)
    origin = "editor" if index.has_editors_environment else environment.origin
    return {
        "path": str(environment.prefix),
        "origin": origin,
        "settingsUri": settings_file.as_uri() if settings_file and origin == "setting" else None,
    }


async def _fault(session: Session, params: _PathParams) -> str | None:
    config = session.projects.index_for(path_in_project(params.uri)).config
    return await asyncio.to_thread(_why_unusable, params.path, config)


def _why_unusable(python: str, config: Config) -> str | None:
    if not os.path.lexists(python):
        return "There is no such file or folder."
    try:
        find_environment(replace(config, python=python))
    except SettingsError:
        return "This is neither a Python environment nor its interpreter: it has no site-packages."
    return None
