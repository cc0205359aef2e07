"""What a file's record amounts to, given what the file holds now."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from nub_lsp.core.events import ChangeKind
from nub_lsp.workspace.review import hunks, likeness
from nub_lsp.workspace.review.hunks import PlacedHunk, Presence
from nub_lsp.workspace.review.line_map import LineMap
from nub_lsp.workspace.review.record import FileRecord, TrackedFinding
from nub_lsp.workspace.review.version import Version


class PlacedFinding(NamedTuple):
    finding: TrackedFinding
    line: int

    def rebased(self) -> TrackedFinding:
        return replace(self.finding, line=self.line)


class FileView(NamedTuple):
    """The part of a record that is true of the file."""

    record: FileRecord
    found: Version  # without its bytes
    kind: ChangeKind | None  # None if no change of nub's is there
    hunks: Sequence[PlacedHunk] = ()
    findings: Sequence[PlacedFinding] = ()

    @property
    def has_new_mode(self) -> bool:
        record, mode = self.record, self.found.state.mode
        is_nubs = record.old_mode is not None and mode == record.content.mode != record.old_mode
        return is_nubs and not record.is_committed

    @property
    def by_command(self) -> bool:
        is_whole = self.kind != "edited" or self.has_new_mode or not self.hunks
        return (is_whole and self.record.by_command) or any(
            each.hunk.by_command for each in self.hunks
        )

    @property
    def has_new_content(self) -> bool:
        """Whether a revert would discard anything that the file holds."""
        if self.kind == "moved":
            return bool(self.hunks or self.record.replaced)
        return self.kind in ("created", "edited")

    @property
    def is_displaced(self) -> bool:
        """Whether nub removed a file of the user's, and its name has other content now."""
        record = self.record
        was_users = not (record.is_created or record.moved_from or record.is_committed)
        is_other = self.found.exists and not self.found.state.has_same_content(record.content)
        return was_users and record.is_deleted and is_other

    @property
    def original(self) -> str:
        """The text without nub's changes, whatever was typed in them."""
        if self.kind == "deleted":
            stored = self.record.text or ""
            return hunks.without(stored, present_hunks(self.record, stored))
        return hunks.without(self.found.text or "", self.hunks, forced=None)


def view_of(record: FileRecord, found: Version) -> FileView:
    """Check a record against a version of its file. This notes which hunks were seen to go."""
    found = found._replace(data=None)
    if not found.exists:
        record.is_gone = True
        never_existed = record.is_created or record.moved_from
        is_listed = record.is_deleted and not (never_existed or record.is_committed)
        return FileView(record, found, "deleted" if is_listed else None)
    if record.is_gone and _is_same_file(record, found):
        record.is_gone = False
    view = FileView(record, found, None)
    if record.text is not None and found.text is not None:
        placed = present_hunks(record, found.text)
        view = FileView(record, found, None, placed, _present_findings(record, found.text))
    return view._replace(kind=_kind(view))


def present_hunks(record: FileRecord, text: str) -> list[PlacedHunk]:
    placed = hunks.place(record.hunks, record.text or "", text)
    return [each for each in map(hunks.as_left_earlier, placed) if is_present(each)]


def is_present(placed: PlacedHunk) -> bool:
    """Tell whether to show a hunk. Text that only resembles one that had gone is the user's."""
    hunk = placed.hunk
    if placed.presence is Presence.INTACT:
        hunk.is_gone = False
    elif placed.presence is not Presence.TYPED_IN:
        hunk.is_gone = True
    elif not hunk.is_gone or placed.text == hunk.last_seen:
        hunk.is_gone = False
        hunk.last_seen = placed.text
    return not (hunk.is_gone or hunk.is_committed) and placed.old != placed.new


def _is_same_file(record: FileRecord, found: Version) -> bool:
    if record.text is None or found.text is None:
        return found.state.has_same_content(record.content)
    return found.text == record.text or likeness.has_trace(found.text, "", record.text)


def _kind(view: FileView) -> ChangeKind | None:
    record, found = view.record, view.found
    if not record.is_committed:
        if record.moved_from and not record.is_gone:
            return "moved"
        if record.text is None:
            is_as_left = found.state.has_same_content(record.content)
        else:
            is_as_left = bool(view.hunks) or found.text == record.text == ""
        if is_as_left and record.is_created:
            return "created"
        if is_as_left and record.replaced:
            return "edited"
    return "edited" if view.hunks or view.has_new_mode else None


def _present_findings(record: FileRecord, text: str) -> list[PlacedFinding]:
    findings = [finding for finding in record.findings if not finding.is_settled]
    if not findings:
        return []
    lines = LineMap(record.text or "", text)
    placed = []
    for finding in findings:
        first, last = lines.span(finding.line, finding.line + 1)
        before = lines.old.between(first.old, last.old)
        now = lines.new.between(first.new, last.new)
        if now and (now == before or likeness.has_trace(now, "", before)):
            placed.append(PlacedFinding(finding, first.new))
    return placed
