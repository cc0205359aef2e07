"""What the journal says about a path: what was there before a change, and what after it."""

import enum
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Kind = Literal["nothing", "file", "link", "folder", "uncovered", "ignored"]
"""nub has no copy of the last two.

"uncovered" is too large, unreadable, or came from a place that nub does not see. "ignored" is
left out on purpose, by an ignore file or a deny list.
"""

Source = Literal["tool", "command", "unrecorded", "merge"]
"""An "unrecorded" entry stands for a whole command whose changes are not known.

A "merge" entry holds just what an undo took out of a file that had changed since. A redo applies
it in place of the file's other entries, so that it brings back no hunk that was reverted before.
"""


class PathState(NamedTuple):
    """What is at a path."""

    kind: Kind
    digest: str | None = None  # of a file's bytes, or of a link's target
    mode: int | None = None  # None where it is not known, as for an edit of a buffer

    @property
    def is_covered(self) -> bool:
        return self.kind not in ("uncovered", "ignored")

    @property
    def has_content(self) -> bool:
        return self.kind in ("file", "uncovered", "ignored")

    def has_same_content(self, other: "PathState") -> bool:
        return self.kind == other.kind and self.digest == other.digest


NOTHING = PathState("nothing")
FOLDER = PathState("folder")
UNCOVERED = PathState("uncovered")
IGNORED = PathState("ignored")


class Status(enum.IntEnum):
    """The state of an entry that is not undone. An undone one has its undo's number instead."""

    IN_EFFECT = 0
    CONFLICTED = -1  # an undo left it alone, and said so
    UNDER_WAY = -2  # an undo began, and has not finished with it
    ABSENT = -3  # an undo found the path as it was before; the change may yet come back
    ABANDONED = -4  # no undo can take it back
    LOST = -5  # the same, and no undo has told the user yet


class JournalPosition(NamedTuple):
    """A place in a session, by the numbers of the turn's first node and of the head."""

    session: str
    turn: int
    node: int

    def of_subagent(self, subagent: str) -> "JournalPosition":
        """Return the same place for a subagent, whose changes are undone with its parent's."""
        return self._replace(session=f"{self.session}+{subagent}")

    def is_in_turn(self, session: str, turn: int) -> bool:
        return turn == self.turn and session.partition("+")[0] == self.session.partition("+")[0]


REVERTS = JournalPosition("reverts", 0, 0)
"""Where the journal has what the user reverted, which belongs to no session."""


class Entry(NamedTuple):
    """One change to one path."""

    path: Path
    before: PathState
    after: PathState
    source: Source = "tool"
    # The file that it was moved or copied from, an ignored one that it became, the other name
    # of a moved folder, or the likely copy of an ignored file that is lost.
    origin: Path | None = None
    is_replacement: bool = False  # another file took the old one's place, with its own hard links
    undone: int = Status.IN_EFFECT
    turn: int = 0
    node: int = 0
    id: int = 0
    time_ns: int = 0  # of the change, or of its last undo or redo

    @property
    def is_in_effect(self) -> bool:
        return self.undone <= 0 and self.undone not in (Status.ABANDONED, Status.LOST)

    @property
    def removes_content(self) -> bool:
        return self.before.has_content and not self.after.has_content

    @property
    def is_about_a_folder(self) -> bool:
        return {self.before.kind, self.after.kind} <= {"folder", "nothing"}

    def inverted(self) -> "Entry":
        return self._replace(before=self.after, after=self.before)


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


EMPTY_DIGEST = digest_of(b"")


def file_state(data: bytes | None) -> PathState:
    return NOTHING if data is None else PathState("file", digest_of(data))


def by_path(entries: Iterable[Entry]) -> dict[Path, list[Entry]]:
    paths: dict[Path, list[Entry]] = {}
    for entry in entries:
        paths.setdefault(entry.path, []).append(entry)
    return paths


def inverse(entries: Sequence[Entry]) -> list[Entry]:
    """Return the changes that take these back, in the order in which to make them."""
    return [entry.inverted() for entry in reversed(entries)]
