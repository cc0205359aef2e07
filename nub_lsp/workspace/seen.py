"""Tracks what the model has seen of each file.

It may overwrite only what it has read, and it is told of each change that others make afterwards.
"""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.text.lines import count_lines, lacks_final_newline, terminated
from nub_lsp.workspace.text.merging import merge

LATEST_FILES = 100  # the files used last, which are checked for changes before every step
OLDER_FILES = 50  # how many of the other files are checked with them, in turn


@dataclass(eq=False)
class _Seen:
    """A version of a file that the model has read, perhaps only in part."""

    text: str
    unread: list[range]  # of line indexes


class ReadPage(NamedTuple):
    """The result of one `read`."""

    path: Path
    text: str  # of the whole file
    shown: range  # of line indexes
    line_count: int


class LastReported(NamedTuple):
    """A file as it was when the model last read it, or was told of its changes."""

    text: str  # with a last newline, as editors add one unasked
    stamp: object = ()  # while the file has this stamp, it need not be read again


class SeenFiles:
    """What one session's model knows of the files.

    A change that the model was only told of does not count as read. So if a later `write` leaves
    that change out, it is merged back in.
    """

    def __init__(self) -> None:
        self.reported: dict[Path, LastReported] = {}
        self.notes: list[str] = []  # for the model's next step
        self.written: set[Path] = set()  # by this session, even if forgotten since
        self._seen: dict[Path, _Seen] = {}
        self._unsent: list[ReadPage] = []
        self._awaiting_a_check: list[Path] = []
        self._last_terminated = ""

    def due_for_a_check(self) -> list[Path]:
        """Return the files to check for changes: the latest, and the next few of the others."""
        latest = list(islice(reversed(self.reported), LATEST_FILES))
        if not self._awaiting_a_check:
            self._awaiting_a_check = list(self.reported)[:-LATEST_FILES]
        older = self._awaiting_a_check[-OLDER_FILES:]
        del self._awaiting_a_check[-OLDER_FILES:]
        return [*older, *reversed(latest)]

    def shared(self, path: Path, text: str) -> str:
        """Return the copy of this text that is held already, if any, as files can be large."""
        reported = self.reported.get(path)
        return reported.text if reported and reported.text == text else text

    def terminated(self, path: Path, text: str) -> str:
        """Do the same for the text with a last newline, which is the form that the review holds."""
        length = len(text) + 1 if lacks_final_newline(text) else len(text)
        reported = self.reported.get(path, LastReported(""))
        for held in (reported.text, self._last_terminated):
            if len(held) == length and held.startswith(text):
                return held
        self._last_terminated = terminated(text)
        return self._last_terminated

    def whole(self, path: Path) -> str | None:
        """Return the text as the model believes it to be, or None unless it has seen every line."""
        seen = self._seen.get(path)
        return seen.text if seen and not seen.unread else None

    def show(self, page: ReadPage) -> None:
        """Note a page that the model will get. A `write` in the same reply has not seen it yet."""
        self._unsent.append(page)

    def sent(self) -> None:
        """Count the pages noted so far as read, as the next request holds them."""
        for page in self._unsent:
            self._saw(*page)
        self._unsent.clear()

    def _saw(self, path: Path, text: str, shown: range, line_count: int) -> None:
        seen, held = self._seen.get(path), self.terminated(path, text)
        if seen is None or seen.text not in (text, held):
            seen = self._seen[path] = _Seen(text, [range(line_count)])
        seen.unread = [rest for gap in seen.unread for rest in _without(gap, shown)]
        seen.text = held if seen.unread else text  # only a `write` needs to know how it ends
        reported = self.reported.pop(path, None)  # it goes to the end, as the latest
        self.reported[path] = reported if reported and seen.unread else LastReported(held)

    def wrote(self, path: Path, wanted: str, actual: str) -> None:
        """Note a `write` of `wanted`, which became `actual` when merged with the user's changes."""
        self.forget(path)
        self._seen[path] = _Seen(wanted, [])
        self.reported[path] = LastReported(self.terminated(path, actual))

    def edited(self, path: Path, before: str, after: str) -> None:
        """Note an edit. The model knows that, but not what else has changed since it read."""
        was_read_whole = any(
            page.path == path and page.text == before and len(page.shown) == page.line_count
            for page in self._unsent
        )
        self._drop_unsent(path)
        if was_read_whole:  # earlier in this reply, so the model will know the result too
            count = count_lines(after)
            self.show(ReadPage(path, after, range(count), count))
        told = self.terminated(path, after)
        if path in self.reported:
            told = merge(self.terminated(path, before), told, self.reported.pop(path).text) or told
        self.reported[path] = LastReported(told)
        known = self.whole(path)
        merged = None if known is None else merge(before, after, known)
        if merged is not None:
            self._seen[path] = _Seen(merged, [])
        else:
            self._seen.pop(path, None)

    def moved(self, old: Path, new: Path) -> None:
        """Note a move, after which the model knows the new file as it knew the old one."""
        self.forget(new)
        if old in self._seen:
            self._seen[new] = self._seen.pop(old)
        if old in self.reported:
            self.reported[new] = LastReported(self.reported.pop(old).text)
        self._unsent = [
            page._replace(path=new) if page.path == old else page for page in self._unsent
        ]

    def forget(self, path: Path | None = None) -> None:
        """Forget one file, or all of them."""
        forgotten = [path] if path else list(self.reported)
        for each in forgotten:
            self._seen.pop(each, None)
            self.reported.pop(each, None)
        self._drop_unsent(path)

    def _drop_unsent(self, path: Path | None) -> None:
        self._unsent = [page for page in self._unsent if path not in (None, page.path)]


def _without(gap: range, shown: range) -> list[range]:
    """Return the parts of a gap that lie before and after the lines that were shown."""
    before = range(gap.start, min(gap.stop, shown.start))
    after = range(max(gap.start, shown.stop), gap.stop)
    return [part for part in (before, after) if part]
