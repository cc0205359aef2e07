"""Commands for checks and background jobs."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.checks import Checks, checks_failed_error
from nub_lsp.agent.calls.pipeline import CallScope
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.core.display import clipped, counted, one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import TextDelta
from nub_lsp.tools.job import describe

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


async def _jobs(agent: Agent, argument: str) -> Output:
    """List or stop the jobs of all sessions, as a job outlives the user's stay in its own."""
    owners = {number: each for each in agent.runtime.agents.values() for number in each.shell.jobs}
    jobs = {number: owners[number].shell.jobs[number] for number in sorted(owners)}
    match argument.split():
        case []:
            rows = [(str(n), describe(job), one_line(job.command)) for n, job in jobs.items()]
            return Table(rows) or "no jobs"
        case ["stop", which] if which == "all" or which in map(str, jobs):
            running = [n for n, job in jobs.items() if which in (str(n), "all") and job.is_running]
            for number in running:
                await jobs[number].stop()
                owners[number].seen.notes.append(f"The user stopped job {number}.")
            return "\n".join(f"stopped job {number}" for number in running) or "nothing to stop"
    raise UsageError("usage: /jobs [stop NUMBER|all], with a number from /jobs")


COMMANDS = (
    Command("/check", "run all of the project's checks", _check),
    Command(
        "/jobs [stop NUMBER|all]", "list the background jobs, or stop one", _jobs, at_once=True
    ),
)
