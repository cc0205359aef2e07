"""Decides when the chat document opens, and offers what can be done in it."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import BinaryIO

from lsprotocol import types

from nub_lsp.agent.api import CurrentSession, Submission
from nub_lsp.core import events
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.prompt import DENY, Prompt, with_addition
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.chat import files
from nub_lsp.lsp.chat.buffer import ChatBuffer
from nub_lsp.lsp.chat.completion import completions
from nub_lsp.lsp.chat.pickers import TITLES, Pickers
from nub_lsp.lsp.chat.render import MarkdownRenderer
from nub_lsp.lsp.chat.text import ChatText
from nub_lsp.lsp.features.actions import ChatActions
from nub_lsp.lsp.features.messages import Messages
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.lsp.rpc.params import AtPosition

OPEN_SECONDS = 2
MAX_ITEMS = 5000  # more than the document has room for


class ChatDocument:
    """Opens the chat, and handles its commands. `ChatBuffer` keeps its text up to date."""

    def __init__(
        self, rpc: Rpc, documents: Documents, messages: Messages, session: CurrentSession
    ) -> None:
        self._rpc = rpc
        self._documents = documents
        self._messages = messages
        self._session = session
        self._renderer = MarkdownRenderer()
        self._pickers = Pickers(session)
        self._buffer: ChatBuffer | None = None
        self._lock: BinaryIO | None = None
        self._opening: asyncio.Task[None] | None = None  # None again once the user has closed it
        self._opens_for_a_turn = False

    @property
    def commands(self) -> dict[str, Callable[[object], None]]:
        return {"nub.chat": lambda _: self._open(), "nub.send": self._send, "nub.pick": self._pick}

    @property
    def is_live(self) -> bool:
        """Whether the editor has the document open and takes our edits to it."""
        return bool(self._buffer and self._buffer.is_live)

    async def settled(self) -> bool:
        """Wait while the editor opens the document, and tell whether it is live then."""
        if self._opening and not self._opening.done():
            await asyncio.wait([self._opening])
        return self.is_live

    @contextlib.contextmanager
    def opening_for_a_turn(self) -> Iterator[None]:
        """Run a command in this block, so that a turn that it starts opens the document."""
        self._opens_for_a_turn = True
        try:
            yield
        finally:
            self._opens_for_a_turn = False

    def emit(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted):
            self._pickers.withdraw()
            if self._opens_for_a_turn:
                self._open_once()
        if self._buffer and isinstance(event, events.TurnEnded) and event.taken_back:
            self._buffer.prepend_to_draft(event.taken_back)
        if self._buffer:
            self._buffer.refresh()

    def did_change(self) -> None:
        """Take note that some chat document was opened, changed or closed."""
        if self._buffer:
            self._buffer.did_change()
            if not self._buffer.document and self._opening and self._opening.done():
                self._opening = None

    def actions(self, uri: str) -> ChatActions:
        """Return the chat's code actions: all in its document, and elsewhere a way there."""
        document = self._documents.chats.get(uri)
        state = self._session.state()
        retry = [_command("Retry", "ask", "/retry")] if state.can_retry else []
        if not document or (self._buffer and document.path != self._buffer.path):
            return ChatActions([], [*retry, _command("Open chat", "chat")])
        urgent = []
        general = []
        if (shown := ChatText.of(document.content)) and shown.typed.strip():
            urgent.append(_command("Send", "send"))
            prompt = self._session.api.pending_prompt
            if prompt and prompt.kind == "permission":
                urgent.append(_command("Refuse, with this text as the reason", "send", "reason"))
            if self._session.is_busy:
                general.append(_command("Send after this turn", "send", "followUp"))
        urgent += retry
        if state.queues.steer or state.queues.follow_up:
            general.append(_command("Remove the queued messages", "ask", "/queue remove all"))
        if state.status == "idle":
            general += [_command(title, "pick", what) for what, title in TITLES.items()]
        else:
            general.append(_command(TITLES["session"], "pick", "session"))
        general.append(_command("New session", "ask", "/new"))
        return ChatActions(urgent, general)

    async def complete(self, params: AtPosition) -> types.CompletionList | None:
        if not (document := self._documents.chats.get(params.text_document.uri)):
            return None
        if self._buffer:
            self._buffer.note_completion()
        return await completions(self._session, document.text, params.position)

    def close(self) -> None:
        self._pickers.withdraw()
        if self._buffer and self._lock:
            self._buffer.close()
            self._lock.close()

    def _send(self, delivery: object) -> None:
        if delivery not in (None, "steer", "followUp", "reason"):
            raise UsageError('nub.send takes nothing, "followUp" or "reason"')
        buffer = self._claimed() if self._documents.chats else None
        if not buffer or not buffer.document:
            raise UsageError("this editor has no chat open; open it with nub.chat, and type there")
        if not (text := buffer.draft.strip("\n").rstrip()):
            raise UsageError("there is nothing to send; type below the line at the end of the chat")
        prompt = self._session.api.pending_prompt
        if delivery == "reason":
            if not prompt or prompt.kind != "permission":
                raise UsageError(
                    "nub is no longer asking for a permission; your text is still there"
                )
            self._session.api.answer(prompt.id, with_addition(DENY, text))
        elif prompt and (choice := _choice_named(prompt, text.strip())):
            self._session.api.answer(prompt.id, choice)
        else:
            submission = Submission(text, focus=self._documents.focus, is_typed=True)
            self._session.submit(submission, "followUp" if delivery == "followUp" else "steer")
        buffer.take_draft()

    def _pick(self, what: object) -> None:
        self._pickers.pick(what)
        self._open_once()

    def _open_once(self) -> None:
        """Open the document unless it is open or opening. A failure is only a warning."""
        try:
            if not self._claimed().document and not self._opening:
                self._open()
        except NubError as error:
            self._messages.message(str(error), types.MessageType.Warning)

    def _open(self) -> None:
        buffer = self._claimed()
        with _explaining_write_errors():
            text = str(buffer.document.text) if buffer.document else buffer.write()
        self._opening = asyncio.create_task(self._show(buffer, text.removesuffix("\n").count("\n")))

    async def _show(self, buffer: ChatBuffer, last_line: int) -> None:
        await self._messages.document(buffer.path, last_line)
        await self._documents.until(lambda: buffer.document, OPEN_SECONDS)

    def _claimed(self) -> ChatBuffer:
        """Return this server's chat buffer, and claim a file for it the first time."""
        if not self._buffer:
            records = self._session.api.project.records
            with _explaining_write_errors():
                left_open = [each.path for each in self._documents.chats.values()]
                path, self._lock = files.claim(records, left_open)
            self._buffer = ChatBuffer(self._rpc, self._documents, path, self._view)
        return self._buffer

    def _view(self) -> str:
        items, has_earlier = self._session.api.transcript(self._session.id, limit=MAX_ITEMS)
        return self._renderer.markdown(items, has_earlier, self._session.state())


def _choice_named(prompt: Prompt, text: str) -> str | None:
    """Return the choice that this text spells, in any letter case."""
    if text in prompt.choices:
        return text
    return next((each for each in prompt.choices if each.casefold() == text.casefold()), None)


def _command(title: str, name: str, *arguments: str) -> types.Command:
    return types.Command(f"nub: {title}", f"nub.{name}", arguments=list(arguments))


@contextlib.contextmanager
def _explaining_write_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NubError(
            f"cannot write the chat document {error.filename}: {error.strerror}"
        ) from error
