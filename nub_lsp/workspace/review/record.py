"""What is stored of one file under review, and how nub's changes add up in it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from nub_lsp.workspace.changes.entries import PathState, digest_of
from nub_lsp.workspace.review.hunks import TrackedHunk


@dataclass(eq=False)
class TrackedFinding:
    """A remark of a review, on a line of a stored text."""

    line: int
    message: str
    head: str = ""  # the commit that was checked out then
    reviewed: str = ""  # the digest of the text that was reviewed
    is_settled: bool = False  # that text has been committed or checked out
    was_committed: bool = False  # before the review, so that no later commit settles it
    id: str = ""


@dataclass(eq=False)
class FileRecord:
    """One file as nub last left it, and what in it the user has yet to keep.

    Reverting changes only the file. Its hunks stay here unseen, and so come back with their text.
    """

    content: PathState
    text: str | None  # of `content`; None where the file is reviewed as a whole
    hunks: list[TrackedHunk] = field(default_factory=list)
    findings: list[TrackedFinding] = field(default_factory=list)
    undone: tuple[str, ...] = ()  # fingerprints of the unreviewed changes that undos took out
    # What happened to the file as a whole:
    is_created: bool = False
    is_deleted: bool = False  # then `content` is what it held last
    moved_from: Path | None = None
    moved_to: Path | None = None
    is_gone: bool = False  # it was seen missing, so what has its name now may be another file
    replaced: PathState | None = None  # what it held before, if hunks cannot tell
    old_mode: int | None = None
    was_open_ended: bool | None = None  # set if nub added or removed the last newline
    head: str = ""
    by_command: bool = False
    is_committed: bool = False
    may_be_last_copy: bool = False  # a command took away a file that nub has no copy of
    is_expiring: bool = False  # it showed nothing when it was stored
    identity: tuple[int, ...] = ()  # inode and time of modification, to find it after a rename
    # These are not stored.
    id: str = ""
    unstored: list[bytes] = field(default_factory=list)  # the bytes of its states

    @property
    def has_whole_file_change(self) -> bool:
        is_other_file = self.is_created or self.is_deleted or self.moved_from or self.replaced
        return bool(is_other_file) or self.old_mode is not None

    @property
    def is_empty(self) -> bool:
        return not (self.hunks or self.findings or self.undone or self.has_whole_file_change)

    def without_whole_file_change(self) -> "FileRecord":
        return FileRecord(
            self.content,
            self.text,
            self.hunks,
            self.findings,
            self.undone,
            was_open_ended=self.was_open_ended,
            may_be_last_copy=self.may_be_last_copy,
            identity=self.identity,
            unstored=self.unstored,
        )

    def copy(self) -> "FileRecord":
        hunks = [replace(hunk, id="") for hunk in self.hunks]
        findings = [replace(finding, id="") for finding in self.findings]
        return replace(self, hunks=hunks, findings=findings, id="", unstored=[*self.unstored])


def digest_of_text(text: str) -> str:
    return digest_of(text.encode(errors="replace"))
