"""What lasts as long as the process, and is shared by all its sessions."""

from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING

from nub_lsp.agent.calls.permission_line import PermissionLine
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.model_pool import ModelPool
from nub_lsp.agent.prompts import PromptBroker
from nub_lsp.core.events import Event
from nub_lsp.policy.bubblewrap import Bubblewrap
from nub_lsp.policy.confinement import Sandbox

if TYPE_CHECKING:
    from nub_lsp.agent.agent import Agent

Listener = Callable[[str | None, Event], None]
"""Gets each event with its session's id, or with None if it concerns every session."""


class Runtime:
    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end
        self.flags = front_end.flags
        self.models = ModelPool()
        self.sandbox: Sandbox = Bubblewrap()
        self.prompts = PromptBroker(front_end.user, self.emit)
        self.permission_line = PermissionLine()
        self.job_numbers = count(1)
        self.agents: dict[str, Agent] = {}  # the open ones, by their session's id
        self.listeners: list[Listener] = []

    def emit(self, session_id: str | None, event: Event) -> None:
        for listener in self.listeners:
            listener(session_id, event)

    async def aclose(self) -> None:
        await self.models.aclose()
        self.sandbox.close()
