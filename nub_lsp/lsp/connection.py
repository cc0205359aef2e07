"""Joins one editor to one agent."""

from typing import Any

from lsprotocol import types

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.prompts import PromptBroker
from nub_lsp.core.events import Emit, Event
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.saving import BufferSaver
from nub_lsp.lsp.buffers.workspace import Buffers
from nub_lsp.lsp.capabilities import ClientFeatures, dig
from nub_lsp.lsp.chat.chat import ChatDocument
from nub_lsp.lsp.ext.events import EventNotifier
from nub_lsp.lsp.ext.requests import Requests
from nub_lsp.lsp.features.actions import code_actions
from nub_lsp.lsp.features.marks import MarkPublisher
from nub_lsp.lsp.features.messages import Messages
from nub_lsp.lsp.features.progress import Progress
from nub_lsp.lsp.features.prompts import EditorUser
from nub_lsp.lsp.features.toasts import Toasts
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.lsp.rpc.params import AboutDocument, ActionsWanted, AtPosition, DidChange
from nub_lsp.lsp.rpc.routes import Routes
from nub_lsp.lsp.settings import EditorSettings, Folders


class EditorConnection:
    def __init__(self, rpc: Rpc, client: ClientFeatures, params: Any) -> None:
        self._documents = documents = Documents(client.encoding)
        self._folders = Folders(params, documents)
        self._settings = EditorSettings(rpc, client, params)
        messages = Messages(rpc)
        self.agent = agent = Agent(self._host(rpc, client, messages))

        self._stream = EventNotifier(
            rpc, lambda: agent.conversation.session.id, wanted=client.plugin
        )
        self._marking = MarkPublisher(
            rpc, client, documents, messages, agent.conversation.files.review
        )
        self._progress = Progress(rpc)
        self._chat = chat = None if client.chat else ChatDocument(rpc, documents, messages, agent)
        self._listeners: list[Emit] = [self._stream.emit, self._marking.emit]
        if client.progress:
            self._listeners.append(self._progress.emit)
        if chat:
            self._listeners += [chat.emit, Toasts(messages, lambda: chat.is_live).emit]

        self._route(Routes(rpc, Requests(agent, documents), self._stream, chat))

    async def aclose(self) -> None:
        if self._chat:
            self._chat.close()
        await self.agent.aclose()

    def _host(self, rpc: Rpc, client: ClientFeatures, messages: Messages) -> FrontEnd:
        documents, project = self._documents, self._folders.project
        asking = EditorUser(rpc, client, documents, messages, project, self._is_in_chat)
        prompts = PromptBroker(asking, self._emit)
        self._saver = BufferSaver(rpc, client, documents, prompts)
        buffers = Buffers(rpc, client, documents, self._saver)
        return FrontEnd(
            project, buffers, prompts, self._emit, editor_settings=self._settings.current
        )

    def _route(self, routes: Routes) -> None:
        routes.add(types.INITIALIZED, self._settings.did_change)
        routes.add(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._settings.did_change)
        routes.add(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._folders.did_change)
        routes.add(types.TEXT_DOCUMENT_DID_OPEN, self._did_open, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_DID_CHANGE, self._did_change, DidChange)
        routes.add(types.TEXT_DOCUMENT_DID_SAVE, self._did_save, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_DID_CLOSE, self._did_close, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_CODE_ACTION, self._actions, ActionsWanted)
        routes.add(types.TEXT_DOCUMENT_CODE_LENS, self._marking.lenses, AboutDocument)
        routes.add(types.TEXT_DOCUMENT_HOVER, self._marking.hover, AtPosition)
        routes.add(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, self._cancel_progress)
        if self._chat:
            routes.add_request(types.TEXT_DOCUMENT_COMPLETION, self._chat.complete, AtPosition)

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    async def _is_in_chat(self) -> bool:
        return bool(self._chat and await self._chat.settled())

    def _did_open(self, params: AboutDocument) -> None:
        self._documents.did_open(params)
        self._follow(params.text_document.uri)

    def _did_change(self, params: DidChange) -> None:
        self._documents.did_change(params)
        self._follow(params.text_document.uri)

    def _did_save(self, params: AboutDocument) -> None:
        self._documents.did_save(params)
        self._saver.did_save(params.text_document.uri)

    def _did_close(self, params: AboutDocument) -> None:
        was_chat = params.text_document.uri in self._documents.chats
        self._documents.did_close(params)
        if was_chat and self._chat:
            self._chat.did_change()

    def _follow(self, uri: str) -> None:
        if uri not in self._documents.chats:
            self._marking.catch_up_soon()
        elif self._chat:
            self._chat.did_change()

    def _actions(self, params: ActionsWanted) -> list[types.CodeAction]:
        uri = params.text_document.uri
        if not (params.context and params.context.only):  # or else it is not the user asking
            self._documents.visit(uri, params.range)
        on_marks = self._marking.actions(uri, params.range)
        of_chat = self._chat.actions(uri) if self._chat else ([], [])
        return code_actions(self.agent, params, on_marks, of_chat, uri in self._documents.chats)

    def _cancel_progress(self, params: Any) -> None:
        if self._progress.token and dig(params, "token") == self._progress.token:
            self.agent.cancel()
