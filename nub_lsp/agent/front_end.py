"""What a front end gives the agent."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from nub_lsp.agent.prompts import PromptBroker
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Workspace
from nub_lsp.core.record import Json


async def _no_settings() -> Json:
    return {}


class FrontEnd(NamedTuple):
    project: Callable[[], Project]  # an editor's folders can change
    workspace: Workspace
    prompts: PromptBroker
    emit: Emit
    flags: Flags = Flags()
    editor_settings: Callable[[], Awaitable[Json]] = _no_settings
