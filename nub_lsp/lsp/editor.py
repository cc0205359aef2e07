"""Joins one editor to one agent."""

from typing import Any

from lsprotocol import types

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.host import Host
from nub_lsp.agent.prompts import Prompts
from nub_lsp.core.events import Emit, Event
from nub_lsp.lsp.actions import code_actions
from nub_lsp.lsp.asking import Asking
from nub_lsp.lsp.buffers import Buffers
from nub_lsp.lsp.capabilities import Client, dig
from nub_lsp.lsp.chat.chat import Chat
from nub_lsp.lsp.documents import Documents
from nub_lsp.lsp.marking import Marking
from nub_lsp.lsp.progress import Progress
from nub_lsp.lsp.requests import Requests
from nub_lsp.lsp.routes import Routes
from nub_lsp.lsp.rpc import Rpc
from nub_lsp.lsp.settings import EditorSettings, Folders
from nub_lsp.lsp.showing import Showing
from nub_lsp.lsp.standard import AboutDocument, ActionsWanted, AtPosition, DidChange
from nub_lsp.lsp.stream import Stream
from nub_lsp.lsp.syncing import Syncing
from nub_lsp.lsp.toasts import Toasts


class Editor:
    def __init__(self, rpc: Rpc, client: Client, params: Any) -> None:
        self._documents = documents = Documents(client.encoding)
        self._folders = Folders(params, documents)
        self._settings = EditorSettings(rpc, client, params)
        showing = Showing(rpc)
        self.agent = agent = Agent(self._host(rpc, client, showing))

        self._stream = Stream(rpc, lambda: agent.conversation.session.id, wanted=client.plugin)
        self._marking = Marking(rpc, client, documents, showing, agent.conversation.files.review)
        self._progress = Progress(rpc)
        self._chat = chat = None if client.chat else Chat(rpc, documents, showing, agent)
        self._listeners: list[Emit] = [self._stream.emit, self._marking.emit]
        if client.progress:
            self._listeners.append(self._progress.emit)
        if chat:
            self._listeners += [chat.emit, Toasts(showing, lambda: chat.is_live).emit]

        self._route(Routes(rpc, Requests(agent, documents), self._stream, chat))

    async def aclose(self) -> None:
        if self._chat:
            self._chat.close()
        await self.agent.aclose()

    def _host(self, rpc: Rpc, client: Client, showing: Showing) -> Host:
        documents, project = self._documents, self._folders.project
        asking = Asking(rpc, client, documents, showing, project, self._is_in_chat)
        prompts = Prompts(asking, self._emit)
        self._syncing = Syncing(rpc, client, documents, prompts)
        buffers = Buffers(rpc, client, documents, self._syncing)
        return Host(project, buffers, prompts, self._emit, editor_settings=self._settings.current)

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
        self._syncing.did_save(params.text_document.uri)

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
