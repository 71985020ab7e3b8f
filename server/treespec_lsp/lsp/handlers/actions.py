"""Code actions. One that cannot be sent ready-made goes as a command, which works it out again."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from treespec_lsp.features.actions.changes import Action, Impossible, Purpose
from treespec_lsp.features.actions.quick_fixes import (
    Surroundings,
    diagnostics_in,
    is_missing_type,
    quick_fixes,
)
from treespec_lsp.features.actions.rewrites import rewrites
from treespec_lsp.features.markup import clipped
from treespec_lsp.features.model_calls import naming_models
from treespec_lsp.lsp.handlers.diagnostics import convert
from treespec_lsp.lsp.protocol.connection import invalid_params
from treespec_lsp.lsp.state.documents import View, path_of
from treespec_lsp.lsp.state.locations import FileTexts
from treespec_lsp.lsp.state.session import Session
from treespec_lsp.text.edits import FileEdit
from treespec_lsp.text.lines import Span

RUN_ACTION = "treespec.runAction"
SHOW_FILE = "treespec.showFile"
# These are the client's, if it lists them in `clientCommands`.
COPY_TEXT = "treespec.copyText"
SAVE_FILE = "treespec.saveFile"
CHOOSE_ENVIRONMENT = "treespec.chooseEnvironment"

_KINDS: dict[Purpose, str] = {
    "fix": "quickfix",
    "fix-all": "source.fixAll.treespec",
    "format": "refactor.rewrite.format",
    "convert": "refactor.rewrite.dialect",
    "copy": "refactor.extract.python",
}
_LONGEST_MESSAGE = 2000


def register(session: Session) -> None:
    takes_literals = session.client.can("textDocument.codeAction.codeActionLiteralSupport")
    options = lsp.CodeActionOptions(list(_KINDS.values()))
    session.capabilities.code_action_provider = options if takes_literals else True
    session.capabilities.execute_command_provider = lsp.ExecuteCommandOptions(
        [RUN_ACTION, SHOW_FILE]
    )
    session.connection.on_request(lsp.TEXT_DOCUMENT_CODE_ACTION, partial(_list, session))
    session.connection.on_request(lsp.WORKSPACE_EXECUTE_COMMAND, partial(_run, session))


class _Menu:
    """The actions of one document. Make it on the event loop, and use it in any thread."""

    def __init__(self, session: Session, uri: str) -> None:
        self._client = session.client
        self._has_clipboard = COPY_TEXT in session.client.options.client_commands
        self._files = FileTexts(session)
        path = path_of(uri)
        self._index = session.projects.index_for(path)
        self._types = self._index.types
        self._settings_file = session.projects.settings_file_for(path)
        if self._settings_file and not self._can_edit(self._settings_file):
            self._settings_file = None

    def actions(self, view: View, within: Span) -> Iterator[tuple[int, Action]]:
        around = Surroundings(
            view.types if view.types is self._types else None,
            # With a snapshot, `known-types` is ignored.
            None if self._index.snapshot else self._settings_file,
            lambda path: self._files.positions(path).text,
        )
        fixes = quick_fixes(view.analysis, within, around)
        if view.script:
            return enumerate(chain(fixes, naming_models.actions(view.script, within)))
        others = rewrites(view.analysis, within, view.project, has_clipboard=self._has_clipboard)
        return enumerate(chain(fixes, others))

    def entry(
        self, view: View, within: Span, number: int, action: Action
    ) -> lsp.CodeAction | lsp.Command | None:
        """`None` for a fix that fails, and for what changes nothing or the client cannot apply."""
        client = self._client
        try:
            effect = None if action.is_costly else action.effect()
        except Impossible:
            if action.purpose == "fix":
                return None
            effect = None  # Choosing it gives the reason.
        if isinstance(effect, FileEdit) and not effect.edits:
            return None
        title = clipped(action.title)
        if isinstance(effect, str) and self._has_clipboard:
            command = lsp.Command(title, COPY_TEXT, arguments=[effect])
        else:
            arguments = [view.uri, view.version, *within, number, action.title]
            command = lsp.Command(title, RUN_ACTION, arguments=arguments)
        takes_literals = client.can("textDocument.codeAction.codeActionLiteralSupport")
        is_edit_sent = takes_literals and isinstance(effect, FileEdit)
        if not (is_edit_sent or action.purpose == "copy" or client.can("workspace.applyEdit")):
            return None
        if not takes_literals:
            return command
        entry = lsp.CodeAction(title, _KINDS[action.purpose])
        if isinstance(effect, FileEdit):
            entry.edit = self.edit(view, effect)
            entry.command = self._follow_up(effect.path) if effect.path else None
        else:
            entry.command = command
        if action.diagnostic:
            entry.diagnostics = [convert(action.diagnostic, view, client, self._files)]
        if action.is_preferred and client.can("textDocument.codeAction.isPreferredSupport"):
            entry.is_preferred = True
        return entry

    def edit(self, view: View, change: FileEdit) -> lsp.WorkspaceEdit:
        uri, version, positions, path = view.uri, view.version, view.positions, change.path
        if path is not None:
            uri, positions = self._files.uri(path), self._files.positions(path)
            version = self._files.open[path].version if path in self._files.open else None
        edits = [lsp.TextEdit(positions.range(span), text) for span, text in change.edits]
        if not self._client.can("workspace.workspaceEdit.documentChanges"):
            return lsp.WorkspaceEdit({uri: edits})
        document = lsp.OptionalVersionedTextDocumentIdentifier(uri, version)
        steps: list[Any] = [lsp.TextDocumentEdit(document, edits)]
        if path is not None and not self._exists(path):
            steps.insert(0, lsp.CreateFile(uri))
        return lsp.WorkspaceEdit(document_changes=steps)

    def environment_entry(self, view: View, within: Span) -> lsp.CodeAction | None:
        """For a type that may be registered in another environment than the one that is read."""
        is_offered = CHOOSE_ENVIRONMENT in self._client.options.client_commands
        touched = diagnostics_in(view.analysis, within)
        if self._index.snapshot or not (is_offered and any(map(is_missing_type, touched))):
            return None
        title = "Choose the Python environment that has this type..."
        command = lsp.Command(title, CHOOSE_ENVIRONMENT, arguments=[view.uri])
        return lsp.CodeAction(title, _KINDS["fix"], command=command)

    def _follow_up(self, path: Path) -> lsp.Command | None:
        """Unless an edit of another file is saved or seen, `treespec check` fails unexpectedly."""
        arguments, client = [self._files.uri(path)], self._client
        if SAVE_FILE in client.options.client_commands and self._files.is_saved(path):
            return lsp.Command("Save the file", SAVE_FILE, arguments=arguments)
        if client.can("window.showDocument.support"):
            return lsp.Command("Show the file", SHOW_FILE, arguments=arguments)
        return None

    def _exists(self, path: Path) -> bool:
        return path in self._files.open or path.exists()

    def _can_edit(self, path: Path) -> bool:
        return self._exists(path) or (
            self._client.can("workspace.workspaceEdit.documentChanges")
            and "create" in self._client.listed("workspace.workspaceEdit.resourceOperations")
        )


async def _list(
    session: Session, params: lsp.CodeActionParams
) -> list[lsp.CodeAction | lsp.Command] | None:
    buffer = session.buffers.get(params.text_document.uri)
    if buffer is None or not (views := await session.views_of(buffer, in_python=True)):
        return None
    menu = _Menu(session, params.text_document.uri)
    only = [str(getattr(kind, "value", kind)) for kind in params.context.only or [""]]

    def is_wanted(purpose: Purpose) -> bool:
        return any(not kind or f"{_KINDS[purpose]}.".startswith(f"{kind}.") for kind in only)

    def answer(view: View) -> list[lsp.CodeAction | lsp.Command] | None:
        within = view.positions.span(params.range)
        wanted = [each for each in menu.actions(view, within) if is_wanted(each[1].purpose)]
        entries = [menu.entry(view, within, *each) for each in wanted]
        if is_wanted("fix"):
            # Another environment is the likeliest cure, unless a name or a class is at hand.
            has_cure = any(each.purpose == "fix" and not each.only_silences for _, each in wanted)
            entries.insert(len(entries) if has_cure else 0, menu.environment_entry(view, within))
        offered = list(filter(None, entries))
        return None if view.script and not offered else offered

    return await buffer.run(partial(answer, views[0]))


async def _run(session: Session, params: lsp.ExecuteCommandParams) -> None:
    match [params.command, *(params.arguments or ())]:
        case [str(name), str(uri), int(version), int(start), int(end), int(number), str(title)] if (
            name == RUN_ACTION
        ):
            menu = _Menu(session, uri)
        case [str(name), str(uri)] if name == SHOW_FILE and path_of(uri):
            shown = lsp.ShowDocumentParams(uri, take_focus=True)
            session.connection.tell(lsp.WINDOW_SHOW_DOCUMENT, shown)
            return
        case _:
            raise invalid_params(f"{params.command} is not a command that a code action gave")

    def work_out(view: View) -> lsp.WorkspaceEdit | str | None:
        offered = dict(menu.actions(view, Span(start, end))) if view.version == version else {}
        if number not in offered or offered[number].title != title:
            return None
        effect = offered[number].effect()
        return menu.edit(view, effect) if isinstance(effect, FileEdit) else effect

    try:
        outcome = await session.ask(uri, work_out, in_python=True)
    except Impossible as error:
        session.show_warning(str(error))
        return
    if outcome is None:
        session.show_warning("the document has changed; choose the action again")
    elif isinstance(outcome, str):
        _show(session, outcome)
    elif session.client.can("workspace.applyEdit"):
        request = lsp.ApplyWorkspaceEditParams(outcome, clipped(title))
        session.connection.tell(lsp.WORKSPACE_APPLY_EDIT, request)


def _show(session: Session, text: str) -> None:
    """The protocol has no clipboard, so the text opens as a file, or else as a message."""
    connection = session.connection
    if not session.client.can("window.showDocument.support"):
        message = clipped(" ".join(map(str.strip, text.split("\n"))), _LONGEST_MESSAGE)
        connection.notify(
            lsp.WINDOW_SHOW_MESSAGE, lsp.ShowMessageParams(lsp.MessageType.Info, message)
        )
        return
    folder = connection.at_exit.enter_context(tempfile.TemporaryDirectory(prefix="treespec-"))
    path = Path(folder, "structure.py")
    path.write_text(f"{text}\n", "utf-8", "backslashreplace")
    connection.tell(
        lsp.WINDOW_SHOW_DOCUMENT, lsp.ShowDocumentParams(path.as_uri(), take_focus=True)
    )
