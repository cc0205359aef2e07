"""Keeps the editor's buffer showing what it should, and leaves the user's part to the user.

There is no queue of appends. Each round compares the buffer with what is wanted, so an undo, a
reload or a mangling heals by the same steps that stream an answer.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.lsp.buffers import apply
from nub_lsp.lsp.buffers.document import Document
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.chat.files import saved_text
from nub_lsp.lsp.chat.scrolling import Scrolling
from nub_lsp.lsp.chat.text import DIVIDER, ChatText, updated, without_divider
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.text.encoding import to_lf
from nub_lsp.workspace.text.lines import split_lines

BATCH_SECONDS = 0.08
RETRY_SECONDS = 2


class _Append(NamedTuple):
    """Insertions that have been sent, and that the editor has yet to report."""

    before: ChatText
    expected: str  # nub's part, if they land where they should
    texts: list[str]


class ChatBuffer:
    def __init__(self, rpc: Rpc, documents: Documents, path: Path, view: Callable[[], str]) -> None:
        self.path = path
        self._rpc = rpc
        self._documents = documents
        self._view = view
        self._ours = {hash(""), hash(DIVIDER)}  # the hash of each line that nub wrote here
        self._is_refused = False
        self._typed = ""  # the draft, when the divider was last seen
        self._spent: list[str] = []  # still in the user's part, but sent or never theirs
        self._to_prepend = ""  # the next edit puts this before the draft
        self._appending: _Append | None = None
        # While a word is being completed, the number of spaces in the draft. One more ends that.
        self._completing: int | None = None
        self._scrolling = Scrolling()
        self._has_news = asyncio.Event()
        self._task = asyncio.create_task(self._follow())
        if shown := self._shown:  # an earlier server wrote it
            self._own(shown.above)
        self.did_change()

    @property
    def document(self) -> Document | None:
        return next(
            (each for each in self._documents.chats.values() if each.path == self.path), None
        )

    @property
    def is_live(self) -> bool:
        return bool(self.document) and not self._is_refused and not self._task.done()

    @property
    def draft(self) -> str:
        """What the user has typed below the divider and not yet sent."""
        return self._without_spent(shown).typed if (shown := self._shown) else ""

    def take_draft(self) -> None:
        """Have the draft removed from the buffer, as it has been sent."""
        self._spent.append(self.draft)
        self.refresh()

    def prepend_to_draft(self, text: str) -> None:
        if self.document:
            self._to_prepend = without_divider(text)

    def note_completion(self) -> None:
        """Take note that a completion is under way, during which edits must carry a version.

        Helix previews a completion, and takes that back, without telling us. An edit in between
        would leave us with a false copy of the text, but one with a version is refused.
        """
        self._completing = _spaces(self.draft)

    def refresh(self) -> None:
        self._has_news.set()

    def write(self) -> str:
        """Write the closed file anew, with any draft that was saved in it. Return its text."""
        saved = ChatText.of(saved_text(self.path))
        draft = saved.typed if saved else ""
        self._scrolling.opened()
        text = self._scrolling.padding + str(ChatText(self._wanted(), f"\n{draft}\n"))
        self.path.unlink(missing_ok=True)
        write_file(self.path, text.encode(errors="replace"), 0o600)
        return text

    def did_change(self) -> None:
        """Take note of what the user's part now holds, and have the rest put right."""
        if shown := self._shown:
            self._note_strays(shown)
            self._spent = [text for text in self._spent if text in to_lf(shown.below)]
            self._typed = self.draft
            if not self._typed or _spaces(self._typed) != self._completing:
                self._completing = None
        self.refresh()

    def close(self) -> None:
        self._task.cancel()

    @property
    def _shown(self) -> ChatText | None:
        return ChatText.of(str(document.text)) if (document := self.document) else None

    async def _follow(self) -> None:
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            if document := self.document:
                try:
                    await self._catch_up(document)
                    await self._scroll(document)
                    self._is_refused = False
                except ToolError:
                    self._is_refused = True
                    await self._until_changed(document, document.revision)
            await asyncio.sleep(BATCH_SECONDS)

    async def _catch_up(self, document: Document) -> None:
        """Edit the buffer so that it shows what is wanted."""
        await apply.settle(document)
        text = str(document.text)
        spent = list(self._spent)
        wanted = self._wanted()
        shown = ChatText.of(text) or ChatText.mended(text, self._typed)
        below = self._without_spent(shown).below
        if prepended := self._to_prepend:
            below = f"\n{prepended}{below}" if below.strip() else f"\n{prepended}\n"
        result = ChatText(updated(shown.above, wanted, self._is_ours), below)
        if not (planned := apply.plan(document.text, str(result))):
            return
        self._scrolling.changed(planned[0][0].start.line)
        # Any edit but a plain append carries a version, as it could hit text that has moved.
        has_lost_divider = str(shown) != text
        only_inserts = _insertions(planned) == planned
        is_append = only_inserts and not (spent or prepended or has_lost_divider)
        if not is_append or self._completing is not None:
            edited = document.text.rewritten(str(result))
            if await apply.edit_buffer(self._rpc, self._documents, document, edited):
                self._spent = [each for each in self._spent if each not in spent]
                self._to_prepend = self._to_prepend.removeprefix(prepended)
            elif self._completing is None:
                await self._only_append(document, wanted)
        else:
            await self._append(document, shown, planned)

    async def _only_append(self, document: Document, wanted: str) -> None:
        """Let the answer go on above the status line as it is, while typing keeps deletions out."""
        if not (shown := self._shown):
            return
        wanted = "".join(split_lines(wanted)[:-1] + split_lines(shown.above)[-1:])
        result = ChatText(updated(shown.above, wanted, self._is_ours), shown.below)
        if insertions := _insertions(apply.plan(document.text, str(result))):
            await self._append(document, shown, insertions)

    async def _append(self, document: Document, before: ChatText, insertions: apply.Edits) -> None:
        """Insert text without a version, so that typing below does not hold the answer up."""
        result = Text.of(before.above, document.text.encoding)
        for span, new in reversed(insertions):
            result = result.replaced(span, new)
        # The lines that were there before include any that the user typed above the divider.
        self._own("\n".join(set(str(result).split("\n")) - set(before.above.split("\n"))))

        def above() -> str | None:
            return shown.above if (shown := self._shown) and document.is_open else None

        self._appending = _Append(before, str(result), [new for _, new in insertions])
        try:
            if refusal := await apply.request(self._rpc, document.uri, None, insertions):
                raise ToolError(refusal)
            # Any report after the reply has the edit in it. Eglot sends none until typing pauses.
            revision = document.revision
            await self._documents.until(
                lambda: above() in (str(result), None) or document.revision != revision,
                None if above() == before.above else apply.STRAGGLER_SECONDS,
            )
        finally:
            self._appending = None

    async def _scroll(self, document: Document) -> None:
        if not (shown := self._shown):
            return
        divider = shown.above.count("\n")
        revision = document.revision
        if planned := self._scrolling.plan(document.text, divider):
            if await apply.request(self._rpc, document.uri, document.version, planned):
                return
            await self._until_changed(document, revision)
        self._scrolling.done(document.text, divider)

    async def _until_changed(self, document: Document, revision: int) -> None:
        await self._documents.until(lambda: document.revision != revision, RETRY_SECONDS)

    def _note_strays(self, shown: ChatText) -> None:
        """Mark text of ours that has landed in the user's part, so that it is removed again.

        An append lands too low if the user has just removed lines above it.
        """
        if not self._appending:
            return
        before, expected, texts = self._appending
        if shown.above in (before.above, expected):
            return
        below = self._without_spent(shown).below
        for text in filter(str.strip, texts):
            for form in (text, text.strip()):  # past the end, an editor may add or drop line breaks
                if below.count(form) > before.below.count(form):
                    self._spent.append(form)
                    break

    def _without_spent(self, shown: ChatText) -> ChatText:
        below = to_lf(shown.below) if self._spent else shown.below
        for text in self._spent:
            below = below.replace(text, "", 1)
        return ChatText(shown.above, below)

    def _wanted(self) -> str:
        text = "\n" + without_divider(self._view())
        self._own(text)
        return text

    def _own(self, text: str) -> None:
        """Remember these lines as ours, which allows us to delete them later."""
        self._ours.update(hash(line.rstrip()) for line in text.split("\n"))

    def _is_ours(self, line: str) -> bool:
        return hash(line.rstrip()) in self._ours


def _spaces(text: str) -> int:
    return text.count(" ") + text.count("\n")


def _insertions(planned: apply.Edits) -> apply.Edits:
    return [(span, new) for span, new in planned if span.start == span.end]
