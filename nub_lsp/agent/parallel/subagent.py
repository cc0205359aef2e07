"""Runs a `task` call as a child session, with a fresh context and at most its parent's rights."""

from collections.abc import Callable, Mapping

from nub_lsp.agent import scheduling
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.opening import register
from nub_lsp.agent.prompts import Asker, SessionUser
from nub_lsp.agent.role import Role
from nub_lsp.agent.turn.broken_code import BROKEN_CODE
from nub_lsp.agent.turn.limits import CostLimit
from nub_lsp.config.layers import Flags
from nub_lsp.config.settings import Settings
from nub_lsp.context.agent_definitions import AgentDefinition
from nub_lsp.core.display import counted, one_line, some_of
from nub_lsp.core.errors import ToolError, UsageError
from nub_lsp.core.events import Event, Notice, Replied, ToolStarted, TurnEnded
from nub_lsp.session import history
from nub_lsp.session.nodes import Node, usage_of
from nub_lsp.session.session import Session
from nub_lsp.tools.base import Assignment, Outcome
from nub_lsp.workspace.changes.entries import JournalPosition

MAX_STEPS = 50
MAX_NAMED_FILES = 50
NOTE = (
    "Another agent gave you this job, and gets only your last message. Make that a complete, "
    "brief report. You cannot ask questions."
)
_HOOK_EVENTS = ("PreToolUse", "PostToolUse")
_OTHER_AGENTS_NAMES = {"general-purpose": "general", "plan": "explore"}


class Subagent(Agent):
    """Its prompts, warnings, costs and changes all go to its parent."""

    def __init__(
        self,
        parent: Agent,
        role: Role,
        definition: AgentDefinition,
        on_progress: Callable[[str], None],
    ) -> None:
        self._parent = parent
        self._definition = definition
        self._on_progress = on_progress
        children = parent.folder.sessions_folder / parent.id  # which keeps them out of the list
        super().__init__(parent.folder, Session.new_path(children))
        self.role = role
        self.hook_state = parent.hook_state.for_subagent()
        self.parent_id = parent.id
        self.user = SessionUser(self.runtime.prompts, parent.id, self.inbox, self.as_asker)
        self.ending: TurnEnded | None = None
        self.still_broken = ""  # its warning of the errors that it has left

    @property
    def flags(self) -> Flags:
        flags = self._parent.flags
        return flags._replace(model=self._definition.model or flags.model)

    async def trusted_settings(self) -> Settings:
        """Return its parent's settings with a step budget. Checks are left to the parent."""
        settings = await super().trusted_settings()
        budget = min(settings.max_steps, self._definition.max_steps or MAX_STEPS)
        hooks = tuple(hook for hook in settings.hooks if hook.event in _HOOK_EVENTS)
        return settings._replace(max_steps=budget, checks=(), hooks=hooks)

    def begin_cost_limit(self, settings: Settings) -> CostLimit:
        """Return its parent's limit, so that they all spend from one budget."""
        return self._parent.begin_cost_limit(settings)

    def as_asker(self) -> Asker:
        """Name its parent too, as two tasks may give their subagents the same description."""
        labels = (self._parent.as_asker().label, self.role.label)
        return Asker(self.id, " / ".join(filter(None, labels)))

    def warn(self, text: str) -> None:
        self._parent.warn(text)

    def emit(self, event: Event) -> None:
        match event:
            case ToolStarted():
                self._on_progress(f"{self.role.label}: {event.summary}\n")
            case Notice(level="warning"):
                self._parent.warn(f"{self.role.label}: {event.text}")
                if event.code == BROKEN_CODE:
                    self.still_broken = event.text
            case TurnEnded() if self.ending is None:
                self.ending = event
        super().emit(event)

    def on_stored(self, node: Node) -> None:
        super().on_stored(node)
        if usage := usage_of(node):
            self._parent.session.bill(usage)
            self._parent.emit(Replied(usage=usage))

    def position(self) -> JournalPosition:
        return self._parent.position().of_subagent(self.id)


async def run_subagent(
    parent: Agent,
    definitions: Mapping[str, AgentDefinition],
    assignment: Assignment,
    read_only: bool,
    on_progress: Callable[[str], None],
) -> Outcome:
    definition = _definition_of(assignment.kind, definitions)
    try:
        submission = Submission(assignment.prompt, is_task=True)
    except UsageError as error:
        raise ToolError(str(error)) from None
    role = Role(
        "subagent",
        label=one_line(assignment.description, 60),
        definition=definition.name,
        system=definition.system,
        note="\n\n".join(filter(None, (parent.role.note, NOTE))),
        tools=definition.tools,
        without=(*definition.without, "task", "question"),
        read_only=read_only or definition.read_only,
    )
    child = Subagent(parent, role, definition, on_progress)
    register(child)
    try:
        scheduling.submit(child, submission, "followUp")
        await child.until_idle()
    finally:
        scheduling.cancel(child)
        await child.until_idle()
        await child.close()  # its jobs end with it
    return _report_of(child)


def _definition_of(kind: str, definitions: Mapping[str, AgentDefinition]) -> AgentDefinition:
    name = kind.strip().lower()
    if name not in definitions:
        name = _OTHER_AGENTS_NAMES.get(name, name)
    if name not in definitions:
        raise ToolError(f'there is no agent "{kind}"; use one of: {", ".join(definitions)}')
    return definitions[name]


def _report_of(child: Subagent) -> Outcome:
    """Return its last words, with what nub itself knows of its changes and of its end."""
    branch = child.session.branch
    ending = child.ending
    lines = [history.last_reply(branch) or "[it gave no report]"]
    changed = tuple(sorted(child.seen.written))
    names = list(map(child.folder.project.name_of, changed))
    if names:
        listed = some_of(names, MAX_NAMED_FILES)
        lines.append(f"[it changed {counted(len(names), 'file')}: {listed}]")
    if child.still_broken:
        lines.append(f"[{child.still_broken}]")
    has_failed = ending is None or ending.reason != "done"
    if ending and ending.error:
        lines.append(f"[it did not finish: {ending.error}]")
    elif has_failed:
        lines.append("[it did not finish: the user stopped it]")
    return Outcome(
        "\n".join(lines),
        is_error=has_failed,
        changed=changed,
        child_session=child.id if child.session.is_stored else None,
    )
