"""What the model has seen of each file: all that it may overwrite, and what it has yet to hear."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.text.diff import merge
from nub_lsp.workspace.text.lines import count_lines

LATEST_FILES = 100  # looked at before every step
OLDER_FILES = 50  # and so many of the others, in turn


@dataclass
class _Seen:
    text: str
    unread: list[range]  # of line indexes


class ReadPage(NamedTuple):
    path: Path
    text: str  # of the whole file
    shown: range
    line_count: int


@dataclass
class LastReported:
    """A file when the model last had news of it."""

    text: str
    stamp: object = ()  # of the last look that found no news


class SeenFiles:
    """Being told of a change does not make it seen: a `write` that leaves it out is merged."""

    def __init__(self) -> None:
        self.told: dict[Path, LastReported] = {}
        self.notes: list[str] = []  # for the model's next step
        self.written: set[Path] = set()  # by this session, even if forgotten since
        self._seen: dict[Path, _Seen] = {}
        self._unsent: list[ReadPage] = []
        self._awaiting_a_look: list[Path] = []

    def due_for_a_look(self) -> list[Path]:
        """Returns the files that the model used last, and the next few of the others."""
        latest = list(islice(reversed(self.told), LATEST_FILES))
        if not self._awaiting_a_look:
            self._awaiting_a_look = list(self.told)[:-LATEST_FILES]
        older = self._awaiting_a_look[-OLDER_FILES:]
        del self._awaiting_a_look[-OLDER_FILES:]
        return [*older, *reversed(latest)]

    def shared(self, path: Path, text: str) -> str:
        """Returns the copy of this text that is held already, if any, as files can be large."""
        told = self.told.get(path)
        return told.text if told and told.text == text else text

    def whole(self, path: Path) -> str | None:
        """The text as the model believes it to be, if it has seen every line."""
        seen = self._seen.get(path)
        return seen.text if seen and not seen.unread else None

    def show(self, page: ReadPage) -> None:
        """It counts once it is sent: a `write` in the same reply was made without it."""
        self._unsent.append(page)

    def sent(self) -> None:
        for page in self._unsent:
            self._saw(*page)
        self._unsent.clear()

    def _saw(self, path: Path, text: str, shown: range, line_count: int) -> None:
        seen = self._seen.get(path)
        if seen is None or seen.text != text:
            seen = self._seen[path] = _Seen(text, [range(line_count)])
        seen.unread = [
            rest
            for gap in seen.unread
            for rest in (
                range(gap.start, min(gap.stop, shown.start)),
                range(max(gap.start, shown.stop), gap.stop),
            )
            if rest
        ]
        told = self.told.pop(path, None)  # it goes to the end, as the latest
        self.told[path] = told if told and seen.unread else LastReported(text)

    def wrote(self, path: Path, wanted: str, actual: str) -> None:
        self._drop_unsent(path)
        self.told.pop(path, None)
        self._seen[path], self.told[path] = _Seen(wanted, []), LastReported(actual)

    def edited(self, path: Path, before: str, after: str) -> None:
        """The model knows its own edit, but not what else may have changed since it read."""
        was_read_whole = any(
            page.path == path and page.text == before and len(page.shown) == page.line_count
            for page in self._unsent
        )
        self._drop_unsent(path)
        if was_read_whole:  # earlier in this reply, so the model will know the result too
            count = count_lines(after)
            self.show(ReadPage(path, after, range(count), count))
        known, told = self.whole(path), self.told.pop(path, LastReported(before))
        self.told[path] = LastReported(merge(before, after, told.text) or after)
        if known is not None and (merged := merge(before, after, known)) is not None:
            self._seen[path] = _Seen(merged, [])
        else:
            self._seen.pop(path, None)

    def forget(self, path: Path | None = None) -> None:
        for each in [path] if path else list(self.told):
            self._seen.pop(each, None)
            self.told.pop(each, None)
        self._drop_unsent(path)

    def _drop_unsent(self, path: Path | None) -> None:
        self._unsent = [page for page in self._unsent if path not in (None, page.path)]
