"""One of the client's sessions: an agent of its own, on that session's folders and servers."""

import asyncio
import contextlib
import sys
from typing import Any

from nub_lsp.acp import options, params
from nub_lsp.acp.content import submission_of
from nub_lsp.acp.files import ClientFiles
from nub_lsp.acp.prompts import ClientUser
from nub_lsp.acp.rpc import INTERNAL_ERROR, SIGN_IN_NEEDED, Rpc, RpcError
from nub_lsp.acp.updates import Updates
from nub_lsp.agent.api import AgentApi, Choices, FrontEnd, Submission
from nub_lsp.config.layers import Flags
from nub_lsp.core import events
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.messages import Usage
from nub_lsp.core.record import Json
from nub_lsp.workspace.disk import Disk

STOP_REASONS = {
    "maxSteps": "max_turn_requests",
    "maxCost": "max_turn_requests",
    "length": "max_tokens",
    "refused": "refusal",
}


class ClientSession:
    def __init__(
        self,
        rpc: Rpc,
        client: params.ClientCapabilities,
        wanted: params.NewSession,
        flags: Flags,
        takes_questions: bool,
    ) -> None:
        """Start a new session, or open the stored one that `wanted` names."""
        project = wanted.project
        self._rpc = rpc
        self._servers = [server.as_table() for server in wanted.mcp_servers or ()]
        self._updates = Updates(self._update, project.cwd, client.has_terminal_output)
        self._files = ClientFiles(self._ask, project)
        self._user = ClientUser(
            self._ask,
            self._updates,
            project.cwd,
            lambda: self._release_prompts(None),
            takes_questions=takes_questions,
            has_forms=client.has_forms,
        )
        workspace = self._files if client.has_files else Disk()
        self._api = AgentApi(
            FrontEnd(lambda: project, workspace, self._user, flags, self._editor_settings)
        )
        if isinstance(wanted, params.OpenSession):
            self.id = self._api.open_session(wanted.session_id)
        else:
            self.id = self._api.new_session()
        self._user.session_id = self.id
        self._waiting: list[asyncio.Future[events.TurnEnded | None]] = []  # the prompt requests
        self._announced: Choices | None = None
        self._api.subscribe(self._on_event)

    async def describe(self) -> Json:
        """Return the modes and options. Raise NoModelError if the user has to sign in."""
        self._announced = choices = await self._api.choices(self.id)
        return {"modes": options.modes(choices), "configOptions": options.config_options(choices)}

    def reopen(self, wanted: params.OpenSession) -> None:
        """Take the client's present servers, and what was added to the session elsewhere."""
        self._servers = [server.as_table() for server in wanted.mcp_servers or ()]
        self._api.catch_up(self.id)

    def replay(self) -> None:
        transcript, _ = self._api.transcript(self.id, limit=sys.maxsize)
        self._updates.replay(transcript)
        self._update(options.usage_update(self._api.state(self.id)))

    async def announce_commands(self) -> None:
        self._update(options.commands_update(await self._api.commands(self.id)))

    async def choose(self, setting: str, value: str) -> Json:
        await self._api.choose(self.id, setting, value)
        await self._announce_choices()
        return {"configOptions": (await self.describe())["configOptions"]}

    async def prompt(self, request: params.SendPrompt) -> Json:
        submission = submission_of(request.prompt)
        if submission.command and submission.command.name in options.SESSION_COMMANDS:
            raise UsageError("start or open another session in your editor's own list of them")
        if submission.text.lower().split()[:2] == ["/tasks", "open"]:
            raise UsageError("this editor cannot open a task's session; use /tasks show")
        before = self._api.state(self.id).usage
        ended = await self._run(submission)
        await self._after_turn()
        usage = _usage_between(before, self._api.state(self.id).usage)
        return {"stopReason": self._stop_reason(ended), "usage": usage}

    def cancel(self) -> None:
        self._api.cancel(self.id)

    async def aclose(self) -> None:
        await self._api.aclose()

    async def _run(self, submission: Submission) -> events.TurnEnded | None:
        """Wait until the session is idle. Return None if a question waits for a message first."""
        self._files.forget_unsaved()
        question = self._api.pending_prompt if self._user.waits_for_a_message else None
        if question and question.session_id != self.id and not submission.command:
            self._api.answer(question.id, submission.text)  # a background task has asked it
            return None
        self._api.submit(self.id, submission)
        if self._user.waits_for_a_message and self._api.pending_prompt:  # it was a slash command
            return None
        waiting = asyncio.Future[events.TurnEnded | None]()
        self._waiting.append(waiting)
        return await waiting

    async def _after_turn(self) -> None:
        """A slash command or a changed file may have changed what the client shows."""
        state = self._api.state(self.id)
        self._update(options.usage_update(state))
        if state.session.title:
            self._update({"sessionUpdate": "session_info_update", "title": state.session.title})
        await self.announce_commands()
        with contextlib.suppress(NubError):  # the turn has reported it
            await self._announce_choices()

    async def _announce_choices(self) -> None:
        before = self._announced
        self._announced = choices = await self._api.choices(self.id)
        if before and before.profile.current != choices.profile.current:
            mode = choices.profile.current
            self._update({"sessionUpdate": "current_mode_update", "currentModeId": mode})
        if before != choices:
            listed = options.config_options(choices)
            self._update({"sessionUpdate": "config_option_update", "configOptions": listed})

    def _stop_reason(self, ended: events.TurnEnded | None) -> str:
        if ended and ended.reason == "cancelled":
            return "cancelled"
        if ended is None or not ended.error:
            return "end_turn"
        if ended.code in STOP_REASONS:
            self._updates.say(ended.code, ended.error)
            return STOP_REASONS[ended.code]
        raise RpcError(SIGN_IN_NEEDED if ended.code == "noModel" else INTERNAL_ERROR, ended.error)

    def _on_event(self, session_id: str | None, event: events.Event) -> None:
        if session_id not in (None, self.id):  # a subagent's or a background task's
            return
        match event:
            case events.ItemChanged(action="remove"):
                self._updates.withdraw(event.item.id)
            case events.ItemChanged():
                self._updates.show(event.item)
            case events.ItemText():
                self._updates.append(event.id, event.text)
            case events.Replied():
                self._update(options.usage_update(self._api.state(self.id)))
            case events.TurnEnded():
                self._updates.end_turn()
                queues = self._api.state(self.id).queues
                if not (queues.steer or queues.follow_up):
                    self._release_prompts(event)

    def _release_prompts(self, ended: events.TurnEnded | None) -> None:
        while self._waiting:
            if not (waiting := self._waiting.pop(0)).done():
                waiting.set_result(ended)

    async def _editor_settings(self) -> Json:
        return {"mcp": self._servers}

    async def _ask(self, method: str, request: Json) -> Any:
        return await self._rpc.ask(method, {"sessionId": self.id, **request})

    def _update(self, update: Json) -> None:
        self._rpc.notify("session/update", {"sessionId": self.id, "update": update})


def _usage_between(before: Usage, after: Usage) -> Json:
    sent = after.input - before.input
    received = after.output - before.output
    return {
        "totalTokens": sent + received,
        "inputTokens": sent,
        "outputTokens": received,
        "cachedReadTokens": after.cache_read - before.cache_read,
    }
