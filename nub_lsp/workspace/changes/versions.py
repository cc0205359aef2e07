"""Works out what a path's journalled changes make of what is there now, and shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.changes.entries import NOTHING, Entry, PathState, file_state
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.merging import take_back
from nub_lsp.workspace.review.hunks import PlacedHunk, Presence, TrackedHunk
from nub_lsp.workspace.review.likeness import is_reformatted
from nub_lsp.workspace.text.encoding import Decoded, decode, mixes_endings
from nub_lsp.workspace.text.formats import decode_file, is_revertible
from nub_lsp.workspace.text.lines import count_lines, terminated
from nub_lsp.workspace.text.unified import unified

CONFLICT = "it has changed since, in the same place"
REVERTS_CONSIDERED = 20  # the latest of a file


@dataclass(slots=True)
class Typing:
    """How a replay treats what the user has done to a file since, and what it found."""

    overwrite: bool = False
    reverts: Sequence[Entry] = ()
    hunks: list[PlacedHunk] = field(default_factory=list)  # those that were typed in
    drops_outputs: bool = False  # of a notebook that the user has run since

    @property
    def stays(self) -> bool:
        return bool(self.hunks) and not self.overwrite

    @property
    def is_overwritten(self) -> bool:
        return self.drops_outputs or (bool(self.hunks) and self.overwrite)


def replay(
    journal: Journal, entries: Sequence[Entry], state: PathState, data: bytes | None, typing: Typing
) -> tuple[PathState, bytes | None]:
    """Apply one path's entries to its present state and bytes, and keep all else in the file.

    The bytes that come back are None where the journal has them under the state's digest.
    Raises ToolError at a conflict that is not one of single hunks.
    """
    mode = state.mode
    typing.hunks = []
    for run in _unbroken_runs(entries):
        before, after = run[0].before, run[-1].after
        if state.has_same_content(after) or before.has_same_content(after):
            continue
        # A kill, or the editor's own undo, can leave the file at any point of the run.
        if any(state.has_same_content(entry.before) for entry in run):
            state, data = after, None
        elif state.kind == before.kind == "file":
            current = journal.blob(state.digest) if data is None else data
            change = entries[0]._replace(before=before, after=after)
            data = _merged(journal, change, current or b"", typing)
            state = after if data is None else file_state(data)
        elif not _is_as_reverted(state, typing):
            raise ToolError(CONFLICT)
    if state.kind == "nothing":
        return NOTHING, data
    return state._replace(mode=_mode_after(entries, mode)), data


def _mode_after(entries: Sequence[Entry], mode: int | None) -> int | None:
    """Apply the entries to a path's present mode, and keep one that the user has set."""
    for entry in entries:
        is_new_kind = entry.before.kind != entry.after.kind
        is_users_mode = mode not in (None, entry.before.mode)
        if is_new_kind or (entry.after.mode is not None and not is_users_mode):
            mode = entry.after.mode
    return mode


def _is_as_reverted(state: PathState, typing: Typing) -> bool:
    return bool(typing.reverts) and state.has_same_content(typing.reverts[-1].after)


def _merged(journal: Journal, change: Entry, current: bytes, typing: Typing) -> bytes | None:
    """Make the change in a file that has changed since. None means that its `after` will do."""
    path, is_removal = change.path, change.after.kind != "file"
    base = _text(journal, path, change.before)
    ours = "" if is_removal else _text(journal, path, change.after)
    theirs = decode_file(path, current)
    if base is None or ours is None or theirs is None:
        if _is_as_reverted(file_state(current), typing):
            return current
        raise ToolError(CONFLICT)
    if base.removesuffix("\n") == theirs.text.removesuffix("\n"):
        if isinstance(theirs, Decoded):
            if is_removal or not _was_converted(journal, change, theirs):
                return None  # an editor has only evened out the line endings
        elif is_removal or not is_revertible(path, base, ours):  # else a merge keeps the outputs
            typing.drops_outputs = True
            return None
    if is_removal:
        return _removed(base, theirs.text, current, typing)
    if not is_revertible(path, base, ours):
        raise ToolError(CONFLICT)

    reverts = [
        (_text(journal, path, each.before) or "", _text(journal, path, each.after) or "")
        for each in typing.reverts[-REVERTS_CONSIDERED:]
        if each.id > change.id
    ]
    merged = take_back(base, ours, theirs.text, reverts, typing.overwrite)
    typing.hunks += merged.typed_in
    return theirs.encode(merged.text)


def _was_converted(journal: Journal, change: Entry, current: Decoded) -> bool:
    """Tell whether the user has given the file another encoding, or another kind of line ending."""
    old, new = (decode(journal.blob(each.digest) or b"") for each in (change.before, change.after))
    if not (old and new) or old.text == new.text:
        return False
    is_other_encoding = (old.encoding, old.mark) != (current.encoding, current.mark)
    is_other_ending = ("\r" in old.raw) != ("\r" in current.raw)
    return is_other_encoding or (is_other_ending and not mixes_endings(old.raw))


def _removed(base: str, text: str, current: bytes, typing: Typing) -> bytes | None:
    """Remove a file that was only reformatted. With any typing, all of it is one such hunk."""
    if is_reformatted(base, text):
        return None
    if _is_as_reverted(file_state(current), typing):
        return current
    end = count_lines(text)
    hunk = TrackedHunk(0, end, "", base)
    typing.hunks.append(PlacedHunk(hunk, 0, end, terminated(text), "", base, Presence.TYPED_IN))
    return None if typing.overwrite else current


def _text(journal: Journal, path: Path, state: PathState) -> str | None:
    file = decode_file(path, journal.blob(state.digest) or b"")
    return file.text if file else None


def diff(journal: Journal, name: str, entries: Sequence[Entry]) -> str:
    """Show one diff for each run of changes that nobody else came between."""
    if entries[0].source == "unrecorded":
        return "a command's changes were not recorded\n"
    return "".join(_diff_of_run(journal, name, before, after) for before, after in runs_of(entries))


def _diff_of_run(journal: Journal, name: str, before: PathState, after: PathState) -> str:
    if not (before.is_covered and after.is_covered):
        return f"{name} changed, and is too large to show or came from outside\n"
    kinds = {before.kind, after.kind}
    if kinds <= {"folder", "nothing"}:
        return ""
    shown = ""
    if "link" in kinds or "folder" in kinds:
        shown = f"{name} was {_described(journal, before)}, and is {_described(journal, after)}\n"
    if "file" not in kinds:
        return shown
    texts: list[str | None] = []
    for state in (before, after):
        if state.kind != "file":
            texts.append(None)
        elif file := decode(journal.blob(state.digest) or b""):
            texts.append(file.text)
        else:
            return f"{shown}binary file {name} changed\n"
    return shown + (unified(name, texts[0], texts[1]) or f"{name} changed, but not in its text\n")


def _described(journal: Journal, state: PathState) -> str:
    if state.kind == "link":
        return f"a link to {(journal.blob(state.digest) or b'').decode(errors='replace')}"
    return "not there" if state.kind == "nothing" else f"a {state.kind}"


def runs_of(entries: Sequence[Entry]) -> list[tuple[PathState, PathState]]:
    """Return the states before and after each run of changes that nobody else came between."""
    return [(run[0].before, run[-1].after) for run in _unbroken_runs(entries)]


def _unbroken_runs(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Group the entries where one begins as the last one ended."""
    runs: list[list[Entry]] = []
    for entry in entries:
        if runs and entry.before.has_same_content(runs[-1][-1].after):
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return runs
