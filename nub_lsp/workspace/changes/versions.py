"""Works out what a path's journalled changes make of what is there now, and shows them."""

from collections.abc import Iterator, Sequence

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.changes.entries import Entry, PathState, file_state
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.text.diff import merge
from nub_lsp.workspace.text.encoding import decode
from nub_lsp.workspace.text.unified import unified

CONFLICT = "it has changed since, in the same place"


def replay(
    journal: Journal, entries: Sequence[Entry], state: PathState, data: bytes | None
) -> tuple[PathState, bytes | None]:
    """Apply one path's entries to its present state and bytes, and keep all else in the file.

    The bytes that come back are None where the journal has them under the state's digest.
    Raises ToolError at a conflict.
    """
    mode = state.mode
    for before, after in _runs(entries):
        if state.has_same_content(after) or before.has_same_content(after):
            continue
        if state.has_same_content(before):
            state, data = after, None
        elif state.kind == before.kind == "file":
            current = journal.blob(state.digest) if data is None else data
            data = _merged(journal, before, after, current or b"")
            state = after if data is None else file_state(data)
        else:
            raise ToolError(CONFLICT)
    for entry in entries:
        is_new_kind = entry.before.kind != entry.after.kind
        is_users_mode = mode not in (None, entry.before.mode)
        if is_new_kind or (entry.after.mode is not None and not is_users_mode):
            mode = entry.after.mode
    return state._replace(mode=mode), data


def _merged(journal: Journal, before: PathState, after: PathState, current: bytes) -> bytes | None:
    """Make the change in a file that has changed since. None means that `after` will do."""
    base = decode(journal.blob(before.digest) or b"")
    theirs = decode(current)
    if not (base and theirs):
        raise ToolError(CONFLICT)
    if base.text.removesuffix("\n") == theirs.text.removesuffix("\n"):
        return None  # an editor has only evened out the line endings
    ours = decode(journal.blob(after.digest) or b"") if after.kind == "file" else None
    text = merge(base.text, ours.text, theirs.text) if ours else None
    if text is None:
        raise ToolError(CONFLICT)
    return theirs.encode(text)


def diff(journal: Journal, name: str, entries: Sequence[Entry]) -> str:
    """Show one diff for each run of changes that nobody else came between."""
    if entries[0].source == "unrecorded":
        return "a command's changes were not recorded\n"
    return "".join(_diff_of_run(journal, name, before, after) for before, after in _runs(entries))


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


def _runs(entries: Sequence[Entry]) -> Iterator[tuple[PathState, PathState]]:
    """Join the entries where one begins as the last one ended."""
    start, end = entries[0].before, entries[0].after
    for entry in entries[1:]:
        if not entry.before.has_same_content(end):
            yield start, end
            start = entry.before
        end = entry.after
    yield start, end
