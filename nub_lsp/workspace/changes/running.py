"""What a command leaves beside the journal while it runs, in case its changes are never stored."""

import contextlib
import os
import secrets
from pathlib import Path

from nub_lsp.workspace.changes.entries import UNCOVERED, Entry, JournalPosition, Status
from nub_lsp.workspace.changes.journal import Journal

RESERVE_BYTES = 256 * 1024


def mark_running(journal: Journal, position: JournalPosition) -> Path:
    """Leave a marker for the caller to delete once the command's changes are in the journal.

    It is an empty file, as that costs far less than a transaction.
    """
    name = f"running.{position.turn}.{position.node}.{secrets.token_hex(4)}.{position.session}"
    marker = journal.folder / name
    with journal.storage_errors():
        marker.touch(0o600)
    return marker


def enter_unrecorded(journal: Journal, session: str) -> None:
    """Turn the markers that an idle session has left into entries, so that undo tells of them."""
    for marker in journal.folder.glob("running.*"):
        _, turn, node, _, owner = marker.name.split(".", 4)
        if owner.partition("+")[0] == session:
            position = JournalPosition(session, int(turn), int(node))
            journal.add(position, [unrecorded_entry(journal, Status.IN_EFFECT)])
            marker.unlink(missing_ok=True)


def unrecorded_entry(journal: Journal, status: Status) -> Entry:
    return Entry(journal.root, UNCOVERED, UNCOVERED, "unrecorded", undone=status)


def reserve_room(journal: Journal) -> None:
    """Set some room aside, so that a command that fills the disk can still be recorded."""
    reserve = journal.folder / "reserve"
    if not reserve.exists():
        try:
            reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros may be compressed away
        except OSError:
            release_room(journal)


def release_room(journal: Journal) -> None:
    with contextlib.suppress(OSError):
        (journal.folder / "reserve").unlink()
