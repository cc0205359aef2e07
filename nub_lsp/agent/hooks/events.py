"""The five events, and what becomes of the hooks' answers at each."""

import asyncio
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import CallScope, PendingCall, run_call
from nub_lsp.agent.hooks.answers import Answers
from nub_lsp.agent.hooks.late_changes import follow_late_changes
from nub_lsp.agent.hooks.matching import is_for_call
from nub_lsp.agent.hooks.running import RunHooks, exports_in
from nub_lsp.agent.hooks.tool_uses import (
    MAX_FILES,
    ToolUse,
    file_of,
    has_something_to_look_at,
    response_to,
    uses_of,
    with_input,
)
from nub_lsp.config.hooks import Hook, HookEvent
from nub_lsp.config.settings import Settings
from nub_lsp.core.display import clipped, fenced, one_line
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.core.events import Notice, warning
from nub_lsp.core.messages import UserMessage
from nub_lsp.core.record import Json
from nub_lsp.policy.policy import ALLOWED, Verdict
from nub_lsp.tools.base import Action

MOST_CONTINUATIONS = 8  # that Stop hooks may force in one turn
_PASTED_ORIGINS = ("snippet", "attachment")  # their results are put into the user's message


class _Run(NamedTuple):
    answers: Answers
    changed: list[Path]


