"""`/jobs`, for the commands that run on in the background."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.tools.job import describe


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
    Command(
        "/jobs [stop NUMBER|all]", "list the background jobs, or stop one", _jobs, at_once=True
    ),
)
