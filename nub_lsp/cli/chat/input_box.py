"""The input: its text, its history and its completions."""

import contextlib
from collections.abc import AsyncGenerator, Iterable
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.chat.draft import DraftFile
from nub_lsp.workspace.records import open_log


class InputBox:
    def __init__(self) -> None:
        self.buffer = Buffer(complete_while_typing=True, tempfile_suffix=".md")
        self._aside: list[str] = []

    @property
    def text(self) -> str:
        return self.buffer.text

    def attach(self, session: CurrentSession) -> None:
        """Give the input the project's history and last draft, and the session's completions."""
        # Outside the project, so that a clone cannot put words one key away from being sent.
        self.buffer.history = _History(session.api.project.approvals.with_suffix(".history"))
        self.buffer.completer = _Completer(session)
        draft = DraftFile(session.api.project.approvals)
        self.prepend(draft.left_over)
        self.buffer.on_text_changed += lambda _: draft.save(self.text)

    def take(self, *, remember: bool = False) -> str:
        """Empty the input, and return what it held. `remember` adds that to the history."""
        text = self.text
        if remember:
            self.buffer.append_to_history()
        self.buffer.text = ""  # a reset alone tells no listener
        self.buffer.reset()
        return text

    def prepend(self, *texts: str) -> None:
        """Put texts in front of whatever has been typed."""
        if any(texts):
            self.buffer.document = Document("\n".join(filter(None, (*texts, self.text))))

    def set_aside(self) -> None:
        """Empty the input for another use, until `bring_back`."""
        self._aside.append(self.take(remember=True))  # nub may end before it comes back

    def bring_back(self) -> None:
        self.prepend(*self._aside)
        self._aside.clear()


class _History(FileHistory):
    """A history file that only the user can read, and whose faults never stop a message."""

    def load_history_strings(self) -> Iterable[str]:
        try:
            return super().load_history_strings()
        except OSError:
            return ()

    def store_string(self, string: str) -> None:
        with contextlib.suppress(OSError, UnicodeError):
            open_log(Path(str(self.filename))).close()
            super().store_string(string)


class _Completer(Completer):
    def __init__(self, session: CurrentSession) -> None:
        self._session = session

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> list[Completion]:
        raise NotImplementedError("a buffer asks only asynchronously")

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion, None]:
        for each in await self._session.complete(document.text_before_cursor):
            yield Completion(each.text, -len(each.replaces), display_meta=each.detail)
