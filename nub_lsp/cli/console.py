"""An agent on the disk and the standard streams."""

from typing import Self

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.prompts import PromptBroker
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
        self._printer = Printer(as_json, self._session_id, self._cancel)
        emit = self._printer.show
        self.agent = Agent(FrontEnd(lambda: project, Disk(), PromptBroker(user, emit), emit, flags))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.agent.aclose()

    async def run(self, submission: Submission) -> int:
        """One turn, to its exit code."""
        self.agent.submit(submission)
        await self.agent.until_idle()
        return self._printer.status

    def _session_id(self) -> str:
        return self.agent.conversation.session.id

    def _cancel(self) -> None:
        self.agent.cancel()
