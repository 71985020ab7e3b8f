"""Follows changes outside the specs: workspace folders, files on disk and the editor's options."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from treespec_lsp.formats.common.json_container import pick
from treespec_lsp.formats.kinds import SUFFIXES
from treespec_lsp.lsp.state.documents import path_of
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.pysource.source import PYTHON_SUFFIXES
from treespec_lsp.settings import SETTINGS_FILES

_WATCHED_SUFFIXES = (*PYTHON_SUFFIXES, ".pth", ".toml", *SUFFIXES)
_WATCHERS = [
    lsp.FileSystemWatcher("**/*.{" + ",".join(suffix[1:] for suffix in _WATCHED_SUFFIXES) + "}"),
    lsp.FileSystemWatcher("**/.gitignore"),
    # Moving or deleting a folder gives one event, for the folder.
    lsp.FileSystemWatcher("**/*", lsp.WatchKind.Create | lsp.WatchKind.Delete),
]


def register(session: Session) -> None:
    session.capabilities.workspace = lsp.WorkspaceOptions(
        lsp.WorkspaceFoldersServerCapabilities(supported=True, change_notifications=True)
    )
    if session.client.can("workspace.didChangeWatchedFiles.dynamicRegistration"):
        method = lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES
        options = lsp.DidChangeWatchedFilesRegistrationOptions(_WATCHERS)
        session.registrations.append(lsp.Registration(method, method, options))
    on = session.connection.on_notification
    on(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, partial(_did_change_files, session))
    on(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, partial(_did_change_folders, session))
    on(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, partial(_did_change_configuration, session))


def initial_folders(params: dict[str, Any]) -> list[Path]:
    """The folders that `initialize` names, in any of its three ways."""
    listed = [pick(each, str, "uri") for each in pick(params, list, "workspaceFolders") or ()]
    folders = _paths(listed) or _paths([pick(params, str, "rootUri")])
    root = pick(params, str, "rootPath")
    return folders or ([Path(os.path.abspath(root))] if root else [])


def files_changed(session: Session, paths: Sequence[Path], folders: Sequence[Path] = ()) -> None:
    """Forget what depends on these paths, saved or not, and have the open specs checked again."""
    projects = session.projects
    folders = [*folders, *(path.parent for path in paths if path.name == ".gitignore")]
    code = [*folders, *(path for path in paths if path.suffix.lower() in PYTHON_SUFFIXES)]
    touches_models = bool(folders) or any(path.suffix.lower() in SUFFIXES for path in paths)
    # A JSON file may be a snapshot that was missing or broken.
    touches_settings = bool(folders) or any(
        path.name in SETTINGS_FILES or path.suffix == ".json" for path in paths
    )
    if any(_is_installation(path) or projects.holds_snapshot(path) for path in paths):
        projects.forget_everything()
    elif not (code or touches_models or touches_settings):
        return
    projects.python_changed(code)
    if touches_models:
        projects.models_changed()
    if touches_settings:
        projects.forget_settings()
    session.refresh()


def _did_change_files(session: Session, params: lsp.DidChangeWatchedFilesParams) -> None:
    events = [(path, each.type) for each in params.changes if (path := path_of(each.uri))]
    folders = [path for path, kind in events if _is_folder_event(path, kind)]
    files_changed(session, [path for path, _ in events], folders)


def _is_installation(path: Path) -> bool:
    """Elsewhere, a `.pth` file is a checkpoint."""
    is_in_environment = path.parent.name in ("site-packages", "dist-packages")
    return is_in_environment and path.suffix in (".pth", ".dist-info")


def _is_folder_event(path: Path, kind: lsp.FileChangeType) -> bool:
    if path.name.startswith(".") or not {".git", "__pycache__"}.isdisjoint(path.parts):
        return False
    if kind == lsp.FileChangeType.Deleted:
        return path.suffix in ("", ".dist-info")
    return kind == lsp.FileChangeType.Created and os.path.isdir(path)


def _did_change_folders(session: Session, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
    projects, removed = session.projects, _paths(each.uri for each in params.event.removed)
    projects.folders = [folder for folder in projects.folders if folder not in removed]
    projects.folders += _paths(each.uri for each in params.event.added)
    projects.forget_everything()
    session.refresh()


def _did_change_configuration(session: Session, params: lsp.DidChangeConfigurationParams) -> None:
    session.client.options.update(pick(params.settings, dict, "treespec"))
    session.projects.forget_settings()
    session.refresh()


def _paths(uris: Iterable[str | None]) -> list[Path]:
    return [path for uri in uris if uri and (path := path_of(uri))]
