"""The front end of print mode and of the commands: files on disk, and text on the streams."""

from typing import Self

from nub_lsp.agent.api import AgentApi, CurrentSession, FrontEnd, Submission
from nub_lsp.cli import stdin
from nub_lsp.cli.printer import Printer, say
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core.ports import User
from nub_lsp.core.prompt import Prompt
from nub_lsp.workspace.disk import Disk


class Nobody:
    """The User port of an unattended run, where no prompt can be answered."""

    can_answer = False

    async def ask(self, prompt: Prompt) -> str | None:
        return None


class Terminal:
    """The User port of a command that is run in a terminal. It can only ask for a yes or no."""

    can_answer = True

    async def ask(self, prompt: Prompt) -> str | None:
        say(prompt.text)
        return prompt.choices[1] if await stdin.agrees(f"{prompt.choices[1]}?") else None


class Console:
    """Runs turns one after the other and prints them. Leaving its block ends the agent."""

    def __init__(self, project: Project, flags: Flags, user: User, as_json: bool = False) -> None:
        self.api = AgentApi(FrontEnd(lambda: project, Disk(), user, flags, draws_transcript=False))
        self.session = CurrentSession(self.api)
        self._printer = Printer(as_json, self.api.cancel_all)
        self.session.subscribe(self._printer.show)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.api.aclose()

    async def run(self, submission: Submission) -> int:
        """Run one turn, and return its exit code."""
        self.session.submit(submission)
        await self.api.until_idle()
        return self._printer.status
