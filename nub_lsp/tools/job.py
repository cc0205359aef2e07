from typing import TYPE_CHECKING

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.tools.bash import MAX_SECONDS

if TYPE_CHECKING:
    from nub_lsp.workspace.shell.job import Job

UNTIL_SECONDS = 30


class WatchJob(Action):
    """Get a background job's new output, after waiting or stopping it if asked."""

    tool = "job"

    id: int
    until: str = Field(default="", description="Wait for this plain text in the output")
    timeout: float = Field(default=0, ge=0, description="Seconds to wait for that, or for its exit")
    stop: bool = False

    @property
    def subject(self) -> str:
        return f"{self.id} {'stop' if self.stop else self.until}"

    def effects(self, project: Project) -> Effects:
        return Effects(waits=True)

    async def run(self, context: ToolContext) -> Outcome:
        if not (job := context.shell.jobs.get(self.id)):
            known = ", ".join(map(str, context.shell.jobs)) or "none; jobs end when nub does"
            raise ToolError(f"there is no job {self.id}; there are: {known}")
        default_seconds = UNTIL_SECONDS if self.until else 0
        seconds = min(self.timeout or default_seconds, MAX_SECONDS)
        is_wait_over = await job.wait(seconds, context.on_output, self.until) if seconds else True
        if self.stop:
            await job.stop()
        missed = f'"{self.until}" did not appear; ' if self.until and not is_wait_over else ""
        text = f"{job.take_output() or '[no new output]'}\n[{missed}{describe(job)}]"
        return Outcome(text, is_error=bool(missed), waited=not is_wait_over and job.is_running)


def describe(job: "Job") -> str:
    if job.is_running:
        return "running"
    return "stopped" if job.was_stopped else f"exit status {job.status}"
