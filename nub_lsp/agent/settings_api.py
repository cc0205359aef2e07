"""The part of the API that reads and changes a session's settings."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nub_lsp.agent import choices
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.choices import Choices
from nub_lsp.agent.runtime import Runtime
from nub_lsp.policy.trust import TrustedSettings

if TYPE_CHECKING:
    from nub_lsp.agent.setup_report import SetupEntry


class SettingsApi:
    """Front ends reach this as `AgentApi.settings`."""

    def __init__(self, runtime: Runtime, agent_of: Callable[[str], Agent]) -> None:
        self._runtime = runtime
        self._agent = agent_of

    async def choices(self, session_id: str) -> Choices:
        return await choices.choices_of(self._agent(session_id))

    async def choose(self, session_id: str, setting: str, value: str) -> None:
        await choices.choose(self._agent(session_id), setting, value)

    async def configuration(self, session_id: str) -> TrustedSettings:
        return await self._agent(session_id).configuration()

    async def report_on_setup(self, session_id: str) -> "list[SetupEntry]":
        """List what is taken from the user's instructions, commands and hooks, and what is not."""
        from nub_lsp.agent.setup_report import report_on_setup

        agent = self._agent(session_id)
        return await report_on_setup(agent, (await agent.configuration()).settings)

    async def connect_model(self, session_id: str) -> str:
        """Find a session's model ahead of its first turn, and return its name."""
        agent = self._agent(session_id)
        settings = await agent.trusted_settings()
        agent.model_name = (await agent.model(settings, settings.model)).name
        return agent.model_name

    async def sandbox_obstacle(self) -> str:
        """Return why commands cannot be confined here, or nothing if they can."""
        return await self._runtime.sandbox.obstacle()
