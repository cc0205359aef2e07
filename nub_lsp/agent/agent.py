"""One session, with all that lasts from one of its turns to the next."""

import asyncio
from pathlib import Path

from nub_lsp.agent.answer_attachments import queue_attachments
from nub_lsp.agent.context_use import ContextUse
from nub_lsp.agent.folder import Folder
from nub_lsp.agent.hooks.state import HookState
from nub_lsp.agent.inbox import Inbox, Submission
from nub_lsp.agent.output import Output, blocks_of, plain_text
from nub_lsp.agent.parallel import overview
from nub_lsp.agent.prompts import Asker, SessionUser
from nub_lsp.agent.recovery import recover
from nub_lsp.agent.role import Role
from nub_lsp.agent.session_choices import SessionChoices
from nub_lsp.agent.transcript.live import Transcript
from nub_lsp.agent.turn.limits import CostLimit
from nub_lsp.agent.turn.progress import TurnProgress
from nub_lsp.config.layers import Flags
from nub_lsp.config.settings import Rules, Settings
from nub_lsp.context.tokens import TokenCounter
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.events import Activity, Event, Notice, SessionChanged, TextDelta, warning
from nub_lsp.core.ports import Model
from nub_lsp.policy.approvals import Grant
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.trust import TrustedSettings
from nub_lsp.session import history
from nub_lsp.session.nodes import MarkNode, Node, number_of
from nub_lsp.session.recovery import RecoveryLog
from nub_lsp.session.session import Session
from nub_lsp.tools.mcp.servers import McpServers
from nub_lsp.workspace.changes.entries import JournalPosition
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.seen import SeenFiles
from nub_lsp.workspace.shell.shell import Shell


