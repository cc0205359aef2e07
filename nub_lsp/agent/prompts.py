"""The line of prompts that wait for the user, who sees one at a time."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from nub_lsp.agent.inbox import Inbox, Submission
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import Event, PromptChanged
from nub_lsp.core.ports import User
from nub_lsp.core.prompt import Prompt


class Asker(NamedTuple):
    id: str  # of its session
    label: str  # put before a prompt's title; empty where only one could be asking


class _OpenPrompt(NamedTuple):
    prompt: Prompt
    answer: asyncio.Future[str | None]
    inbox: Inbox  # of the session that asks
    signed: Callable[[], Prompt]


class PromptBroker:
    """Shows each prompt in turn. It can be answered in several ways, and the first answer wins."""

    def __init__(self, user: User, emit: Callable[[str | None, Event], None]) -> None:
        self.user = user
        self._emit = emit
        self._one_at_a_time = asyncio.Lock()
        self._open: _OpenPrompt | None = None

    @property
    def pending(self) -> Prompt | None:
        if self._open and not self._open.answer.done():
            return self._open.prompt
        return None

    def sign_anew(self) -> None:
        """Name the open prompt's asker, now that the user has gone to another session.

        It shows with the next state. No event is sent, as a client would take it for a new prompt.
        """
        if self._open:
            self._open = self._open._replace(prompt=self._open.signed())

    async def ask(self, signed: Callable[[], Prompt], inbox: Inbox) -> str | None:
        """Return the answer, or None if the prompt is dismissed or nobody can answer.

        `signed` is called only in the prompt's turn, as its title depends on who else is at work.
        """
        if not self.user.can_answer:
            return None
        async with self._one_at_a_time:
            prompt = signed()
            answer = asyncio.get_running_loop().create_future()
            self._open = _OpenPrompt(prompt, answer, inbox, signed)
            self._emit(prompt.session_id, PromptChanged(prompt=prompt))
            showing = asyncio.create_task(self._show(self._open))
            try:
                return await self._open.answer
            finally:
                showing.cancel()
                self._open = None
                self._emit(prompt.session_id, PromptChanged(prompt=None))

    def answer(self, prompt_id: str, text: str, submission: Submission | None = None) -> bool:
        """Answer a prompt. Return False if it is no longer pending."""
        prompt = self.pending
        if not self._open or not prompt or prompt.id != prompt_id:
            return False
        if not _fits(prompt, text):
            kinds = "some text, or one of" if prompt.kind == "question" else "one of"
            raise UsageError(f"answer with {kinds}: {', '.join(prompt.choices)}")
        if prompt.kind == "question" and (submission or text not in prompt.choices):
            # The user's own words must not get lost.
            self._open.inbox.hold_answer(submission or Submission(text))
        self._open.answer.set_result(text)
        return True

    async def _show(self, opened: _OpenPrompt) -> None:
        try:
            text = await self.user.ask(opened.prompt)
            if text and _fits(opened.prompt, text):
                self.answer(opened.prompt.id, text)
        except Exception as error:
            if not opened.answer.done():
                opened.answer.set_exception(error)
        if not opened.answer.done():
            opened.answer.set_result(None)


class SessionUser:
    """The User port as one session sees it: its prompts carry its id, and wait in the line."""

    def __init__(
        self, broker: PromptBroker, session_id: str, inbox: Inbox, asker: Callable[[], Asker]
    ) -> None:
        self._broker = broker
        self._session_id = session_id
        self._inbox = inbox
        self._asker = asker

    @property
    def can_answer(self) -> bool:
        return self._broker.user.can_answer

    async def ask(self, prompt: Prompt) -> str | None:
        return await self._broker.ask(lambda: self._signed(prompt), self._inbox)

    def _signed(self, prompt: Prompt) -> Prompt:
        asker = self._asker()
        signature = {"session_id": self._session_id}
        if asker.id != self._session_id:
            signature["asker_id"] = asker.id
        if asker.label:
            signature["title"] = f"[{asker.label}] {prompt.title}"
        return prompt.model_copy(update=signature)


def _fits(prompt: Prompt, text: str) -> bool:
    choice, _ = prompt.split(text)
    return choice in prompt.choices or (prompt.kind == "question" and bool(text.strip()))
