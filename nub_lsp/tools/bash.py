import asyncio

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.policy.analysis_limits import obstacle_to_analysis
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.script import parse
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext

DEFAULT_SECONDS = 120
MAX_SECONDS = 3_600
STARTING_SECONDS = 0.3  # long enough for a mistyped command to fail


class Bash(Action):
    """Run a command in the working folder, in a fresh shell with no terminal or input. Long
    output is trimmed for you."""

    tool = "bash"

    command: SystemText = Field(min_length=1)
    timeout: float = Field(
        default=DEFAULT_SECONDS, gt=0, description=f"Seconds, default {DEFAULT_SECONDS}"
    )
    background: bool = Field(default=False, description="For a server or app: returns a job id")
    unsandboxed: bool = Field(
        default=False, description="If a sandbox is in the way: asks the user"
    )

    @property
    def subject(self) -> str:
        return self.command

    def effects(self, project: Project) -> Effects:
        from nub_lsp.policy.readers import readings_of

        if obstacle_to_analysis(self.command, project):
            return Effects(command=self.command, opaque=True, unconfined=self.unsandboxed)
        readings = readings_of(parse(self.command), project.cwd)
        if readings is None or self.unsandboxed:
            return Effects(command=self.command, opaque=True, unconfined=self.unsandboxed)
        paths = (reading.folder / name for reading in readings for name in reading.names)
        return Effects(command=self.command, reads=tuple(dict.fromkeys(paths)))

    async def preview(self, context: ToolContext) -> str:
        return self.command

    async def run(self, context: ToolContext) -> Outcome:
        from nub_lsp.policy.readers import guarded
        from nub_lsp.workspace.shell.pipelines import hidden_failure

        seconds = STARTING_SECONDS if self.background else min(self.timeout, MAX_SECONDS)
        job = await context.shell.start(self.command, context.launch, guarded(self.command))
        try:
            has_ended = await job.wait(seconds, context.on_output)
        except asyncio.CancelledError:
            await job.stop()
            raise
        if not has_ended and not self.background:
            await job.stop()

        if self.background and job.is_running:
            return Outcome(f"started as job {context.shell.keep(job)}; watch it with the job tool")
        output, hidden_status, doubtful_status = hidden_failure(self.command, job.take_output())
        lines = [output]
        if doubtful_status:
            ending = f"a command before `head` ended with status {doubtful_status}"
            lines.append(f"[{ending}, perhaps only as it was cut short]")
        if job.is_running:
            lines.append(f"[what it left running is job {context.shell.keep(job)}]")
        if hidden_status:
            failure = f"a command inside a pipeline failed with exit status {hidden_status}"
            lines.append(f"[{failure}; the shell's own status is {job.status}]")
        elif has_ended or self.background:
            lines.append(f"[exit status {job.status}]")
        else:
            lines.append(
                f"[timed out after {seconds:g} s and was killed; raise `timeout` if need be]"
            )
        has_failed = bool(hidden_status) or job.status != 0 or not has_ended
        status = (hidden_status or job.status) if has_ended else None
        return Outcome("\n".join(filter(None, lines)), is_error=has_failed, exit_status=status)


def without_status(result: str) -> str:
    """Return the output alone, given the result of a command that has succeeded."""
    return result.removesuffix("[exit status 0]").rstrip("\n")
