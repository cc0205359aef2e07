"""What front ends talk to. Every method returns at once, and a turn runs on as a task."""

import asyncio
import logging

from nub_lsp.agent.conversation import Conversation
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.state import Queues, SessionInfo, State
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import prepare
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.events import Delivery, Notice, TurnEnded, TurnStarted, warning
from nub_lsp.session import history

MAX_PROMPT_CHARACTERS = 4_000_000


class Agent:
    def __init__(self, host: FrontEnd) -> None:
        self.conversation = Conversation(host)
        self._host = host
        self._turn: asyncio.Task[None] | None = None
        self._returned: tuple[str, ...] = ()
        self._asides: set[asyncio.Task[None]] = set()

    @property
    def is_busy(self) -> bool:
        return self._turn is not None

    def submit(self, submission: Submission, delivery: Delivery = "steer") -> None:
        if not submission.text.strip():
            raise UsageError("the prompt is empty; say what nub should do")
        if len(submission.text) > MAX_PROMPT_CHARACTERS:
            raise UsageError(
                f"the prompt is over {MAX_PROMPT_CHARACTERS:,} characters, more than a model "
                "takes; put the text in a file, and name the file"
            )
        pending = self._host.prompts.pending
        if pending and pending.kind == "question" and delivery == "steer":
            self._host.prompts.answer(pending.id, submission.text)
        elif not self._turn:
            self._start(submission)
        elif submission.command and _is_urgent(submission.command[0]):
            self._asides.add(task := asyncio.create_task(self._aside(*submission.command)))
            task.add_done_callback(self._asides.discard)
        else:
            self.conversation.queue.add(submission, delivery)

    def switch(self, session: str | None, node: str | None = None) -> None:
        """To a stored session, the latest without a name, and perhaps to one of its nodes."""
        if session != self.conversation.session.id:
            if self._turn:
                raise UsageError("a turn is running in another session; wait for it or cancel it")
            self.conversation.open_session(session)
        if node:
            self.conversation.move_to(node, lasting=False)

    def cancel(self) -> tuple[str, ...]:
        """Returns the queued texts, which will not be sent."""
        if not self._turn:
            return ()
        returned = self.conversation.queue.withdraw()
        self._returned += returned
        if not self._turn.cancelling():  # a second cancel would cut the clean-up short
            self._turn.cancel()
        return returned

    async def until_idle(self) -> None:
        while self._turn:
            await asyncio.wait([self._turn])

    async def aclose(self) -> None:
        self.cancel()
        await self.until_idle()
        await self.conversation.aclose()

    def state(self) -> State:
        conversation, session = self.conversation, self.conversation.session
        prompt, queue = self._host.prompts.pending, conversation.queue
        doing = "running" if self._turn else "idle"
        if prompt:
            doing = "permission required" if prompt.kind == "permission" else "question pending"
        return State(
            status="waiting" if prompt else "running" if self._turn else "idle",
            summary=f"{doing}, queued: {len(queue.entries)}" if queue.entries else doing,
            session=SessionInfo(id=session.id, title=session.title, head=session.head),
            model=conversation.model_name,
            profile=conversation.flags.profile,
            queues=Queues(
                steer=tuple(queue.steering),
                follow_up=tuple(each for each in queue.entries if each.delivery == "followUp"),
            ),
            prompt=prompt,
            todos=history.todos(session.branch),
            usage=session.usage,
            context=conversation.context_use,
            changes=conversation.files.review.shown.files,
        )

    def _start(self, submission: Submission) -> None:
        head = self.conversation.session.head
        self._turn = asyncio.create_task(self._work(submission))
        self._turn.add_done_callback(lambda task: self._end(task, submission, head))
        self._host.emit(TurnStarted(text=submission.text))

    async def _work(self, submission: Submission) -> None:
        if submission.command:
            from nub_lsp.agent import commands

            if (expansion := await commands.run(self.conversation, *submission.command)) is None:
                return
            submission = submission._replace(instructions=expansion)
        self.conversation.catch_up()
        await run_turn(await prepare(self.conversation), submission)

    async def _aside(self, name: str, argument: str) -> None:
        from nub_lsp.agent.commands import COMMANDS

        try:
            output = await COMMANDS[name].run(self.conversation, argument)
            self._host.emit(Notice(text=output))
        except NubError as error:
            self._host.emit(warning(str(error)))

    def _end(self, task: asyncio.Task[None], submission: Submission, head: str | None) -> None:
        session, queue = self.conversation.session, self.conversation.queue
        session.release()
        self.conversation.files.review.flush()
        returned, self._returned, self._turn = self._returned, (), None
        unsent = (submission.text,) if session.head == head and not submission.command else ()
        if task.cancelled():
            self._host.emit(TurnEnded(reason="cancelled", returned=unsent + returned))
        elif error := task.exception():
            self._host.emit(
                TurnEnded(
                    reason="error",
                    error=_explain(error),
                    usage_error=isinstance(error, UsageError),
                    returned=unsent + returned + queue.withdraw(),
                )
            )
        else:
            self._host.emit(TurnEnded(reason="done", returned=returned))
        if queue.entries and not self._turn:
            self._start(*queue.take(queue.entries[0]))


def _is_urgent(name: str) -> bool:
    from nub_lsp.agent.commands import COMMANDS

    return name in COMMANDS and COMMANDS[name].at_once


def _explain(error: BaseException) -> str:
    if isinstance(error, NubError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    logging.getLogger(__name__).error("the turn failed", exc_info=error)
    return f"nub has a bug: {error!r}. The session is intact, and the details are on stderr."
