"""Takes journalled changes out of a file, or puts them back, and keeps all else in it."""

import contextlib
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.diff import merge, unified
from nub_lsp.workspace.encoding import decode
from nub_lsp.workspace.files import Files
from nub_lsp.workspace.journal import Entry, Journal

CONFLICT = "it has changed since, in the same place"


def by_file(entries: Sequence[Entry]) -> dict[Path, list[Entry]]:
    files: dict[Path, list[Entry]] = {}
    for entry in entries:
        files.setdefault(entry.path, []).append(entry)
    return files


def inverse(entries: Sequence[Entry]) -> list[Entry]:
    return [
        e._replace(
            before=e.after, after=e.before, mode_before=e.mode_after, mode_after=e.mode_before
        )
        for e in reversed(entries)
    ]


async def apply(files: Files, journal: Journal, entries: Sequence[Entry]) -> None:
    """All of one file's entries, or none of them. Raises NubError."""
    if any(entry.source == "uncovered" for entry in entries):
        raise ToolError("it is too large, or came from where nub keeps no copies")
    path, steps = entries[0].path, list(_steps(journal, entries))

    def transform(data: bytes | None) -> bytes | None:
        for before, after in steps:
            data = _rebased(before, after, data)
        return data

    await files.restore(path, transform)
    with contextlib.suppress(OSError):
        for entry in entries:
            unchanged = entry.mode_before in (None, stat.S_IMODE(path.stat().st_mode))
            if entry.mode_after not in (None, entry.mode_before) and unchanged:
                path.chmod((entry.mode_after or 0) & 0o777)


def diff(journal: Journal, name: str, entries: Sequence[Entry]) -> str:
    """One diff for each run of changes that nobody else came between."""
    if any(entry.source == "uncovered" for entry in entries):
        return f"{name} changed, and is too large to show\n"
    shown = []
    for step in _steps(journal, entries):
        before, after = (None if data is None else decode(data) for data in step)
        if (before is None, after is None) != (step[0] is None, step[1] is None):
            shown.append(f"binary file {name} changed\n")
        else:
            text = unified(name, before.text if before else None, after.text if after else None)
            shown.append(text or f"{name} changed, but not in its text\n")
    return "".join(shown)


def _steps(
    journal: Journal, entries: Sequence[Entry]
) -> Iterator[tuple[bytes | None, bytes | None]]:
    start = entries[0].before
    for entry, following in zip(entries, [*entries[1:], None], strict=True):
        if following is None or following.before != entry.after:
            yield journal.blob(start), journal.blob(entry.after)
            start = following.before if following else None


def _rebased(before: bytes | None, after: bytes | None, current: bytes | None) -> bytes | None:
    if current in (before, after):
        return after
    if before == after:
        return current
    base, ours, theirs = (
        None if data is None else decode(data) for data in (before, after, current)
    )
    if base and theirs and base.text.removesuffix("\n") == theirs.text.removesuffix("\n"):
        return after  # an editor has only evened out the line endings
    if not (base and ours and theirs) or (text := merge(base.text, ours.text, theirs.text)) is None:
        raise ToolError(CONFLICT)
    return theirs.encode(text)
