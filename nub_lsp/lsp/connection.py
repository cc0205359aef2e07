"""Joins one editor to the agent."""

from collections.abc import Callable
from typing import Any

from lsprotocol import types

from nub_lsp.agent.api import AgentApi, CurrentSession, FrontEnd
from nub_lsp.core.events import Emit, Event, PromptChanged
from nub_lsp.core.prompt import Prompt
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.saving import BufferSaver
from nub_lsp.lsp.buffers.workspace import Buffers
from nub_lsp.lsp.capabilities import ClientFeatures, dig
from nub_lsp.lsp.chat.document import ChatDocument
from nub_lsp.lsp.ext.commands import Commands
from nub_lsp.lsp.ext.events import EventNotifier
from nub_lsp.lsp.ext.requests import Requests
from nub_lsp.lsp.features.actions import ChatActions, code_actions
from nub_lsp.lsp.features.language_services import EditorLanguageServices
from nub_lsp.lsp.features.marks import MarkPublisher
from nub_lsp.lsp.features.messages import Messages
from nub_lsp.lsp.features.plans import PlanOpener
from nub_lsp.lsp.features.progress import Progress
from nub_lsp.lsp.features.prompts import EditorUser
from nub_lsp.lsp.features.review_watcher import ReviewWatcher
from nub_lsp.lsp.features.toasts import Toasts
from nub_lsp.lsp.folders import Folders
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.lsp.rpc.params import (
    AboutDocument,
    AboutNotebook,
    ActionsWanted,
    AtPosition,
    DidChange,
    DidChangeNotebook,
    DidRename,
    TextDocument,
)
from nub_lsp.lsp.rpc.routes import Routes
from nub_lsp.lsp.settings import EditorSettings


