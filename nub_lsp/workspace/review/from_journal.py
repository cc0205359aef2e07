"""Turns the journal's entries of a command into records."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from nub_lsp.workspace.changes.entries import Entry, PathState
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.git import Heads
from nub_lsp.workspace.review import updates
from nub_lsp.workspace.review.checking import Checker
from nub_lsp.workspace.review.ledger import Ledger, in_batches, with_pauses
from nub_lsp.workspace.review.record import FileRecord
from nub_lsp.workspace.review.updates import Circumstances
from nub_lsp.workspace.review.version import MISSING, Version
from nub_lsp.workspace.text.formats import is_notebook

# Each takes about a millisecond, and then the editor's messages get through.
FILES_SORTED_AT_ONCE = 500
FILES_READ_AT_ONCE = 100
FILES_COMPARED_AT_ONCE = 3

_CONTENT = ("file", "link")
_EARLIER_COMMIT = "earlier"  # equals no commit, so git is asked about the change


def changed(
    ledger: Ledger, path: Path, before: Version, after: Version, how: Circumstances
) -> FileRecord:
    """Return a file's record after a change, with hunks wherever they can describe it."""
    record = ledger.record(path)
    is_as_left = record and before.state.has_same_content(record.content)
    if record and record.replaced and is_as_left and (store := ledger.store):
        # It may only have been rewritten in another form, as a notebook is when it runs.
        digest = record.replaced.digest or ""
        first = Version.of(path, record.replaced, store.journal.blobs([digest]).get(digest))
        if first.text is not None and after.text is not None and not record.moved_from:
            how = how._replace(by_command=how.by_command or record.by_command)
            return updates.changed(None, path, first, after, how)
    return updates.changed(record, path, before, after, how)


async def add(
    ledger: Ledger,
    checker: Checker,
    journal: Journal,
    entries: Sequence[Entry],
    has_committed: bool,
) -> None:
    """Record the entries that nub can take back. A file that went where one came was moved."""
    has_losses = any(_is_loss(ledger, each) for each in entries)
    if has_losses:
        await _note_possible_last_copies(ledger, checker)
    entries = [
        each
        async for each in with_pauses(entries, FILES_SORTED_AT_ONCE)
        if each.before.is_covered and each.after.is_covered and not each.is_about_a_folder
    ]
    await _settle_earlier_changes(ledger, checker, journal, entries)
    gone = {each.path: each for each in entries if each.after.kind not in _CONTENT}
    heads = Heads()
    # Removals come first, so that a move finds the record of its origin up to date.
    entries.sort(key=lambda each: each.path not in gone)
    async for batch in in_batches(entries, FILES_READ_AT_ONCE):
        origins = {}
        for entry in batch:
            if entry.origin and _is_move(entry, gone) and not _awaits_return(ledger, entry.path):
                origins[entry] = gone.pop(entry.origin)
        blobs = await asyncio.to_thread(journal.blobs, _digests_of([*batch, *origins.values()]))

        async for entry in with_pauses(batch, FILES_COMPARED_AT_ONCE):
            head = _EARLIER_COMMIT if has_committed else heads.of(entry.path)
            how = Circumstances(head, by_command=entry.source == "command")
            after = _version(entry.path, entry.after, blobs)
            if origin := origins.get(entry):
                before = _version(entry.path, origin.before, blobs)
                record = _moved(ledger, origin.path, entry.path, how)
                record = updates.changed(record, entry.path, before, after, how)
            else:
                before = _version(entry.path, entry.before, blobs)
                record = changed(ledger, entry.path, before, after, how)
            record.may_be_last_copy |= has_losses
            ledger.put(entry.path, record, after)


def _is_loss(ledger: Ledger, entry: Entry) -> bool:
    """Tell whether a change takes away something that no revert can bring back."""
    if entry.after.is_covered:
        return not entry.before.is_covered
    return entry.before.has_content or _awaits_return(ledger, entry.path)


def _awaits_return(ledger: Ledger, path: Path) -> bool:
    """Tell whether nub has deleted a file of the user's here, which a revert must bring back."""
    record = ledger.record(path)
    if record is None or not record.is_deleted or record.is_committed:
        return False
    return not (record.is_created or record.moved_from or record.moved_to)


async def _note_possible_last_copies(ledger: Ledger, checker: Checker) -> None:
    """Mark the earlier changes in which a file that has now gone for good may live on."""
    await ledger.load()
    await checker.check_contents(list(ledger.views))
    for path, view in list(ledger.views.items()):
        is_candidate = view.kind == "created" or (view.has_new_content and view.by_command)
        if is_candidate and not view.record.may_be_last_copy:
            view.record.may_be_last_copy = True
            ledger.put(path, view.record, view.found)


async def _settle_earlier_changes(
    ledger: Ledger, checker: Checker, journal: Journal, entries: Sequence[Entry]
) -> None:
    """Take what was committed off the list first, or the new changes would take it in."""
    heads = Heads()
    older = []
    async for entry in with_pauses(entries, FILES_READ_AT_ONCE):
        if record := ledger.record(entry.path):
            made_at = {record.head, *(hunk.head for hunk in record.hunks)}
            if made_at - {"", heads.of(entry.path)}:
                older.append(entry)
    async for batch in in_batches(older):
        blobs = journal.blobs({each.before.digest for each in batch if each.before.digest})
        for entry in batch:
            if record := ledger.record(entry.path):
                ledger.show(entry.path, record, _version(entry.path, entry.before, blobs))
    await checker.check_commits([entry.path for entry in older])


def _digests_of(entries: Sequence[Entry]) -> set[str]:
    states = (state for entry in entries for state in (entry.before, entry.after))
    return {state.digest for state in states if state.digest}


def _is_move(entry: Entry, gone: dict[Path, Entry]) -> bool:
    if entry.origin is None or entry.origin not in gone:
        return False
    if is_notebook(entry.origin) != is_notebook(entry.path):
        return False  # hunks in cells have no place in JSON, so one file went and another came
    return entry.before.kind not in _CONTENT and entry.after.kind in _CONTENT


def _moved(ledger: Ledger, old: Path, new: Path, how: Circumstances) -> FileRecord | None:
    """Return the record for a file's new name. That of the old one stays, for an undo."""
    if not (origin := ledger.record(old)):
        return None
    record = origin.copy()
    record.is_deleted = False
    record.head = how.head
    first_name = None if origin.is_created else origin.moved_from or old
    record.moved_from = None if first_name == new else first_name
    origin.moved_to = new
    ledger.put(old, origin)
    return record


def _version(path: Path, state: PathState, blobs: dict[str, bytes]) -> Version:
    if state.kind not in _CONTENT:
        return MISSING
    return Version.of(path, state, blobs.get(state.digest or ""))
