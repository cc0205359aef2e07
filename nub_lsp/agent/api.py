"""All that a front end may use of the agent. An import contract holds front ends to this module.

No method waits for a turn: a turn runs on as a task, and reports through `subscribe`.
"""

import asyncio
from dataclasses import replace

from nub_lsp.agent import plans, scheduling
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.comments import task_for_comment
from nub_lsp.agent.choices import Choice, Choices
from nub_lsp.agent.current_session import CurrentSession
from nub_lsp.agent.folder import Folder
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.inbox import Excerpt, Submission, text_to_go_with
from nub_lsp.agent.numbering import Numbering
from nub_lsp.agent.opening import new_agent, open_agent
from nub_lsp.agent.parallel.overview import running_beside
from nub_lsp.agent.review_api import ReviewApi
from nub_lsp.agent.runtime import Listener, Runtime
from nub_lsp.agent.settings_api import SettingsApi
from nub_lsp.agent.state import (
    TODO_MARKS,
    Completion,
    HistoryEntry,
    State,
    describe_tokens,
    describe_usage,
    page_before,
    state_of,
)
from nub_lsp.config.places import Project
from nub_lsp.core.events import Delivery, Notice, ParallelWork
from nub_lsp.core.items import Item
from nub_lsp.core.prompt import Prompt
from nub_lsp.platform.memory import collect_soon
from nub_lsp.session import catalog, tree
from nub_lsp.session.catalog import Summary
from nub_lsp.session.nodes import MessageNode
from nub_lsp.session.tree import Row
from nub_lsp.workspace.text.comments import Comment, comment_on, comments_in

__all__ = [
    "TODO_MARKS",
    "AgentApi",
    "Choice",
    "Choices",
    "Comment",
    "Completion",
    "CurrentSession",
    "Excerpt",
    "FrontEnd",
    "HistoryEntry",
    "Numbering",
    "Row",
    "State",
    "Submission",
    "Summary",
    "comment_on",
    "comments_in",
    "describe_tokens",
    "describe_usage",
    "stored_sessions",
    "task_for_comment",
    "text_to_go_with",
]


def stored_sessions(project: Project) -> list[Summary]:
    """List a project's sessions, the latest first, without starting an agent there."""
    return catalog.summaries(project.records / "sessions")