class Hooks:
    """The trusted hooks of one turn."""

    def __init__(self, agent: Agent, settings: Settings, scope: CallScope) -> None:
        self._agent = agent
        self._settings = settings
        self._scope = scope
        self._stop_reason = ""
        self._continuations = 0
        self._screened: dict[str, Answers] = {}  # by the text of a message that waits to steer
        self._one_at_a_time = asyncio.Lock()  # two checkpoints at once would each claim a change

    async def start_session(self, source: str) -> list[str]:
        """Run the SessionStart hooks, and return their notes for the model."""
        hooks = [hook for hook in self._of("SessionStart") if hook.matches(source)]
        if not hooks:
            return []
        # Commands in the sandbox can write in this folder too.
        file = self._agent.runtime.sandbox.scratch / f"exports-{secrets.token_hex(4)}"
        given = {"source": source, "model": self._agent.model_name}
        run = await self._run(hooks, given, variables={"CLAUDE_ENV_FILE": str(file)})
        with suppress(OSError):
            exports = exports_in(file, self._scope.context.launch.environ)
            self._agent.hook_state.exported.update(exports)
            file.unlink()
        return _notes(run.answers.context)

    async def start_session_once(self) -> None:
        """Run the SessionStart hooks, unless this process has done so for this session.

        Their notes are no part of a message, as that may be refused, taken back or sent again.
        """
        state = self._agent.hook_state
        if not state.has_started:
            notes = await self.start_session(self._how_it_began())
            self._agent.seen.notes += notes
            state.has_started = True

    async def submit_prompt(self, text: str) -> list[str]:
        """Return the notes that go with a prompt. Raise NubError if a hook refuses it."""
        await self.start_session_once()
        answers = self._screened.pop(text, None) or await self._answers_to_prompt(text)
        if answers.refusals:
            raise NubError(f"a hook refused this message: {' '.join(answers.refusals)}")
        return _notes(answers.context)

    async def screen_steering(self) -> None:
        """Set aside the steering messages that a hook refuses, until one is next that it takes."""
        inbox = self._agent.inbox
        while inbox.steering:
            entry = inbox.steering[0]
            if entry.text in self._screened:
                return
            answers = await self._answers_to_prompt(entry.text)
            if not answers.refusals:
                self._screened[entry.text] = answers
            elif entry in inbox.steering:  # the user may have withdrawn it meanwhile
                inbox.take(entry)  # and the turn's end hands it back, as it was never stored
                refusal = f"a hook refused your message: {' '.join(answers.refusals)}"
                self._agent.emit(warning(f"{refusal}\nYou get it back when the turn ends."))

    async def before_call(self, call: PendingCall, action: Action) -> Action:
        """Return the action that is to be judged. Raise ToolError if a hook refuses the call."""
        for use in uses_of(action, self._scope.context.project):
            hooks = self._for_call("PreToolUse", use, action)
            if hooks and use.hides_files:
                reason = f"your hooks are not shown the files of a folder of over {MAX_FILES} files"
                call.hook_verdict = Verdict("ask", reason)
            saving = use.name == "Bash"  # as the command itself would
            answers = (await self._run(hooks, _about(call, use), saving=saving)).answers
            if self._stop_reason:
                raise ToolError(f"not run: a hook ended the turn: {self._stop_reason}")
            if answers.refusals:
                raise ToolError("\n".join(["not run: a hook refused it:", *answers.refusals]))
            if answers.questions:
                call.hook_verdict = Verdict("ask", f"a hook asks: {one_line(answers.questions[0])}")
            elif answers.allows and use.can_be_changed:
                call.hook_verdict = ALLOWED
            call.notes += _notes(answers.context)
            if answers.new_input not in (None, use.input):
                action = _changed(action, use, answers.new_input or {})
                call.notes.append(f"A hook changed this call to: {one_line(action.subject, 300)}")
        return action

    async def after_call(self, call: PendingCall, action: Action) -> None:
        """Run the PostToolUse hooks of a call that worked, and add what they say to its result."""
        context = self._scope.context
        outcome = call.outcome
        assert outcome
        text = outcome.text
        uses = [] if outcome.is_error else uses_of(action, context.project)
        for use in filter(has_something_to_look_at, uses):
            hooks = self._for_call("PostToolUse", use, action)
            given = _about(call, use) | {"tool_response": response_to(use, outcome)}
            answers, changed = await self._run(hooks, given, saving=bool(call.changed))
            edited = file_of(use)
            if answers.in_background and edited and edited in call.changed:
                follow_late_changes(self._agent, answers.in_background, edited)
            if answers.new_output is not None:
                text = clipped(answers.new_output, context.max_result_characters)
            call.notes += _notes([*answers.refusals, *answers.context])
            rewritten = [context.project.name_of(each) for each in changed if each in call.changed]
            if rewritten:
                call.notes.append(f"A hook then changed {', '.join(rewritten[:20])}.")
            if call.changed:  # or else a hook that keeps a log would make each read a change
                call.changed += [each for each in changed if each not in call.changed]
        if call.origin in _PASTED_ORIGINS:
            self._agent.seen.notes += call.notes
        else:
            text = "\n\n".join([text, *call.notes])
        call.outcome = outcome._replace(text=text)

    async def before_finishing(self, last_reply: str) -> str | None:
        """Run the Stop hooks. Return what the model is told, if one wants it to go on."""
        given = {"stop_hook_active": self._continuations > 0, "last_assistant_message": last_reply}
        answers = (await self._run(self._of("Stop"), given, saving=True)).answers
        if self._stop_reason:
            self._agent.emit(Notice(text=f"a hook ended the turn: {self._stop_reason}"))
        if self._stop_reason or not answers.refusals:
            self._agent.seen.notes += _notes(answers.context)
            return None
        if self._continuations == MOST_CONTINUATIONS:
            problem = f"a Stop hook sent the model back {MOST_CONTINUATIONS} times"
            self._agent.emit(warning(f"{problem}, so nub overruled it: {answers.refusals[0]}"))
            return None
        self._continuations += 1
        self._agent.emit(Notice(text=f"a Stop hook says: {one_line(answers.refusals[0], 300)}"))
        return "\n\n".join(["Do not finish yet.", *_notes([*answers.refusals, *answers.context])])

    def end_turn_if_asked(self) -> None:
        if self._stop_reason:
            raise NubError(f"a hook ended the turn: {self._stop_reason}")

    async def _answers_to_prompt(self, text: str) -> Answers:
        given = {"prompt": self._scope.context.redact(text)}
        answers = (await self._run(self._of("UserPromptSubmit"), given)).answers
        self.end_turn_if_asked()
        return answers

    def _how_it_began(self) -> str:
        said = (node.message for node in self._agent.session.branch if node.type == "message")
        if any(isinstance(each, UserMessage) for each in said):
            return "resume"
        return "clear" if self._agent.hook_state.was_cleared else "startup"

    def _of(self, event: HookEvent) -> list[Hook]:
        return [hook for hook in dict.fromkeys(self._settings.hooks) if hook.event == event]

    def _for_call(self, event: HookEvent, use: ToolUse, action: Action) -> list[Hook]:
        project = self._scope.context.project
        return [hook for hook in self._of(event) if is_for_call(hook, use, action, project)]

    async def _run(
        self,
        hooks: list[Hook],
        given: Json,
        *,
        saving: bool = False,
        variables: dict[str, str] | None = None,
    ) -> _Run:
        """Run hooks as one call of the pipeline, and show the user their messages."""
        answers = Answers()
        if not hooks or self._stop_reason:
            return _Run(answers, [])
        agent = self._agent
        action = RunHooks(
            hooks=tuple({hook.command: hook for hook in hooks}.values()),
            given=self._common_input(hooks[0].event) | given,
            variables=variables or {},
            answers=answers,
            state=agent.hook_state,
            emit=agent.emit,
        )
        call = PendingCall(action, "hook", "hook", saves_buffers=saving)
        async with self._one_at_a_time:
            outcome = await run_call(replace(self._scope, hooks=None, changed=[]), call)
        if outcome.is_error:
            answers.warnings.append(f"the {hooks[0].event} hooks: {outcome.text}")
        for text in answers.warnings:
            agent.warn(text)
        for text in answers.messages:
            agent.emit(Notice(text=f"a hook says: {text}"))
        self._stop_reason = self._stop_reason or answers.stop_reason
        return _Run(answers, call.changed)

    def _common_input(self, event: HookEvent) -> Json:
        agent = self._agent
        mode = "bypassPermissions" if agent.flags.yes else "default"
        if self._scope.read_only or self._settings.profile_name == "plan":
            mode = "plan"
        of_subagent = {"agent_id": agent.id, "agent_type": agent.role.definition}
        return {
            **(of_subagent if agent.parent_id else {}),
            "session_id": agent.parent_id or agent.id,
            "transcript_path": str(agent.session.path),
            "cwd": str(self._scope.context.project.cwd),
            "permission_mode": mode,
            "hook_event_name": event,
        }


def _about(call: PendingCall, use: ToolUse) -> Json:
    return {"tool_name": use.name, "tool_input": use.input, "tool_use_id": call.id or call.origin}


def _changed(action: Action, use: ToolUse, new_input: Json) -> Action:
    if use.can_be_changed:
        with suppress(ValueError):
            return with_input(action, new_input)
    raise ToolError("not run: a hook gave it new arguments, which nub cannot use for this tool")


def _notes(texts: Iterable[str]) -> list[str]:
    return [f"One of the user's hooks says:\n{fenced(text)}" for text in texts]
