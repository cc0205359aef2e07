"""Joins one editor to one agent."""

from typing import Any

from lsprotocol import types

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.host import Host
from nub_lsp.agent.prompts import Prompts
from nub_lsp.core.events import Emit, Event
from nub_lsp.lsp import standard
from nub_lsp.lsp.actions import code_actions
from nub_lsp.lsp.asking import Asking
from nub_lsp.lsp.buffers import Buffers
from nub_lsp.lsp.capabilities import Client, dig
from nub_lsp.lsp.documents import Documents
from nub_lsp.lsp.marking import Marking
from nub_lsp.lsp.progress import Progress
from nub_lsp.lsp.requests import Requests
from nub_lsp.lsp.routes import Routes
from nub_lsp.lsp.rpc import Rpc
from nub_lsp.lsp.settings import EditorSettings, Folders
from nub_lsp.lsp.showing import Showing
from nub_lsp.lsp.stream import Stream
from nub_lsp.lsp.syncing import Syncing
from nub_lsp.lsp.toasts import Toasts


class Editor:
    def __init__(self, rpc: Rpc, client: Client, params: Any) -> None:
        documents, showing = Documents(client.encoding), Showing(rpc)
        folders, settings = Folders(params, documents), EditorSettings(rpc, client, params)
        prompts = Prompts(Asking(rpc, client, documents, showing, folders.project), self._emit)
        syncing = Syncing(rpc, client, documents, prompts)
        buffers = Buffers(rpc, client, documents, syncing)
        self.agent = agent = Agent(
            Host(folders.project, buffers, prompts, self._emit, editor_settings=settings.current)
        )

        stream = Stream(rpc, lambda: agent.conversation.session.id, wanted=client.plugin)
        progress = Progress(rpc)
        marking = Marking(rpc, client, documents, showing, agent.conversation.files.review)
        self._listeners: list[Emit] = [stream.emit, marking.emit]
        if client.progress:
            self._listeners.append(progress.emit)
        if not client.chat:
            self._listeners.append(Toasts(showing).emit)

        def actions(params: standard.ActionsWanted) -> list[types.CodeAction]:
            if not (params.context and params.context.only):  # or else it is not the user asking
                documents.visit(params.text_document.uri, params.range)
            return code_actions(
                agent, params, marking.actions(params.text_document.uri, params.range)
            )

        def did_open(params: standard.AboutDocument) -> None:
            documents.did_open(params)
            marking.catch_up_soon()

        def did_change(params: standard.DidChange) -> None:
            documents.did_change(params)
            marking.catch_up_soon()

        def did_save(params: standard.AboutDocument) -> None:
            documents.did_save(params)
            syncing.did_save(params.text_document.uri)

        def cancel_progress(params: Any) -> None:
            if progress.token and dig(params, "token") == progress.token:
                agent.cancel()

        routes = Routes(rpc, Requests(agent, documents), stream)
        routes.add(types.INITIALIZED, settings.did_change)
        routes.add(types.WORKSPACE_DID_CHANGE_CONFIGURATION, settings.did_change)
        routes.add(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, folders.did_change)
        routes.add(types.TEXT_DOCUMENT_DID_OPEN, did_open, standard.AboutDocument)
        routes.add(types.TEXT_DOCUMENT_DID_CHANGE, did_change, standard.DidChange)
        routes.add(types.TEXT_DOCUMENT_DID_SAVE, did_save, standard.AboutDocument)
        routes.add(types.TEXT_DOCUMENT_DID_CLOSE, documents.did_close, standard.AboutDocument)
        routes.add(types.TEXT_DOCUMENT_CODE_ACTION, actions, standard.ActionsWanted)
        routes.add(types.TEXT_DOCUMENT_CODE_LENS, marking.lenses, standard.AboutDocument)
        routes.add(types.TEXT_DOCUMENT_HOVER, marking.hover, standard.AtPosition)
        routes.add(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, cancel_progress)

    async def aclose(self) -> None:
        await self.agent.aclose()

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)
