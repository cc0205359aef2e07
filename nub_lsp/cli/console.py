"""An agent on the disk and the standard streams."""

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
    can_answer = False

    async def ask(self, prompt: Prompt) -> str | None:
        return None


class Terminal:
    """Enough for a command's yes or no."""

    can_answer = True

    async def ask(self, prompt: Prompt) -> str | None:
        say(prompt.text)
        return prompt.choices[1] if await stdin.agrees(f"{prompt.choices[1]}?") else None


class Console:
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
