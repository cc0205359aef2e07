"""Works out a file's record after an undo or a redo. What was kept stays kept, and no more."""

from collections.abc import Sequence

from nub_lsp.workspace.review import hunks
from nub_lsp.workspace.review.hunks import PlacedHunk, Presence, TrackedHunk
from nub_lsp.workspace.review.likeness import skeleton
from nub_lsp.workspace.review.line_map import LineMap
from nub_lsp.workspace.review.record import FileRecord, digest_of_text
from nub_lsp.workspace.review.updates import moved_findings
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.review.view import is_present

MAX_UNDONE = 200  # changes of one file that a redo can put under review again


def restored(record: FileRecord, before: Version, after: Version, head: str) -> FileRecord:
    if record.text is None:
        return _whole_file_restored(record, before, after)
    if before.text is None or after.text is None:
        return record
    placed = hunks.place(record.hunks, record.text, before.text)
    shown = [each for each in placed if is_present(each)]
    rebased = [each.rebased() for each in placed]
    moved = hunks.place(rebased, before.text, after.text, absorbing=True)
    record.hunks = [each.rebased() for each in moved]
    for hunk, earlier, now in zip(record.hunks, placed, moved, strict=True):
        is_changed = earlier.presence is Presence.INTACT and now.text != earlier.text
        if is_changed and now.presence is not Presence.ABSENT:
            hunk.new = now.text  # what an earlier or a later turn made of this place
    _mark_what_comes_back(record, LineMap(before.text, after.text), shown, head)
    record.findings = moved_findings(record.findings, record.text, after.text)
    record.content = after.state._replace(mode=record.content.mode)
    record.text = after.text
    record.unstored = [after.data or b""]
    return record


def _mark_what_comes_back(
    record: FileRecord, lines: LineMap, shown: Sequence[PlacedHunk], head: str
) -> None:
    """Mark the unreviewed changes that a redo brings to a place whose hunk has gone meanwhile."""
    under_review = {change for each in shown for change in lines.touching(each.start, each.end)}
    undone = list(record.undone)
    for change in lines.changes:
        old = lines.old.between(change.start, change.end)
        if (fingerprint := _fingerprint(old, change.text)) in undone:
            undone.remove(fingerprint)
            first, last = lines.span(change.start, change.end, absorbing=True)
            _mark(record, TrackedHunk(first.new, last.new, old, change.text, head), lines.new.text)
        elif change in under_review:
            undone.append(_fingerprint(change.text, old))
    record.undone = tuple(undone[-MAX_UNDONE:])


def _mark(record: FileRecord, new: TrackedHunk, text: str) -> None:
    near = [hunk for hunk in record.hunks if hunk.start <= new.end and new.start <= hunk.end]
    if not any(map(is_present, hunks.place(near, text, text))):
        others = [hunk for hunk in record.hunks if hunk not in near]
        record.hunks = sorted([*others, new], key=lambda hunk: (hunk.start, hunk.end))


def _whole_file_restored(record: FileRecord, before: Version, after: Version) -> FileRecord:
    is_original = record.replaced and record.replaced.has_same_content(after.state)
    if before.state.has_same_content(record.content) and after.exists and not is_original:
        record.content = after.state._replace(mode=record.content.mode)
        record.unstored = [after.data or b""]
    return record


def _fingerprint(old: str, new: str) -> str:
    return digest_of_text(f"{skeleton(old)} {skeleton(new)}")[:16]
