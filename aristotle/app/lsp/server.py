"""The protocol's messages, each with its handler."""

import logging
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from aristotle.app.lsp.analysis import analyse, path_of
from aristotle.app.lsp.documents import Document, actions_on, hover_at
from aristotle.app.lsp.options import editor_settings
from aristotle.app.lsp.protocol import Positions
from aristotle.app.lsp.quiet import PublishedHints
from aristotle.errors import InputError
from aristotle.frontend.project.compile_commands import DATABASE_NAME
from aristotle.frontend.project.config import CONFIG_NAMES
from aristotle.frontend.project.languages import HEADER_SUFFIXES
from aristotle.frontend.project.settings import Settings

# Long enough to merge the edits of one command, and short beside the check itself.
_DEBOUNCE_S = 0.01
_SETTINGS_FILES = (*CONFIG_NAMES, DATABASE_NAME)


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls misplaces partial edits after a form feed, which it takes for a line's end.
        super().__init__("aristotle", version("aristotle-opencl"), types.TextDocumentSyncKind.Full)
        self.settings = Settings()
        self.documents: dict[str, Document] = {}
        self.was_shut_down = False
        for method, handler in _HANDLERS.items():
            self.feature(method)(handler)

    def report_server_error(self, error: Exception, source: Any) -> None:
        """In place of a pop-up."""
        logging.getLogger("aristotle").error("%s", error, exc_info=error)

    def check(self, uri: str, delay_s: float = 0, is_quiet: bool = False) -> None:
        if document := self.documents.get(unquote(uri)):
            item = self.workspace.get_text_document(uri)
            document.check(partial(analyse, uri, item.source, item.language_id, self.settings), delay_s, is_quiet)

    def check_all(self) -> None:
        for item in self.workspace.text_documents.values():
            self.check(item.uri)

    def configure(self, options: Any) -> None:
        try:
            self.settings = editor_settings(options)
        except InputError as error:
            self.window_log_message(types.LogMessageParams(types.MessageType.Error, str(error)))

    def publish(self, uri: str, shown: PublishedHints) -> None:
        positions = Positions(shown.analysis.lines, self.workspace.position_codec)
        diagnostics = [positions.diagnostic(hint) for hint in shown.hints]
        number = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, diagnostics, number))


def _initialize(server: Server, params: types.InitializeParams) -> None:
    server.configure(params.initialization_options)


def _initialized(server: Server, params: types.InitializedParams) -> None:
    workspace = server.client_capabilities.workspace
    if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
        watchers = [types.FileSystemWatcher(f"**/{name}") for name in _SETTINGS_FILES]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        registration = types.Registration("settings", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([registration]))


def _configuration_changed(server: Server, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and "aristotle" in params.settings:
        server.configure(params.settings["aristotle"])
    server.check_all()


def _files_changed(server: Server, params: types.DidChangeWatchedFilesParams) -> None:
    server.check_all()


def _opened(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.documents.setdefault(unquote(uri), Document(partial(server.publish, uri)))
    server.check(uri)


def _changed(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    server.check(params.text_document.uri, _DEBOUNCE_S, is_quiet=True)


def _saved(server: Server, params: types.DidSaveTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.check(uri)
    if path := path_of(uri):
        # Included files are read from disk, so only now do their includers change.
        clue = "include" if path.suffix.lower() in HEADER_SUFFIXES else path.name
        for item in server.workspace.text_documents.values():
            if item.uri != uri and clue in item.source:
                server.check(item.uri, is_quiet=True)


def _closed(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    if document := server.documents.pop(unquote(uri), None):
        document.cancel()
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


async def _hover(server: Server, params: types.HoverParams) -> types.Hover | None:
    uri = params.text_document.uri
    document = server.documents.get(unquote(uri))
    analysis = await document.analysis_of(server.workspace.get_text_document(uri).source) if document else None
    if analysis is None:
        return None
    positions = Positions(analysis.lines, server.workspace.position_codec)
    found = await hover_at(analysis, *positions.line_and_column(params.position))
    if found is None:
        return None
    place, markdown = found
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, markdown), positions.range(place))


async def _code_actions(server: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    uri = params.text_document.uri
    document = server.documents.get(unquote(uri))
    analysis = await document.analysis_of(server.workspace.get_text_document(uri).source) if document else None
    if analysis is None:
        return []
    found = await actions_on(analysis, params.range.start.line + 1, params.range.end.line + 1)
    item = server.workspace.text_documents.get(unquote(uri))
    if item is None or item.source != analysis.text:  # edited or closed while the fixes were made
        return []
    positions = Positions(analysis.lines, server.workspace.position_codec)
    return [
        types.CodeAction(
            title,
            types.CodeActionKind.QuickFix,
            [positions.diagnostic(hint)],
            edit=_edit(server, uri, [types.TextEdit(positions.range(place), text) for place, text in edits]),
        )
        for title, hint, edits in found
    ]


def _edit(server: Server, uri: str, edits: list[types.TextEdit]) -> types.WorkspaceEdit:
    """With the text's version where the editor takes one, so that it refuses the edits once the text has changed."""
    workspace = server.client_capabilities.workspace
    if not (workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes):
        return types.WorkspaceEdit({uri: edits})
    document = types.OptionalVersionedTextDocumentIdentifier(uri, server.workspace.get_text_document(uri).version)
    return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, edits)])


def _shut_down(server: Server, params: None) -> None:
    server.was_shut_down = True
    for document in server.documents.values():
        document.cancel()


_HANDLERS: dict[str, Any] = {
    types.INITIALIZE: _initialize,
    types.INITIALIZED: _initialized,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: _configuration_changed,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: _files_changed,
    types.TEXT_DOCUMENT_DID_OPEN: _opened,
    types.TEXT_DOCUMENT_DID_CHANGE: _changed,
    types.TEXT_DOCUMENT_DID_SAVE: _saved,
    types.TEXT_DOCUMENT_DID_CLOSE: _closed,
    types.TEXT_DOCUMENT_HOVER: _hover,
    types.TEXT_DOCUMENT_CODE_ACTION: _code_actions,
    types.SHUTDOWN: _shut_down,
}
