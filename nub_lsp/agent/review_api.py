"""The part of the API that deals with the changes and findings under review."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.agent import scheduling
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes import findings
from nub_lsp.agent.folder import Folder
from nub_lsp.core.events import warning

if TYPE_CHECKING:
    from nub_lsp.workspace.review.pending import PendingChanges


class ReviewApi:
    """Front ends reach this as `AgentApi.review`.

    Without a hunk or a finding, a method acts on all of a file's; without a path, on all files'.
    """

    def __init__(self, folder: Folder, agent_of: Callable[[str], Agent]) -> None:
        self._folder = folder
        self._agent = agent_of

    @property
    def pending(self) -> "PendingChanges":
        return self._folder.pending

    async def keep(self, path: Path | None, hunk: str | None) -> None:
        from nub_lsp.agent.changes import hunks

        await hunks.keep(self._folder, path, hunk)

    async def revert(self, session_id: str, path: Path | None, hunk: str | None) -> None:
        """Revert changes. It warns of a failure and never raises, as nobody may be waiting."""
        from nub_lsp.agent.changes import hunks
        from nub_lsp.agent.changes.undo_report import shortened

        operation = await hunks.revert(self._agent(session_id), path, hunk)
        if operation.problems:
            self._folder.notify(warning("\n".join(shortened(operation.problems))))

    async def original(self, path: Path) -> str:
        """Return a file's text without nub's changes that are under review."""
        from nub_lsp.agent.changes import hunks

        return await hunks.original(self._folder, path)

    def dismiss_findings(self, path: Path | None, finding: str | None) -> None:
        findings.dismiss(self._folder, path, finding)

    def fix_findings(self, session_id: str, path: Path | None, finding: str | None) -> None:
        agent = self._agent(session_id)
        for task in findings.tasks_to_fix(self._folder, path, finding):
            if not agent.inbox.has_task_like(task):
                scheduling.submit(agent, task, "followUp")
