"""What belongs to a project's folder, and is shared by the sessions that work in it."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.agent.parallel.overview import running_in
from nub_lsp.agent.parallel.task_list import TaskList
from nub_lsp.agent.runtime import Runtime
from nub_lsp.config.layers import Flags, read_layers
from nub_lsp.config.places import Project, journals_home
from nub_lsp.core.events import Event, Notice, ParallelChanged, warning
from nub_lsp.core.ports import LanguageServices, User, Workspace
from nub_lsp.core.prompt import ALLOW, DENY, Prompt
from nub_lsp.languages.pool import ServerPool
from nub_lsp.policy.approvals import Approvals, Grant
from nub_lsp.policy.trust import TrustedSettings, vet
from nub_lsp.tools.mcp.servers import McpPool
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.shared_checkpoints import SharedCheckpoints
from nub_lsp.workspace.files import Files

if TYPE_CHECKING:
    from nub_lsp.agent.agent import Agent
    from nub_lsp.workspace.review.pending import PendingChanges


class Folder:
    """Owns a project's files, settings, journal, review marks, tasks and servers."""

    def __init__(
        self,
        runtime: Runtime,
        project: Callable[[], Project],
        workspace: Workspace,
        language_services: LanguageServices,
    ) -> None:
        self.runtime = runtime
        self.home = self  # for a private copy, the folder that it is a copy of
        self.tasks = TaskList(self)
        self.workspace = workspace
        self.language_services = language_services
        self.files = Files(workspace, lambda: self.pending)
        self.checkpoints = SharedCheckpoints()
        self.language_servers = ServerPool()
        self.mcp = McpPool(self.warn)
        self._project = project
        self.import_answers: dict[Path, bool] = {}  # whether instructions may import these files
        self.has_been_asked = False  # until then, the review runs no git and writes nothing
        self._pending: PendingChanges | None = None
        self._declined: set[Grant] = set()
        self._warned: set[str] = set()

    @property
    def project(self) -> Project:
        return self._project()

    @property
    def sessions_folder(self) -> Path:
        return self.project.records / "sessions"

    @property
    def journal(self) -> Journal | None:
        root = self.project.root
        return Journal(root, journals_home()) if root else None

    @property
    def agents(self) -> "list[Agent]":
        return [agent for agent in self.runtime.agents.values() if agent.folder is self]

    @property
    def pending(self) -> "PendingChanges":
        """The changes under review. Their code loads late, as a run that only reads needs none."""
        if self._pending is None:
            from nub_lsp.workspace.review.pending import PendingChanges

            self._pending = PendingChanges(
                self.emit,
                self.workspace,
                journal=lambda: self.journal,
                folders=lambda: self.project.folders,
                may_write=lambda: self.has_been_asked,
            )
        return self._pending

    def flush_review(self) -> None:
        if self._pending:
            self._pending.flush()

    def notify(self, notice: Notice) -> None:
        """Show a notice in every session of this folder."""
        self.emit(notice)
        for agent in self.agents:
            agent.transcript.observe(notice)

    def announce_work(self, always: bool = False) -> None:
        """Tell front ends what runs. One session alone has nothing beside it to tell of."""
        if always or len(self.runtime.agents) > 1:
            running = running_in(self.runtime)
            tasks = self.home.tasks.overview()
            self.runtime.emit(None, ParallelChanged(running=running, tasks=tasks))

    def warn(self, text: str) -> None:
        """Show a warning once, however many turns meet the same thing."""
        if text not in self._warned:
            self._warned.add(text)
            self.notify(warning(text))

    async def configuration(self, flags: Flags, asking: User | None = None) -> TrustedSettings:
        """Read the settings anew. With a user to ask, first ask about those that need trust."""
        layers = read_layers(self.project, await self.runtime.front_end.editor_settings(), flags)
        approvals = Approvals(self.project.approvals)

        def is_approved(grant: Grant) -> bool:
            return flags.trust or grant in approvals.all()

        found = vet(layers, is_approved)
        # Nothing can go on without the endpoint, so that one is worth asking about again.
        is_worth_asking = found.endpoint_withheld or not self._declined.issuperset(found.withheld)
        if asking is None or not is_worth_asking:
            return found
        prompt = Prompt(
            kind="permission",
            title="Trust these settings? They may have come with the project.",
            subject="the project's settings",
            detail="\n".join(map(str, found.withheld)),
            choices=(DENY, ALLOW),
        )
        if await asking.ask(prompt) != ALLOW:
            self._declined.update(found.withheld)
            return found
        approvals.add(found.withheld)
        return vet(layers, is_approved)

    async def stop_servers(self) -> None:
        await asyncio.gather(self.mcp.aclose(), self.language_servers.aclose())

    def emit(self, event: Event) -> None:
        self.runtime.emit(None, event)
