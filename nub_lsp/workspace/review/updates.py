"""Works out a file's next record: after a change of nub's, a review or a keep."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.changes.entries import file_state
from nub_lsp.workspace.review import hunks
from nub_lsp.workspace.review.hunks import PlacedHunk, Presence, TrackedHunk
from nub_lsp.workspace.review.line_map import LineMap
from nub_lsp.workspace.review.record import FileRecord, TrackedFinding
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.review.view import FileView, is_present, view_of
from nub_lsp.workspace.text.formats import decode_file, is_revertible


class Circumstances(NamedTuple):
    """How a change came about."""

    head: str
    by_command: bool = False


def changed(
    record: FileRecord | None, path: Path, before: Version, after: Version, how: Circumstances
) -> FileRecord:
    """Return the record after nub has turned one version of the file into another."""
    view = view_of(record, before) if record else None
    record = _rebased(view) if view else FileRecord(before.state, before.text)
    if not after.exists:
        record.is_deleted = True
        return _stamped(record, how)
    if not before.exists and not record.is_deleted:
        record = _stamped(FileRecord(after.state, "", is_created=True), how)
    record.is_deleted = False

    old_mode = before.state.mode if before.exists else record.content.mode
    mode = after.state.mode
    if None not in (old_mode, mode) and old_mode != mode and not record.is_created:
        record.old_mode = old_mode if record.old_mode is None else record.old_mode
        _stamped(record, how)
    is_same_text = before.text == after.text and not before.state.has_same_content(after.state)
    if record.text is None or after.text is None:
        is_whole = True
    elif is_same_text:  # as after a change of line endings, or of a notebook's outputs
        is_whole = not (view and view.kind)
    else:
        is_whole = not (record.is_created or is_revertible(path, record.text, after.text))
    if is_whole:
        _make_whole(record, path, before, after)
        _stamped(record, how)
    elif after.text is not None:
        _change_text(record, after.text, how)
        if before.text and before.is_open_ended != after.is_open_ended:
            is_first = record.was_open_ended is None
            record.was_open_ended = before.is_open_ended if is_first else None
    record.content = after.state._replace(mode=record.content.mode if mode is None else mode)
    return record


def reviewed(view: FileView, found: Version, findings: Sequence[TrackedFinding]) -> FileRecord:
    """Return the record with these findings, whose lines are those of the version found."""
    record = _rebased(view)
    if record.text is None:
        record = FileRecord(found.state, found.text)
    record.findings = [*record.findings, *findings]
    record.unstored = [found.data or b""]
    return record


def kept(view: FileView, ids: Collection[str] | None) -> FileRecord:
    """Return the record without these hunks, or without any change."""
    record = view.record
    is_last = ids is not None and all(each.hunk.id in ids for each in view.hunks)
    if view.kind == "deleted" or (view.kind == "created" and (ids is None or is_last)):
        return FileRecord(record.content, record.text, findings=record.findings)
    chosen = {each.hunk for each in view.hunks if ids is None or each.hunk.id in ids}
    record.hunks = [hunk for hunk in record.hunks if hunk not in chosen]
    return record.without_whole_file_change() if ids is None else record


def _rebased(view: FileView) -> FileRecord:
    """Return a record of the version in view, with only what is true of it."""
    record, found = view.record, view.found
    if not found.exists:
        is_restorable = view.kind == "deleted" and not record.moved_to
        return record if is_restorable else FileRecord(found.state, None)
    is_whole_file_change = view.kind in ("created", "moved") or view.has_new_mode
    is_as_left = record.text is None and found.state.has_same_content(record.content)
    if not (is_whole_file_change or (view.kind and is_as_left)):
        record = record.without_whole_file_change()
    record = replace(record, is_deleted=False, moved_to=None)
    if record.text is not None and found.text is not None:
        placed = hunks.place(record.hunks, record.text, found.text)
        record.hunks = [
            each.rebased()
            for each in map(hunks.as_left_earlier, placed)
            if not each.hunk.is_committed and (is_present(each) or _may_return(each))
        ]
        record.findings = [each.rebased() for each in view.findings]
    else:
        record.hunks, record.findings = [], []
        record.replaced = record.replaced if is_as_left else None
    if not view.hunks:
        record.was_open_ended = None
    mode = record.content.mode if found.state.mode is None else found.state.mode
    record.content = found.state._replace(mode=mode)
    record.text = None if record.replaced else found.text
    return record


def _may_return(placed: PlacedHunk) -> bool:
    """Tell whether a hunk that is not shown has its place, for an undo or a redo to fill."""
    return placed.presence in (Presence.INTACT, Presence.ABSENT)


def _change_text(record: FileRecord, text: str, how: Circumstances) -> None:
    stored = record.text or ""
    placed = hunks.place(record.hunks, stored, stored)
    template = TrackedHunk(0, 0, "", "", how.head, how.by_command)
    record.hunks = hunks.after_change(placed, stored, text, template)
    record.findings = moved_findings(record.findings, stored, text)
    record.text = text


def _make_whole(record: FileRecord, path: Path, before: Version, after: Version) -> None:
    """Review the file as a whole from here on, as hunks cannot describe its change."""
    if not (record.is_created or record.replaced):
        record.replaced = record.content
        placed = hunks.place(record.hunks, record.text or "", record.text or "")
        file = None if before.data is None else decode_file(path, before.data)
        if file and record.text is not None and any(each.is_change for each in placed):
            original = file.encode(hunks.without(record.text, placed))
            record.replaced = file_state(original)._replace(mode=record.content.mode)
            record.unstored = [original]
    if record.replaced and record.replaced.has_same_content(after.state):
        record.replaced = None
    record.text = None
    record.hunks, record.findings = [], []


def moved_findings(
    findings: Sequence[TrackedFinding], before: str, after: str
) -> list[TrackedFinding]:
    """Carry findings through a change of nub's own, which need not have mended them."""
    if not findings:
        return []
    lines = LineMap(before, after)
    last_line = max(len(lines.new) - 1, 0)
    return [
        replace(each, line=min(lines.span(each.line, each.line + 1)[0].new, last_line))
        for each in findings
    ]


def _stamped(record: FileRecord, how: Circumstances) -> FileRecord:
    record.head = how.head
    record.by_command |= how.by_command
    record.is_committed = False
    return record
