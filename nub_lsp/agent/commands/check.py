"""`/check`, which runs the project's checks outside a turn of the model."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.checks import Checks, checks_failed_error
from nub_lsp.agent.calls.pipeline import CallScope
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.core.display import clipped, counted
from nub_lsp.core.events import TextDelta

SHOWN_CHARACTERS = 4_000


async def _check(agent: Agent, _: str) -> str:
    settings = (await agent.approved()).settings
    if not settings.checks:
        return "there are no checks; add a [[check]] with `paths` and `run` to .nub/config.toml"
    context = await build_tool_context(agent, settings, {})
    agent.begin_changes(context.policy.paths, settings.rules)
    checks = Checks(settings.checks, agent, CallScope(context, agent.recorder, agent.emit))
    if failures := await checks.run(settings.checks):
        for failure in failures:
            text = f"FAIL {failure.check.run}\n{clipped(failure.output, SHOWN_CHARACTERS)}\n"
            agent.emit_outside_transcript(TextDelta(text=text, plain=True))
        raise checks_failed_error(failures)
    return f"PASS: all of {counted(len(settings.checks), 'check')}"


COMMANDS = (Command("/check", "run all of the project's checks", _check),)