class AgentApi:
    """The agent of one process, with all its sessions. Most methods name one by its id."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._runtime = Runtime(front_end)
        self._folder = Folder(
            self._runtime, front_end.project, front_end.workspace, front_end.language_services
        )
        self.settings = SettingsApi(self._runtime, self._agent)
        self.review = ReviewApi(self._folder, self._agent)

    def subscribe(self, listener: Listener) -> None:
        self._runtime.listeners.append(listener)

    async def aclose(self) -> None:
        """Cancel every turn, and end all that nub has started."""
        self.cancel_all()
        await asyncio.gather(*(run.stop() for run in self._folder.tasks.runs.values()))
        await self.until_idle()
        agents = list(self._runtime.agents.values())
        folders = {self._folder, *(agent.folder for agent in agents)}
        await asyncio.gather(
            *(agent.close() for agent in agents), *(folder.stop_servers() for folder in folders)
        )
        await self._runtime.aclose()

    # Sessions

    def sessions(self) -> list[Summary]:
        return catalog.summaries(self._folder.sessions_folder)

    def new_session(self) -> str:
        return new_agent(self._folder).id

    def open_session(self, name: str | None) -> str:
        """Open a session by its id or a part of it, or else the latest. Return its id."""
        if name in self._runtime.agents:
            return name
        return open_agent(self._folder, catalog.locate(self._folder.sessions_folder, name)).id

    def close_session(self, session_id: str, *, keep_empty: bool = False) -> None:
        """Free a session's memory, unless it is still at work or holds something unstored."""
        agent = self._runtime.agents.get(session_id)
        if agent and agent.is_disposable and (agent.session.is_stored or not keep_empty):
            del self._runtime.agents[session_id]
            if agent.session.is_stored:
                collect_soon()

    def show_session(self, session_id: str, previous: str, node: str | None = None) -> None:
        """Send the `session` event that leads here from another session, and perhaps to a node."""
        agent = self._agent(session_id)
        if session_id != previous:
            agent.announce(previous)
        if node:
            agent.move_to(node, lasting=False)

    # Turns

    def submit(self, session_id: str, submission: Submission, delivery: Delivery = "steer") -> None:
        scheduling.submit(self._agent(session_id), submission, delivery)

    def leave_running(self, session_id: str, submission: Submission) -> bool:
        """Carry out `/new` or `/sessions ID` while a turn runs on. Return False for all else."""
        return scheduling.leave_running(self._agent(session_id), submission)

    def validate(self, session_id: str, submission: Submission) -> None:
        """Raise the error with which `submit` would refuse this, and change nothing."""
        scheduling.refuse_duplicate(self._agent(session_id), submission)

    def is_under_way(self, session_id: str, task: Submission) -> bool:
        """Tell whether this very task is running or queued already, as after a double click."""
        return self._agent(session_id).inbox.has_task_like(task)

    def holds(self, session_id: str, submission_id: str) -> bool:
        """Tell whether a submission has yet to be settled or handed back."""
        return self._agent(session_id).inbox.holds(submission_id)

    def is_command(self, session_id: str, text: str) -> bool:
        """Tell whether a text is a known slash command, and so no answer to a question."""
        return scheduling.is_known_command(self._agent(session_id), Submission(text))

    def cancel(self, session_id: str) -> list[Submission]:
        """Stop a session's turn, and return the queued submissions, which will not be sent."""
        agent = self._runtime.agents.get(session_id)
        return scheduling.cancel(agent) if agent else []

    def cancel_all(self) -> None:
        """Stop every turn, as the front end is going. Its queue is kept for the next one."""
        for agent in list(self._runtime.agents.values()):
            agent.is_closing = True
            scheduling.cancel(agent)

    def dequeue(self, session_id: str, entry_id: str | None = None) -> list[Submission]:
        return self._agent(session_id).inbox.withdraw(entry_id)

    def is_busy(self, session_id: str) -> bool:
        agent = self._runtime.agents.get(session_id)
        return bool(agent and agent.turn)

    async def until_idle(self) -> None:
        """Wait until no session has a running turn."""
        while turns := [agent.turn for agent in self._runtime.agents.values() if agent.turn]:
            await asyncio.wait(turns)

    def parallel_work(self, session_id: str) -> list[ParallelWork]:
        unapplied = [each for each in self._folder.tasks.overview() if each.status != "applied"]
        return [*running_beside(self._runtime, session_id), *unapplied]

    def is_users_session(self, session_id: str) -> bool:
        """Tell a session that the user began from that of a subagent or a task."""
        return self._agent(session_id).role.kind == "session"

    def notify(self, session_id: str, notice: Notice) -> None:
        self._agent(session_id).emit(notice)

    def start_task(self, session_id: str, submission: Submission) -> None:
        """Have a submission carried out in the background, as `/background` does."""
        command = replace(submission, text=f"/background {submission.text}", is_task=False)
        self.submit(session_id, command)

    # Prompts

    @property
    def pending_prompt(self) -> Prompt | None:
        return self._runtime.prompts.pending

    def answer(self, prompt_id: str, text: str) -> bool:
        """Answer a prompt. Return False if it is no longer pending."""
        return self._runtime.prompts.answer(prompt_id, text)

    async def ask(self, session_id: str, prompt: Prompt) -> str | None:
        """Put a front end's own prompt into the line, so that the user sees one at a time."""
        return await self._agent(session_id).user.ask(prompt)

    # What a front end shows

    @property
    def project(self) -> Project:
        return self._folder.project

    def state(self, session_id: str) -> State:
        return state_of(self._agent(session_id))

    def has_plan_to_approve(self, session_id: str) -> bool:
        """Tell this without the whole state, which lists every change and so can be large."""
        agent = self._agent(session_id)
        return not agent.turn and bool(plans.awaiting_approval(agent.folder.project, agent.session))

    def transcript(
        self, session_id: str, before: str | None = None, limit: int = 100
    ) -> tuple[list[Item], bool]:
        """Return the last items before that one, and whether there are earlier ones."""
        items = self._agent(session_id).transcript.all_items()
        return page_before(items, [item.id for item in items], before, limit)

    def history(
        self, session_id: str, before: str | None = None, limit: int = 100
    ) -> tuple[list[HistoryEntry], bool]:
        """Return the last messages before that node, and whether there are earlier ones."""
        branch = self._agent(session_id).session.branch
        nodes = [node for node in branch if isinstance(node, MessageNode)]
        page, more = page_before(nodes, [node.id for node in nodes], before, limit)
        return [HistoryEntry(node=node.id, message=node.message) for node in page], more

    def tree(self, session_id: str) -> list[Row]:
        return tree.rows(self._agent(session_id).session)

    def own_messages(self, session_id: str) -> list[Row]:
        """Return the messages that `/rewind NODE --before` can take back, the latest first."""
        return tree.own_messages(self._agent(session_id).session)

    def export(self, session_id: str) -> str:
        from nub_lsp.session import export

        return export.markdown(self._agent(session_id).session)

    def catch_up(self, session_id: str) -> None:
        """Take in what another process has added to an idle session."""
        if not self.is_busy(session_id):
            self._agent(session_id).catch_up()

    async def complete(self, session_id: str, typed: str) -> list[Completion]:
        from nub_lsp.agent.commands.completion import complete

        return await complete(self._agent(session_id), typed)

    async def commands(self, session_id: str) -> list[tuple[str, str]]:
        """Return the usage and the help of each slash command."""
        from nub_lsp.agent.commands.registry import listing

        return await listing(self._agent(session_id))

    def _agent(self, session_id: str) -> Agent:
        return self._runtime.agents[self.open_session(session_id)]
