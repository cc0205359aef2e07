"""Lets `/undo` cover a formatter that runs as a background hook, and so ends after its call."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.hooks.process import HookResult
from nub_lsp.core.errors import NubError
from nub_lsp.workspace.changes.late_change import record_late_change

FORMATTER_SECONDS = 15  # a hook that takes longer is a test run, during which the user edits


def follow_late_changes(
    agent: Agent, hooks: Sequence[asyncio.Future[HookResult]], path: Path
) -> None:
    """Once each of these hooks has ended, credit the turn with what has changed in the file."""
    folder = agent.folder
    position = agent.position()
    journal = folder.journal
    if journal is None or path in folder.workspace.unsaved():  # the disk lacks nub's edit
        return

    async def follow(hook: asyncio.Future[HookResult]) -> None:
        has_ended, _ = await asyncio.wait([hook], timeout=FORMATTER_SECONDS)
        if has_ended:
            with suppress(NubError):  # an undo then takes it for the user's edit, and says so
                entries = await record_late_change(journal, folder.workspace, position, path)
                await folder.pending.add_entries(entries)

    for hook in hooks:
        agent.hook_state.start(follow(hook))