class Agent:
    """Holds one session's state for life. `scheduling.py` starts and ends its turns."""

    def __init__(self, folder: Folder, path: Path) -> None:
        self.folder = folder
        self.runtime = runtime = folder.runtime
        self._storage_warnings: list[str] = []  # those of opening wait until someone listens
        self.session = Session(path, self._storage_warnings.append, self.on_stored)
        self.id = self.session.id
        self.transcript = Transcript(
            self.session,
            folder.project,
            self.emit_outside_transcript,
            is_live=runtime.front_end.draws_transcript,
        )
        self.inbox = Inbox(self._inbox_changed, self._attach_to_answer)
        self.recovery = RecoveryLog()
        self.user = SessionUser(runtime.prompts, self.id, self.inbox, self.as_asker)
        self.role = Role()
        self.parent_id: str | None = None
        self.seen = SeenFiles()
        self.visited_hosts: set[Grant] = set()
        self.shell = Shell(runtime.job_numbers)
        self.hook_state = HookState()
        self.servers = McpServers()  # those of its profile, as of its last turn
        self.recorder = Recorder(
            folder.workspace,
            folder.checkpoints,
            self.position,
            self.warn,
            lambda entries, has_committed: folder.pending.add_entries(entries, has_committed),
        )
        self.token_counter = TokenCounter()
        self.context_use: ContextUse | None = None
        self.model_name = self.session.model or history.last_model(self.session.branch)
        self.custom_command_names: frozenset[str] = frozenset()  # as of its last turn
        self.turn: asyncio.Task[object] | None = None  # the running one
        self.progress = TurnProgress()
        self.last_submission: Submission | None = None  # that began a turn with the model
        self.is_closing = False
        self.was_left = False  # for another session
        self.settings: Settings | None = None  # as last read, for the status line
        self.choices = SessionChoices(runtime.flags, self.session)
        self.is_auto = False  # by /auto; it is never stored, so a resumed session asks again
        self._turn_start = 0
        self._warned: set[str] = set()

    @property
    def flags(self) -> Flags:
        return self.choices.flags

    @property
    def follows_auto(self) -> bool:
        """Tell whether `/auto` is on here, or in the session whose subagent this is."""
        parent = self.runtime.agents.get(self.parent_id or "")
        return self.is_auto or bool(parent and parent.is_auto)

    @property
    def is_disposable(self) -> bool:
        """Tell whether opening its session anew would lose nothing."""
        has_jobs = any(job.is_running for job in self.shell.jobs.values())
        has_hooks = bool(self.hook_state.running)
        has_choices = self.choices.overrides_a_flag or self.is_auto
        is_at_work = self.turn or has_jobs or has_hooks
        return self.role.kind == "session" and not (is_at_work or has_choices)

    @property
    def is_in_use(self) -> bool:
        """Tell whether it is at work, or may be the one that the user is looking at."""
        return bool(self.turn) or not self.was_left

    def as_asker(self) -> Asker:
        """Name this agent in its prompts, unless it is the only one that could be asking."""
        others = (each for each in self.runtime.agents.values() if each is not self)
        is_alone = not any(each.role.kind == "session" and each.is_in_use for each in others)
        title = "" if is_alone else one_line(self.session.title, 40)
        return Asker(self.id, self.role.label or title)

    async def until_idle(self) -> None:
        while self.turn:
            await asyncio.wait([self.turn])

    def emit(self, event: Event) -> None:
        self.emit_outside_transcript(event)
        self.transcript.observe(event)

    def emit_outside_transcript(self, event: Event) -> None:
        """Send an event that makes no item, as the transcript has it in another form."""
        self.runtime.emit(self.id, event)
        if event.type in overview.CHANGING_EVENTS:
            self.progress.doing = overview.doing_after(event)
            self.folder.announce_work()

    def warn(self, text: str) -> None:
        """Show a warning once, however many turns meet the same thing."""
        if text not in self._warned:
            self._warned.add(text)
            self.emit(warning(text))

    def set_activity(self, text: str) -> None:
        if text != self.progress.activity and self.runtime.front_end.draws_transcript:
            self.progress.activity = text
            self.emit(Activity(text=text))

    def show(self, output: Output) -> None:
        """Show the output of a slash command."""
        if text := plain_text(output):
            self.emit_outside_transcript(TextDelta(text=text + "\n", plain=True))
            self.transcript.add_output(blocks_of(output))

    def on_stored(self, node: Node) -> None:
        self.transcript.add_stored(node)
        self._report_storage_warnings()

    def store_for_display(self, mark: MarkNode) -> None:
        """Store a check or an ending. If that fails, it is still shown until the session closes."""
        try:
            self.session.add(mark)
        except NubError:
            self.transcript.add_unstored(mark)

    def announce(self, previous: str | None = None) -> None:
        """Tell the front end to show this session anew, perhaps in place of another."""
        recover(self)
        if previous:
            self.was_left = False
        if left := self.runtime.agents.get(previous or ""):
            left.was_left = True
            self.runtime.prompts.sign_anew()
        self.emit(SessionChanged(previous=previous))
        self._report_storage_warnings()

    def move_to(self, node: str, lasting: bool = True) -> None:
        self.session.move_to(node, lasting)
        self._branch_changed()

    def take_back(self, node: Node) -> None:
        """Go on from before a node, as another is about to take its place."""
        if node.parent:
            self.session.move_to(node.parent, lasting=False)
            self.transcript.remove_other_branches()

    def catch_up(self) -> None:
        """Take in what another process added to the session, or a change of editor folders."""
        self._after_refresh(self.session.refresh())
        if not self.session.is_stored and self.role.kind == "session":
            self.session.relocate(self.folder.sessions_folder)

    def claim(self) -> None:
        """Become the one process that writes the session, until the turn ends."""
        self._after_refresh(self.session.claim())
        recover(self)

    def position(self) -> JournalPosition:
        """Return the place in the session that changes to files are journalled under."""
        return JournalPosition(self.id, self._turn_start, number_of(self.session.head))

    def begin_changes(self, paths: Paths, rules: Rules, request: str | None = None) -> None:
        """Start a new turn in the journal: `/undo` takes back what changes from here on."""
        self._turn_start = number_of(request or self.session.head)  # a retry names its request
        folders = self.folder.project.folders
        self.recorder.begin_turn(
            self.folder.journal, folders, paths.is_open_entry, rules.deny_paths
        )

    def tie_changes_to_request(self) -> None:
        """Start the journal's turn at the message just stored, with what has changed for it."""
        self._turn_start = number_of(self.session.head)
        self.recorder.bring_commands_along()

    def begin_cost_limit(self, settings: Settings) -> CostLimit:
        """Return the turn's limit. A subagent or a review's next part needs some of it left."""
        if self.progress.cost_limit:
            self.progress.cost_limit.check()
        else:
            self.progress.cost_limit = CostLimit(settings, self.session)
        return self.progress.cost_limit

    def store_choices(self) -> None:
        """Store the model and profile, so that a plan session is still read-only when resumed."""
        flags = self.flags
        if (flags.model, flags.profile) != (self.session.model, self.session.profile):
            self.session.add(MarkNode(model=flags.model, profile=flags.profile))

    async def configuration(self) -> TrustedSettings:
        """Return the settings without those that need trust and lack it. It asks nothing."""
        return await self.folder.configuration(self.flags)

    async def approved(self) -> TrustedSettings:
        """Return the settings for running what the project names, after asking for trust."""
        trusted = await self.folder.configuration(self.flags, asking=self.user)
        self.settings = trusted.settings
        for grant in trusted.withheld:
            self.folder.warn(f"skipped {grant}: it is not approved; run `nub trust` to approve it")
        return trusted

    async def trusted_settings(self) -> Settings:
        """Return the settings for contacting a model. The endpoint must have been approved."""
        trusted = await self.approved()
        if trusted.endpoint_withheld:
            raise UsageError(
                "this project sets an endpoint that you have not approved, so nothing was sent. "
                "Approve it with `nub trust`, or for one run with --trust."
            )
        return trusted.settings

    async def model(self, settings: Settings, name: str | None) -> Model:
        def on_connect(model: Model) -> None:
            if name is None:
                text = f"using {model.name}; choose another with --model or /model"
                self.emit(Notice(text=text))

        return await self.runtime.models.get(name, settings, on_connect)

    async def close(self) -> None:
        """Stop its jobs, and leave the open agents."""
        await self.shell.aclose()
        await self.hook_state.aclose()
        self.runtime.agents.pop(self.id, None)

    def _inbox_changed(self, event: Event) -> None:
        if event.type == "queue":
            self.recovery.note_unsent(self.inbox.queued_texts)
        if event.type == "queue" or self.runtime.front_end.draws_transcript:
            self.emit(event)

    def _attach_to_answer(self, answer: Submission) -> None:
        queue_attachments(answer, self.folder, self.inbox, self.emit)

    def _after_refresh(self, has_new_nodes: bool) -> None:
        if has_new_nodes:
            self._branch_changed()
        self._report_storage_warnings()

    def _report_storage_warnings(self) -> None:
        while self._storage_warnings:
            self.warn(self._storage_warnings.pop(0))

    def _branch_changed(self) -> None:
        self.seen.forget()
        self.seen.notes.clear()
        self.context_use = None
        self.transcript.rebuild()
        self.announce()
