"""Answers the client's requests, one method each, from `initialize` until it hangs up."""

import asyncio
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nub_lsp.acp import options, params, sign_in
from nub_lsp.acp.rpc import NOT_FOUND, Rpc, RpcError
from nub_lsp.acp.session import ClientSession
from nub_lsp.agent.api import stored_sessions
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core.background import BackgroundWork
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json
from nub_lsp.platform.streams import ProtocolStreams

PAGE_SIZE = 100
COMMANDS_PAUSES_SECONDS = (0.2, 0.5, 2, 8)
LAST_ANSWERS_SECONDS = 2
CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "additionalDirectories": {}},
}


async def serve(flags: Flags, takes_questions: bool) -> int:
    """Serve one client on the standard streams, until it hangs up or this task is cancelled."""
    hung_up = asyncio.Event()
    streams = ProtocolStreams(lambda data: rpc.feed(data), hung_up.set)
    rpc = Rpc(streams.write)
    server = AcpServer(rpc, flags, takes_questions)
    try:
        await hung_up.wait()
    finally:
        await server.aclose()
        streams.close()
    return 0


class AcpServer:
    def __init__(self, rpc: Rpc, flags: Flags, takes_questions: bool) -> None:
        self._rpc = rpc
        self._flags = flags
        self._takes_questions = takes_questions
        self._client = params.ClientCapabilities()
        self._sessions: dict[str, ClientSession] = {}
        self._folders: dict[str, None] = {}  # where the client has had sessions, in order
        self._announcing = BackgroundWork()
        rpc.handlers = {
            "initialize": self._initialize,
            "authenticate": self._authenticate,
            "session/new": self._new,
            "session/load": self._load,
            "session/resume": self._resume,
            "session/list": self._list,
            "session/close": self._close,
            "session/prompt": self._prompt,
            "session/cancel": self._cancel,
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_option,
        }

    async def aclose(self) -> None:
        for session in self._sessions.values():
            session.cancel()
        self._rpc.abandon_requests()
        await self._rpc.finish(LAST_ANSWERS_SECONDS)
        self._announcing.cancel()
        await asyncio.gather(*(session.aclose() for session in self._sessions.values()))

    async def _initialize(self, data: Any) -> Json:
        self._client = params.Initialize.model_validate(data).client_capabilities or self._client
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "nub", "title": "nub", "version": version("nub-lsp")},
            "agentCapabilities": CAPABILITIES,
            "authMethods": sign_in.methods(self._client),
        }

    async def _authenticate(self, data: Any) -> Json:
        await sign_in.with_browser(params.Authenticate.model_validate(data).method_id)
        return {}

    async def _new(self, data: Any) -> Json:
        session, described = await self._open(params.NewSession.model_validate(data))
        return {"sessionId": session.id, **described}

    async def _load(self, data: Any) -> Json:
        session, described = await self._open(params.OpenSession.model_validate(data))
        session.replay()
        return described

    async def _resume(self, data: Any) -> Json:
        _, described = await self._open(params.OpenSession.model_validate(data))
        return described

    async def _open(self, wanted: params.NewSession) -> tuple[ClientSession, Json]:
        if isinstance(wanted, params.OpenSession):
            if session := self._sessions.get(wanted.session_id):
                session.reopen(wanted)
                self._announcing.start(self._announce_commands(session))
                return session, await session.describe()
            if wanted.session_id not in [each.id for each in stored_sessions(wanted.project)]:
                raise RpcError(NOT_FOUND, f"{wanted.cwd} has no session {wanted.session_id}")
        session = ClientSession(self._rpc, self._client, wanted, self._flags, self._takes_questions)
        try:
            described = await session.describe()
        except BaseException:
            await session.aclose()
            raise
        self._sessions[session.id] = session
        self._folders[wanted.cwd] = None
        self._announcing.start(self._announce_commands(session))
        return session, described

    async def _announce_commands(self, session: ClientSession) -> None:
        """Send the list several times, as a client loses it until it has drawn the thread.

        Nothing tells when that is, and Zed refuses any command that it has not been told of.
        """
        for pause in COMMANDS_PAUSES_SECONDS:
            await asyncio.sleep(pause)
            if self._sessions.get(session.id) is session:
                await session.announce_commands()

    async def _list(self, data: Any) -> Json:
        """Return a page of a folder's sessions or, with none given, of the folders in use."""
        request = params.ListSessions.model_validate(data)
        folders = [request.cwd] if request.cwd else list(self._folders) or [str(Path.cwd())]
        found = {
            each.id: {"sessionId": each.id, "cwd": cwd, "title": each.title, "updatedAt": each.time}
            for cwd in folders
            for each in stored_sessions(Project.of([Path(cwd)]))
        }
        ids = list(found)
        if request.cursor and request.cursor not in found:
            raise UsageError(f'"{request.cursor}" is no cursor; list the sessions from the start')
        start = ids.index(request.cursor) if request.cursor else 0
        end = start + PAGE_SIZE
        page = [found[session_id] for session_id in ids[start:end]]
        return {"sessions": page, "nextCursor": ids[end] if end < len(ids) else None}

    async def _close(self, data: Any) -> Json:
        session = self._session(params.InSession.model_validate(data))
        del self._sessions[session.id]
        await session.aclose()
        return {}

    async def _prompt(self, data: Any) -> Json:
        request = params.SendPrompt.model_validate(data)
        return await self._session(request).prompt(request)

    async def _cancel(self, data: Any) -> Json:
        self._session(params.InSession.model_validate(data)).cancel()
        return {}

    async def _set_mode(self, data: Any) -> Json:
        request = params.SetMode.model_validate(data)
        await self._session(request).choose("profile", request.mode_id)
        return {}

    async def _set_option(self, data: Any) -> Json:
        request = params.SetOption.model_validate(data)
        if not (setting := options.SETTING_BY_OPTION.get(request.config_id)):
            raise UsageError(f"the options are {', '.join(options.SETTING_BY_OPTION)}")
        return await self._session(request).choose(setting, request.value)

    def _session(self, request: params.InSession) -> ClientSession:
        if session := self._sessions.get(request.session_id):
            return session
        raise RpcError(NOT_FOUND, f"session {request.session_id} is not open; load it first")