class EditorConnection:
    """Makes the parts that serve one editor, and leads each standard message to its part."""

    def __init__(self, rpc: Rpc, client: ClientFeatures, params: Any) -> None:
        self._documents = documents = Documents(client.encoding)
        self._folders = Folders(params, documents)
        documents.folder = lambda: self._folders.project().cwd
        self._settings = EditorSettings(rpc, client, params)
        messages = Messages(rpc)
        self._saver = BufferSaver(rpc, client, documents, self._ask)
        self._api = api = AgentApi(self._front_end(rpc, client, messages))
        shows_other_sessions = client.sessions or not client.chat  # the chat document does
        self._session = session = CurrentSession(api, with_others=shows_other_sessions)

        self._notifier = EventNotifier(rpc, client, session)
        self._marks = MarkPublisher(rpc, client, documents, messages, api.review.pending)
        self._watcher = ReviewWatcher(api.review.pending, documents)
        self._saver.edited_earlier = self._watcher.files_with_unsaved_changes
        self._progress = Progress(rpc)
        self._chat = chat = None if client.chat else ChatDocument(rpc, documents, messages, session)
        self._views: list[Emit] = [self._marks.emit, PlanOpener(messages).emit]
        if client.progress:
            session.subscribe(self._progress.emit, of_all=client.sessions)
        if chat:
            self._views += [chat.emit, Toasts(messages, lambda: chat.is_live).emit]
        session.subscribe(self._notifier.emit, of_all=client.sessions)
        session.subscribe(self._update_views)

        routes = Routes(rpc, before_result=self._notifier.place_result)
        Commands(Requests(session, documents), self._notifier, chat).add_to(routes)
        self._route(routes)

    def cancel_all(self) -> None:
        self._api.cancel_all()

    async def aclose(self) -> None:
        self._watcher.close()
        if self._chat:
            self._chat.close()
        await self._api.aclose()

    def _front_end(self, rpc: Rpc, client: ClientFeatures, messages: Messages) -> FrontEnd:
        documents = self._documents
        project = self._folders.project
        return FrontEnd(
            project=project,
            workspace=Buffers(rpc, client, documents, self._saver),
            user=EditorUser(rpc, client, documents, messages, project, self._is_in_chat),
            editor_settings=self._settings.current,
            texts_as_opened=lambda: {each.path: each.text_as_opened for each in documents},
            language_services=EditorLanguageServices(rpc, client, documents),
        )

    def _route(self, routes: Routes) -> None:
        routes.add(types.INITIALIZED, self._initialized)
        routes.add(types.WORKSPACE_DID_RENAME_FILES, self._watcher.did_rename, DidRename)
        routes.add(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._settings.did_change)
        routes.add(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._folders.did_change)
        routes.add(types.TEXT_DOCUMENT_DID_OPEN, self._did_open, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_DID_CHANGE, self._did_change, DidChange)
        routes.add(types.TEXT_DOCUMENT_DID_SAVE, self._did_save, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_DID_CLOSE, self._did_close, AboutDocument)
        routes.add(types.NOTEBOOK_DOCUMENT_DID_OPEN, self._did_open_notebook, AboutNotebook)
        routes.add(types.NOTEBOOK_DOCUMENT_DID_CHANGE, self._did_change_notebook, DidChangeNotebook)
        routes.add(types.NOTEBOOK_DOCUMENT_DID_SAVE, _as_document(self._did_save), AboutNotebook)
        routes.add(types.NOTEBOOK_DOCUMENT_DID_CLOSE, _as_document(self._did_close), AboutNotebook)
        routes.add(types.TEXT_DOCUMENT_CODE_ACTION, self._actions, ActionsWanted)
        routes.add(types.TEXT_DOCUMENT_CODE_LENS, self._marks.lenses, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_HOVER, self._marks.hover, AtPosition)
        routes.add(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, self._cancel_progress)
        if self._chat:
            routes.add_request(types.TEXT_DOCUMENT_COMPLETION, self._chat.complete, AtPosition)

    def _update_views(self, session_id: str, event: Event) -> None:
        if session_id == self._session.id or isinstance(event, PromptChanged):
            for view in self._views:
                view(event)

    async def _ask(self, prompt: Prompt) -> str | None:
        return await self._api.ask(self._session.id, prompt)

    async def _is_in_chat(self) -> bool:
        return bool(self._chat and await self._chat.settled())

    def _initialized(self, params: Any) -> None:
        self._settings.did_change(params)
        self._watcher.start()

    def _did_open(self, params: AboutDocument) -> None:
        self._documents.did_open(params)
        self._watcher.did_open(params.text_document.uri)
        self._document_changed(params.text_document.uri)

    def _did_change(self, params: DidChange) -> None:
        self._documents.did_change(params)
        self._document_changed(params.text_document.uri)

    def _did_save(self, params: AboutDocument) -> None:
        self._documents.did_save(params)
        self._saver.did_save()

    def _did_close(self, params: AboutDocument) -> None:
        was_chat = params.text_document.uri in self._documents.chats
        self._watcher.will_close(params.text_document.uri)
        self._documents.did_close(params)
        if was_chat and self._chat:
            self._chat.did_change()

    def _did_open_notebook(self, params: AboutNotebook) -> None:
        self._documents.did_open_notebook(params)
        self._marks.catch_up_soon()

    def _did_change_notebook(self, params: DidChangeNotebook) -> None:
        self._documents.did_change_notebook(params)
        self._marks.catch_up_soon()

    def _document_changed(self, uri: str) -> None:
        if uri not in self._documents.chats:
            self._marks.catch_up_soon()
        elif self._chat:
            self._chat.did_change()

    def _actions(self, params: ActionsWanted) -> list[types.CodeAction]:
        uri = params.text_document.uri
        if not (params.context and params.context.only):  # `only` is an editor asking by itself
            self._documents.visit(uri, params.range)
        mark_actions = self._marks.actions(uri, params.range)
        chat_actions = self._chat.actions(uri) if self._chat else ChatActions([], [])
        is_chat = uri in self._documents.chats
        code = None if is_chat else self._documents.excerpt(uri, params.range)
        return code_actions(self._session, params, mark_actions, chat_actions, code)

    def _cancel_progress(self, params: Any) -> None:
        if session_id := self._progress.session_of(dig(params, "token")):
            self._api.cancel(session_id)


def _as_document(handler: Callable[[AboutDocument], None]) -> Callable[[AboutNotebook], None]:
    """Let the handler of a message about a text document take the same about a notebook."""
    return lambda params: handler(
        AboutDocument(text_document=TextDocument(uri=params.notebook_document.uri))
    )
