"""All that lasts from one turn to the next."""

import asyncio
import os
from pathlib import Path

from nub_lsp.agent.configuring import Configuring
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.inbox import Inbox
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import journals_home
from nub_lsp.config.settings import Rules, Settings
from nub_lsp.context.tokens import TokenCounter
from nub_lsp.core import garbage
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import Notice, SessionChanged, warning
from nub_lsp.core.ports import Model
from nub_lsp.core.record import Record
from nub_lsp.model.connect import connect
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.sandbox import Sandbox
from nub_lsp.policy.trust import TrustedSettings
from nub_lsp.session import catalog
from nub_lsp.session.nodes import MarkNode, number_of
from nub_lsp.session.session import Session
from nub_lsp.tools.mcp.servers import Servers
from nub_lsp.workspace.changes.entries import JournalPosition
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.files import Files
from nub_lsp.workspace.shell.shell import Shell


class ContextUse(Record):
    tokens: int
    window: int | None


class Conversation:
    def __init__(self, host: FrontEnd) -> None:
        self.host = host
        self.queue = Inbox(host.emit)
        self.sandbox = Sandbox()
        self.shell = Shell()
        self.servers = Servers(self.warn)
        self.files = Files(
            host.workspace, Recorder(host.workspace, self._position, self.warn), host.emit
        )
        self._turn_start = 0
        self.model_name: str | None = None
        self.context_use: ContextUse | None = None
        self.tally = TokenCounter()
        self._flags = host.flags
        self._configuring = Configuring(host)
        self._models: dict[str | None, tuple[object, Model]] = {}
        self._warned: set[str] = set()
        self.session = Session.new(self.sessions_folder, self.warn)

    @property
    def sessions_folder(self) -> Path:
        return self.host.project().records / "sessions"

    @property
    def journal(self) -> Journal | None:
        root = self.host.project().root
        return Journal(root, journals_home()) if root else None

    @property
    def flags(self) -> Flags:
        """A resumed session keeps its model and profile, unless a flag says otherwise."""
        return self._flags._replace(
            model=self._flags.model or self.session.model,
            profile=self._flags.profile or self.session.profile,
        )

    def warn(self, text: str) -> None:
        """Once, however many turns meet the same thing."""
        if text not in self._warned:
            self._warned.add(text)
            self.host.emit(warning(text))

    def start_session(self) -> None:
        self._enter(Session.new(self.sessions_folder, self.warn))

    def open_session(self, name: str | None) -> None:
        with garbage.none_made():
            session = Session(catalog.locate(self.sessions_folder, name), self.warn)
        self._enter(session)

    def move_to(self, node: str, lasting: bool = True) -> None:
        self.session.move_to(node, lasting)
        self._branch_changed()

    def catch_up(self) -> None:
        """With what another process added to the session, or a change of the editor's folders."""
        if self.session.refresh():
            self._branch_changed()
        if not self.session.is_stored:
            self.session.relocate(self.sessions_folder)

    def begin_changes(self, paths: Paths, rules: Rules) -> None:
        """What changes from here on is one turn to `/undo`."""
        self._turn_start = number_of(self.session.head)
        folders = self.host.project().folders
        self.files.recorder.begin_turn(self.journal, folders, paths.is_open_entry, rules.deny_paths)

    def note_choices(self) -> None:
        """So that a session begun with `--profile plan` is still read-only when it is resumed."""
        flags = self.flags
        if (flags.model, flags.profile) != (self.session.model, self.session.profile):
            self.session.add(MarkNode(model=flags.model, profile=flags.profile))

    def choose(self, *, model: str | None = None, profile: str | None = None) -> None:
        self.session.add(MarkNode(model=model, profile=profile))
        flags = self._flags
        self._flags = flags._replace(model=model or flags.model, profile=profile or flags.profile)

    async def configuration(
        self, flags: Flags | None = None, *, ask: bool = False
    ) -> TrustedSettings:
        return await self._configuring.read(flags or self.flags, ask=ask)

    async def approved(self) -> TrustedSettings:
        """For anything that runs or contacts what the project names."""
        trusted = await self.configuration(ask=True)
        for grant in trusted.withheld:
            self.warn(f"skipped {grant}: it is not approved; run `nub trust` to approve it")
        return trusted

    async def trusted_settings(self) -> Settings:
        """The settings for anything that contacts a model."""
        if (trusted := await self.approved()).endpoint_withheld:
            raise UsageError(
                "this project sets an endpoint that you have not approved, so nothing was sent. "
                "Approve it with `nub trust`, or for one run with --trust."
            )
        return trusted.settings

    async def model(self, settings: Settings, name: str | None) -> Model:
        """Kept while its settings stand, along with its connection and all that it has learnt."""
        basis = settings.endpoints, settings.effort
        if known := self._models.get(name):
            if known[0] == basis:
                return known[1]
            await self._models.pop(name)[1].aclose()
        model = await connect(name, settings.endpoints, os.environ, settings.effort)
        self._models[name] = basis, model
        if name is None:
            self.host.emit(
                Notice(text=f"using {model.name}; choose another with --model or /model")
            )
        return model

    async def forget_models(self) -> None:
        """Have the next turn choose its provider anew, as it should after a sign-in."""
        models, self._models = self._models, {}
        await asyncio.gather(*(model.aclose() for _, model in models.values()))

    async def aclose(self) -> None:
        models = [model.aclose() for _, model in self._models.values()]
        await asyncio.gather(self.shell.aclose(), self.servers.aclose(), *models)
        self.sandbox.close()

    def _enter(self, session: Session) -> None:
        self.session.release()
        if session.model != self.session.model:
            self.model_name = session.model
        self.session = session
        self._branch_changed()

    def _branch_changed(self) -> None:
        self.files.seen.forget()
        self.files.seen.notes.clear()
        self.context_use = None
        self.host.emit(SessionChanged())

    def _position(self) -> JournalPosition:
        return JournalPosition(self.session.id, self._turn_start, number_of(self.session.head))
