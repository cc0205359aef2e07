from pydantic import Field

from nub_lsp.policy.policy import Access
from nub_lsp.tools.base import Action, Bench, Outcome, SystemText

DEFAULT_SECONDS = 120
MAX_SECONDS = 3_600


class Bash(Action):
    """Run a command in the working folder, in a fresh shell with no terminal or input. Returns
    stdout and stderr together."""

    tool = "bash"

    command: SystemText = Field(min_length=1)
    timeout: float = Field(
        default=DEFAULT_SECONDS, gt=0, description=f"Seconds, default {DEFAULT_SECONDS}"
    )

    @property
    def subject(self) -> str:
        return self.command

    def access(self, bench: Bench) -> Access:
        return Access(command=self.command)

    async def preview(self, bench: Bench) -> str:
        return self.command

    async def run(self, bench: Bench) -> Outcome:
        seconds = min(self.timeout, MAX_SECONDS)
        async with bench.files.recorder.around_command():
            finished = await bench.shell.run(
                self.command,
                cwd=bench.project.cwd,
                environ=bench.environ,
                timeout=seconds,
                overflow=bench.project.output,
                show=bench.show,
            )
        ending = f"[exit status {finished.status}]"
        if finished.status is None:
            ending = (
                f"[timed out after {seconds:g} s and was killed; set `timeout` if it needs more]"
            )
        output = finished.output.rstrip("\n")
        return Outcome(f"{output}\n{ending}" if output else ending, is_error=finished.status != 0)
