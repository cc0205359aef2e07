"""Everything that one turn works with, gathered before it starts."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import CallScope
from nub_lsp.agent.turn.setup import PromptSetup, build_setup, check_map
from nub_lsp.agent.turn.tool_context import build_tool_context
from nub_lsp.config.settings import Settings
from nub_lsp.context.tokens import BYTES_PER_TOKEN, Calibration
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Model, Request
from nub_lsp.session import history
from nub_lsp.session.session import Session
from nub_lsp.tools.base import Assignment, Outcome, Spawn, ToolContext

SMALLEST_ROOM = 8_000  # characters of one result
SUBAGENTS_AT_ONCE = 4


class Turn(NamedTuple):
    """The settings as they were read for one message, and all that follows from them."""

    agent: Agent
    settings: Settings
    model: Model
    setup: PromptSetup
    scope: CallScope
    calibration: Calibration

    @property
    def context(self) -> ToolContext:
        return self.scope.context

    @property
    def session(self) -> Session:
        return self.agent.session

    @property
    def emit(self) -> Emit:
        return self.agent.emit

    def request(self) -> Request:
        setup = self.setup.setup_for(self.session)
        messages = history.messages(self.session.branch)
        return Request(setup.system, setup.tools, messages, cache_key=self.session.id)


async def prepare(agent: Agent, *, read_only: bool = False) -> Turn:
    """Read the settings, asking for trust if need be, and choose the model and the tools."""
    project = agent.folder.project
    settings = await agent.trusted_settings()
    model = await agent.model(settings, settings.model)
    agent.model_name = model.name
    capabilities = await model.capabilities()
    setup = await build_setup(agent, settings, takes_patches=capabilities.patch)
    agent.custom_command_names = frozenset(setup.commands)
    if agent.context_use is None:
        await check_map(project, settings, setup, agent.warn)
    context = await build_tool_context(agent, settings, setup.skills)
    if window := capabilities.max_context:
        # A quarter of the window, so that a result is seen before it has to be summarised.
        quarter = max(window * BYTES_PER_TOKEN // 4, SMALLEST_ROOM)
        context = context._replace(
            max_result_characters=min(quarter, context.max_result_characters)
        )
    read_only = read_only or agent.role.read_only
    context = context._replace(spawn=_spawner(agent, setup, read_only))
    scope = CallScope(context, agent.recorder, agent.emit, read_only)
    scope.permission_line = agent.runtime.permission_line
    if settings.hooks:
        from nub_lsp.agent.hooks.events import Hooks

        scope.hooks = Hooks(agent, settings, scope)
    scope.profile_only_reads = settings.is_read_only
    return Turn(agent, settings, model, setup, scope, Calibration(model.name))


def _spawner(agent: Agent, setup: PromptSetup, read_only: bool) -> Spawn:
    places = asyncio.Semaphore(SUBAGENTS_AT_ONCE)

    async def spawn(assignment: Assignment, on_progress: Callable[[str], None]) -> Outcome:
        from nub_lsp.agent.parallel.subagent import run_subagent

        async with places:
            return await run_subagent(agent, setup.agents, assignment, read_only, on_progress)

    return spawn
