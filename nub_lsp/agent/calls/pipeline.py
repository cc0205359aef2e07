"""Runs an action by its declared effects. Nothing else calls `Action.run`."""

import asyncio
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from nub_lsp.agent.calls.permission import enforce_verdict
from nub_lsp.agent.calls.permission_line import PermissionLine
from nub_lsp.core.display import clipped
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.core.events import Emit, ToolOutput, ToolStarted
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Verdict
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.records import private_folder

if TYPE_CHECKING:
    from nub_lsp.agent.hooks.events import Hooks

Origin = Literal[
    "model", "check", "user", "attachment", "comment", "hook", "snippet", "nested", "task"
]
_SHOWN_ORIGINS = ("model", "check", "user")  # the others are a part of a message or a call
READING_COMMANDS = (
    ", and run plain commands such as ls, find, rg, sed -n, git log and git diff,"
    " with no variable, braces, loop, xargs or awk"
)


@dataclass(eq=False)
class CallScope:
    """What the calls of one turn share."""

    context: ToolContext
    recorder: Recorder
    emit: Emit
    read_only: bool = False
    changed: list[Path] = field(default_factory=list)  # by each call, in order
    permission_line: PermissionLine = field(default_factory=PermissionLine)
    profile_only_reads: bool = False
    touched: list[Path] = field(default_factory=list)  # named by calls since the last request
    hooks: "Hooks | None" = None


@dataclass(eq=False)
class PendingCall:
    """One call on its way through the pipeline. After a cancel, it tells how far it got."""

    action: Action | ToolError  # or why there is none
    origin: Origin
    name: str
    id: str = ""
    arguments: str = ""
    title: str = ""
    was_announced: bool = False
    has_started: bool = False
    outcome: Outcome | None = None
    changed: list[Path] = field(default_factory=list)
    saves_buffers: bool = True  # before it runs a program
    hook_verdict: Verdict | None = None
    notes: list[str] = field(default_factory=list)  # from hooks, to follow the result


async def run_call(scope: CallScope, call: PendingCall) -> Outcome:
    """Announce a call, judge it, run it, and note what it changed. A refusal is an outcome too."""
    announce(scope, call)
    context = scope.context
    try:
        if isinstance(call.action, ToolError):
            raise call.action
        if scope.hooks:  # before the policy, so that what is judged is what runs
            call.action = await scope.hooks.before_call(call, call.action)
        effects = call.action.effects(context.project)
        await _obtain_permission(scope, call, call.action, effects)
        scope.touched += [*effects.reads, *effects.writes]
        await _run_and_record(scope, call, call.action, effects)
        if scope.hooks:
            await scope.hooks.after_call(call, call.action)
    except ToolError as error:
        call.outcome = _redacted_and_clipped(context, Outcome(str(error), is_error=True))
    except NubError:
        raise
    except Exception as error:  # a fault in one tool must not cost the turn
        logging.getLogger(__name__).exception("%s failed", call.name)
        text = f"{call.name} failed unexpectedly: {error!r}"
        call.outcome = _redacted_and_clipped(context, Outcome(text, is_error=True))
    finally:
        scope.changed += call.changed
        context.seen.written.update(call.changed)
    assert call.outcome
    return call.outcome


def announce(scope: CallScope, call: PendingCall) -> None:
    if call.origin in _SHOWN_ORIGINS and not call.was_announced:
        call.was_announced = True
        scope.emit(
            ToolStarted(
                call_id=call.id, name=call.name, arguments=call.arguments, summary=call.title
            )
        )


async def _obtain_permission(
    scope: CallScope, call: PendingCall, action: Action, effects: Effects
) -> None:
    if call.origin == "hook":  # the user has trusted it
        return
    read_only = scope.read_only or scope.profile_only_reads
    if read_only and effects.may_change:
        advice = READING_COMMANDS if effects.command else ""
        raise ToolError(f"permission denied: this turn may only read and search{advice}")
    if call.origin == "check":
        verdict = scope.context.policy.judge_check(effects.command or "")
        verdict = _with_hooks_verdict(verdict, call.hook_verdict)
        await enforce_verdict(verdict, action.tool, action, scope.context)
        return
    passed_before = scope.permission_line.passed
    verdict = await _judge(scope, call, effects, read_only)
    if call.origin == "user" and verdict.mode == "ask" and scope.context.user.can_answer:
        return  # they have just typed it
    if not verdict.grants:
        await enforce_verdict(verdict, call.name, action, scope.context)
        return
    async with scope.permission_line:
        # Meanwhile, an `Always allow` to another subagent or session may have covered it.
        if scope.permission_line.passed != passed_before:
            verdict = await _judge(scope, call, effects, read_only)
        await enforce_verdict(verdict, call.name, action, scope.context)


async def _judge(scope: CallScope, call: PendingCall, effects: Effects, read_only: bool) -> Verdict:
    policy = scope.context.policy
    if effects.may_build and (read_only or not scope.context.languages.may_run_commands):
        verdict = policy.judge_build(effects)
    elif effects.command:  # it can take a while to find the files in a command's reach
        verdict = await asyncio.to_thread(policy.judge, call.name, effects, read_only)
    else:
        verdict = policy.judge(call.name, effects, read_only)
    return _with_hooks_verdict(verdict, call.hook_verdict)


def _with_hooks_verdict(verdict: Verdict, of_hook: Verdict | None) -> Verdict:
    """Let a hook add a question or spare one. A denial stays, as does what must always ask."""
    must_ask = verdict.mode == "ask" and not verdict.grants
    return verdict if of_hook is None or verdict.mode == "deny" or must_ask else of_hook


async def _run_and_record(
    scope: CallScope, call: PendingCall, action: Action, effects: Effects
) -> None:
    def show(text: str) -> None:
        scope.emit(ToolOutput(call_id=call.id, text=scope.context.redact(text)))

    async def run_nested(inner: Action) -> Outcome:
        return await run_call(scope, PendingCall(inner, "nested", inner.tool, saves_buffers=False))

    async def authorize(further: Action, its_effects: Effects) -> None:
        await _obtain_permission(scope, replace(call, hook_verdict=None), further, its_effects)

    async def run() -> None:
        call.has_started = True
        context = scope.context._replace(on_output=show, run_nested=run_nested, authorize=authorize)
        if call.origin in ("model", "user") and context.policy.leaves_sandbox(effects):
            context = context._replace(launch=context.launch._replace(wrapper=None))
        outcome = await action.run(context)
        outcome = outcome._replace(text=outcome.text + action.note)
        call.outcome = _redacted_and_clipped(scope.context, outcome)
        call.changed += [path for path in outcome.changed if not path.is_relative_to(scratch)]

    scratch = scope.context.project.scratch
    if _uses(scratch, effects):
        private_folder(scratch)
    runs_a_program = effects.opaque or effects.command
    if runs_a_program and call.saves_buffers:  # another program sees only the disk
        await scope.context.workspace.before_command(scope.context.user)
    if effects.opaque:
        async with scope.recorder.around_command(call.changed.extend):
            await run()
    else:
        await run()


def _uses(scratch: Path, effects: Effects) -> bool:
    """Tell whether a call needs the scratch folder, which is made only then."""
    if effects.opaque and ".nub/scratch" in (effects.command or ""):
        return True
    return any(path.is_relative_to(scratch) for path in effects.writes)


def _redacted_and_clipped(context: ToolContext, outcome: Outcome) -> Outcome:
    text = clipped(context.redact(outcome.text), context.max_result_characters)
    diff = context.redact(outcome.diff) if outcome.diff else ""  # each use reads the stored keys
    return outcome._replace(text=text, diff=diff)
