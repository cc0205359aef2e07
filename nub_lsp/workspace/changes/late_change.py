"""Journals what a program has done to a file after the call that started it had ended."""

from pathlib import Path

from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.changes.comparison import without_editor_saves
from nub_lsp.workspace.changes.entries import Entry, JournalPosition, Status, file_state
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import state_on_disk
from nub_lsp.workspace.disk import Disk


async def record_late_change(
    journal: Journal, workspace: Workspace, position: JournalPosition, path: Path
) -> list[Entry]:
    """Journal and return how a file differs from what the turn at `position` left in it.

    Nothing is journalled if an undo, a revert or another turn has dealt with the file since.
    """
    last = _last_entry(journal, position, path)
    if last is None:
        return []
    saved = await workspace.saved_since(last.time_ns, [path])
    data = await Disk().read(path)
    if data is None or _last_entry(journal, position, path) != last:
        return []
    now = file_state(data)._replace(mode=state_on_disk(path).mode)
    if now.has_same_content(last.after):
        return []
    change = Entry(path, last.after._replace(mode=now.mode), now, "command")
    entries = list(without_editor_saves([change], saved))
    # Under a name of its own, so that a command which is running now does not claim it too.
    journal.add(position.of_subagent("late"), entries, [data, *saved.values()])
    return entries


def _last_entry(journal: Journal, position: JournalPosition, path: Path) -> Entry | None:
    """Return the file's last entry, if it is this turn's and still in effect."""
    entries = journal.entries_at(path)
    if not entries:
        return None
    last = entries[-1]
    is_ours = last.turn == position.turn and last.undone == Status.IN_EFFECT
    return last if is_ours and last.after.kind == "file" else None
