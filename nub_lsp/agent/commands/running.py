"""Commands for checks and background jobs."""

from nub_lsp.agent.calls.checks import Checks, checks_failed_error
from nub_lsp.agent.commands.base import Command, table
from nub_lsp.agent.conversation import Conversation
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.core.display import clipped, counted, one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import TextDelta
from nub_lsp.tools.job import describe

SHOWN_CHARACTERS = 4_000


async def _check(conversation: Conversation, _: str) -> str:
    settings = (await conversation.approved()).settings
    if not settings.checks:
        return "there are no checks; add a [[check]] with `paths` and `run` to .nub/config.toml"
    context, emit = await build_tool_context(conversation, settings, {}), conversation.host.emit
    conversation.begin_changes(context.policy.paths, settings.rules)
    if failures := await Checks(settings.checks, context, emit).run(settings.checks):
        for failure in failures:
            output = clipped(failure.output, SHOWN_CHARACTERS)
            emit(TextDelta(text=f"FAIL {failure.check.run}\n{output}\n", plain=True))
        raise checks_failed_error(failures)
    return f"PASS: all of {counted(len(settings.checks), 'check')}"


async def _jobs(conversation: Conversation, argument: str) -> str:
    jobs = {str(number): job for number, job in conversation.shell.jobs.items()}
    match argument.split():
        case []:
            rows = [(number, describe(job), one_line(job.command)) for number, job in jobs.items()]
            return table(rows) or "no jobs"
        case ["stop", which] if which == "all" or which in jobs:
            running = {n: job for n, job in jobs.items() if which in (n, "all") and job.is_running}
            for number, job in running.items():
                await job.stop()
                conversation.files.seen.notes.append(f"The user stopped job {number}.")
            return "\n".join(f"stopped job {number}" for number in running) or "nothing to stop"
    raise UsageError("usage: /jobs [stop NUMBER|all], with a number from /jobs")


COMMANDS = (
    Command("/check", "run all of the project's checks", _check),
    Command(
        "/jobs [stop NUMBER|all]", "list the background jobs, or stop one", _jobs, at_once=True
    ),
)
