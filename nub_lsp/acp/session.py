"""One of the client's sessions: an agent of its own, on that session's folders and servers."""

import asyncio
import contextlib
import sys
from typing import Any

from nub_lsp.acp import options, params
from nub_lsp.acp.content import submission_of
from nub_lsp.acp.files import ClientFiles
from nub_lsp.acp.paths import ClientPaths
from nub_lsp.acp.prompts import ClientUser
from nub_lsp.acp.rpc import INTERNAL_ERROR, NO_MODEL, SIGN_IN_NEEDED, Rpc, RpcError
from nub_lsp.acp.updates import Updates
from nub_lsp.agent.api import AgentApi, Choices, FrontEnd, Submission
from nub_lsp.config.layers import Flags
from nub_lsp.core import events
from nub_lsp.core.errors import NubError
from nub_lsp.core.items import Item
from nub_lsp.core.markdown import contained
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
        paths = ClientPaths(wanted)
        self._rpc = rpc
        self._servers = wanted.mcp_tables
        self._updates = Updates(self._update, paths, client.has_terminal_output)
        self._files = ClientFiles(self._ask, project, paths)
        self._user = ClientUser(
            self._ask,
            self._updates,
            paths,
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
        self._request_id = ""  # of the submission that started the latest turn
        self._api.subscribe(self._on_event)

    async def describe(self) -> Json:
        """Return the modes and options. Raise NoModelError if the user has to sign in."""
        self._announced = choices = await self._api.settings.choices(self.id)
        return {"modes": options.modes(choices), "configOptions": options.config_options(choices)}

    def reopen(self, wanted: params.OpenSession) -> None:
        """Take the client's present servers, and what was added to the session elsewhere."""
        self._servers = wanted.mcp_tables
        self._api.catch_up(self.id)

    def replay(self) -> None:
        self._updates.replay(self._transcript())
        self._update(options.usage_update(self._api.state(self.id)))

    async def announce_commands(self) -> None:
        self._update(options.commands_update(await self._api.commands(self.id)))

    async def choose(self, setting: str, value: str) -> Json:
        await self._api.settings.choose(self.id, setting, value)
        return {"configOptions": options.config_options(await self._announce_choices())}

    async def prompt(self, request: params.SendPrompt) -> Json:
        submission = submission_of(request.prompt)
        options.refuse_other_sessions(submission)
        self._show_what_was_added_elsewhere()
        before = self._api.state(self.id).usage
        ended = await self._run(submission)
        await self._after_turn()
        usage = options.usage_between(before, self._api.state(self.id).usage)
        return {"stopReason": _stop_reason(ended), "usage": usage}

    def cancel(self) -> None:
        self._api.cancel(self.id)

    async def aclose(self) -> None:
        await self._api.aclose()

    def _transcript(self) -> list[Item]:
        return self._api.transcript(self.id, limit=sys.maxsize)[0]

    def _show_what_was_added_elsewhere(self) -> None:
        """Show what another nub has added to the session, as the model is about to see it."""
        shown = {item.id for item in self._transcript()}
        self._api.catch_up(self.id)
        if added := [item for item in self._transcript() if item.id not in shown]:
            self._updates.replay(added)

    async def _run(self, submission: Submission) -> events.TurnEnded | None:
        """Wait until the session is idle, or return None as soon as it needs another message."""
        question = self._api.pending_prompt if self._user.waits_for_a_message else None
        is_from_a_task = question and question.session_id != self.id
        if question and is_from_a_task and not self._api.is_command(self.id, submission.text):
            self._api.answer(question.id, submission.text)
        else:
            self._api.submit(self.id, submission)
        is_unanswered = question and self._api.pending_prompt is question  # after a slash command
        if is_unanswered or not self._api.is_busy(self.id):
            return None
        waiting = asyncio.Future[events.TurnEnded | None]()
        self._waiting.append(waiting)
        return await waiting

    async def _after_turn(self) -> None:
        """Send the usage, title, commands and menus anew, as the turn may have changed them."""
        state = self._api.state(self.id)
        self._update(options.usage_update(state))
        if state.session.title:
            self._update({"sessionUpdate": "session_info_update", "title": state.session.title})
        await self.announce_commands()
        with contextlib.suppress(NubError):  # the turn has reported it
            await self._announce_choices()

    async def _announce_choices(self) -> Choices:
        """Tell the client what has changed in its menus, and return what they now hold."""
        before = self._announced
        self._announced = choices = await self._api.settings.choices(self.id)
        if before and before.profile.current != choices.profile.current:
            mode = choices.profile.current
            self._update({"sessionUpdate": "current_mode_update", "currentModeId": mode})
        if before != choices:
            listed = options.config_options(choices)
            self._update({"sessionUpdate": "config_option_update", "configOptions": listed})
        return choices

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
            case events.TurnStarted():
                self._request_id = event.submission_id
                self._updates.forget_items()
                self._files.forget_unsaved()
            case events.TurnEnded():
                self._end_turn(event)

    def _end_turn(self, ended: events.TurnEnded) -> None:
        # Any other error is the reply to the prompt request, if one is still open.
        if ended.error and (ended.code in STOP_REASONS or not self._waiting):
            self._updates.say(f"ending:{self._request_id}", contained(ended.error))
        for submission_id, text in zip(ended.returned_ids, ended.returned, strict=True):
            if submission_id != self._request_id:
                self._updates.say_unsent(submission_id, text)
        queues = self._api.state(self.id).queues
        if not (queues.steer or queues.follow_up):
            self._release_prompts(ended)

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


def _stop_reason(ended: events.TurnEnded | None) -> str:
    """Return why a turn has stopped, or raise its error if the protocol has no word for that."""
    if ended and ended.reason == "cancelled":
        return "cancelled"
    if ended is None or not ended.error:
        return "end_turn"
    if ended.code in STOP_REASONS:
        return STOP_REASONS[ended.code]
    if ended.code == "noModel":
        raise RpcError(SIGN_IN_NEEDED, NO_MODEL)
    raise RpcError(INTERNAL_ERROR, ended.error)
