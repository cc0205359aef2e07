"""The one pending prompt. It can be answered in several ways, and the first answer wins."""

import asyncio

from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import Emit, PromptChanged
from nub_lsp.core.ports import User
from nub_lsp.core.prompt import Prompt


class PromptBroker:
    """A User that stands in front of the front end's."""

    def __init__(self, user: User, emit: Emit) -> None:
        self._user = user
        self._emit = emit
        self._one_at_a_time = asyncio.Lock()
        self._open: tuple[Prompt, asyncio.Future[str | None]] | None = None

    @property
    def can_answer(self) -> bool:
        return self._user.can_answer

    @property
    def pending(self) -> Prompt | None:
        return self._open[0] if self._open and not self._open[1].done() else None

    async def ask(self, prompt: Prompt) -> str | None:
        if not self.can_answer:
            return None
        async with self._one_at_a_time:
            answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
            self._open = prompt, answer
            self._emit(PromptChanged(prompt=prompt))
            showing = asyncio.create_task(self._show(prompt, answer))
            try:
                return await answer
            finally:
                showing.cancel()
                self._open = None
                self._emit(PromptChanged(prompt=None))

    def answer(self, prompt_id: str, text: str) -> bool:
        """False when that prompt is no longer pending."""
        if not self._open or not (prompt := self.pending) or prompt.id != prompt_id:
            return False
        if not _fits(prompt, text):
            free = "some text, or " * (prompt.kind == "question")
            raise UsageError(f"answer with {free}one of: {', '.join(prompt.choices)}")
        self._open[1].set_result(text)
        return True

    async def _show(self, prompt: Prompt, answer: asyncio.Future[str | None]) -> None:
        try:
            text = await self._user.ask(prompt)
        except Exception as error:
            if not answer.done():
                answer.set_exception(error)
        else:
            if not answer.done():
                answer.set_result(text if text and _fits(prompt, text) else None)


def _fits(prompt: Prompt, text: str) -> bool:
    return text in prompt.choices or (prompt.kind == "question" and bool(text.strip()))
