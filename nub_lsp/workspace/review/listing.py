"""The list of changes and findings as clients know it."""

import asyncio
import contextlib
from bisect import bisect_right
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from nub_lsp.core.events import ChangedFile, ChangesChanged, Emit, Finding, Hunk
from nub_lsp.core.record import encodable
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.workspace.review.view import FileView
from nub_lsp.workspace.text import notebook
from nub_lsp.workspace.text.formats import is_notebook
from nub_lsp.workspace.text.lines import count_lines

ANNOUNCED_AT_ONCE = 100  # files
DELAY_PER_FILE = 0.002  # seconds
# Characters of old lines. Every announcement repeats them, and editors draw them.
MAX_SHOWN_OF_A_FILE = 100_000
MIN_SHOWN_OF_A_HUNK = 200
MAX_SHOWN_DELETION = 2_000  # as a command can delete thousands of files

_numbers = count(1)


class Listing:
    """Each announcement lists every file, so with many files, those of quick edits are gathered."""

    def __init__(self, emit: Emit) -> None:
        self.files: dict[Path, ChangedFile] = {}
        self.findings: dict[Path, list[Finding]] = {}
        self._emit = emit
        self._shown = ChangesChanged(files=())
        self._is_outdated = False
        self._is_gathering = False
        self._timer: asyncio.TimerHandle | None = None

    @property
    def shown(self) -> ChangesChanged:
        self.flush()
        return self._shown

    def update(self, path: Path, view: FileView | None) -> None:
        file = _changed_file(path, view) if view else None
        findings = _findings(path, view) if view else []
        if (file, findings) == (self.files.get(path), self.findings.get(path, [])):
            return
        self._is_outdated = True
        if file:
            self.files[path] = file
        else:
            self.files.pop(path, None)
        if findings:
            self.findings[path] = findings
        else:
            self.findings.pop(path, None)

    def announce(self) -> None:
        """Announce what has changed, at once if the list is short."""
        if self._is_gathering:
            return
        if len(self.files) <= ANNOUNCED_AT_ONCE:
            self.flush()
        elif self._is_outdated and not self._timer:
            delay = len(self.files) * DELAY_PER_FILE
            self._timer = asyncio.get_running_loop().call_later(delay, self.flush)

    @contextlib.contextmanager
    def gathering(self) -> Iterator[None]:
        """Announce all that changes inside this block together, at its end."""
        self._is_gathering = True
        try:
            yield
        finally:
            self._is_gathering = False
            self.flush()

    def flush(self) -> None:
        """Announce now whatever is waiting to be announced."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._is_outdated:
            return
        self._is_outdated = False
        moved_away = {file.moved_from for file in self.files.values()}
        files = [
            file
            for file in sorted(self.files.values(), key=lambda file: file.path)
            if not (file.kind == "deleted" and file.path in moved_away)
        ]
        findings = [each for path in sorted(self.findings) for each in self.findings[path]]
        self._shown = ChangesChanged(files=tuple(files), findings=tuple(findings))
        self._emit(self._shown)


def _changed_file(path: Path, view: FileView) -> ChangedFile | None:
    if view.kind is None:
        return None
    hunks = []
    room = MAX_SHOWN_OF_A_FILE
    for each in view.hunks:
        each.hunk.id = each.hunk.id or f"h{next(_numbers)}"
        hunks.append(_hunk(each.hunk.id, range(each.start, each.end), each.old, room))
        room = max(room - len(each.old), MIN_SHOWN_OF_A_HUNK)
    if is_notebook(path) and (cells := notebook.cells_in(view.found.text or "")):
        starts = notebook.first_lines(cells)
        hunks = [_in_its_cell(hunk, starts) for hunk in hunks]
    record = view.record
    if view.kind == "deleted" and (old := view.original):
        record.id = record.id or f"h{next(_numbers)}"
        hunks.append(_hunk(record.id, range(0), old, MAX_SHOWN_DELETION))
    file = ChangedFile(
        path=_name(path), hunks=tuple(hunks), kind=view.kind, by_command=view.by_command
    )
    if view.kind == "moved":
        return file.model_copy(update={"moved_from": encodable(str(record.moved_from))})
    return file


def _hunk(hunk_id: str, lines: range, old: str, room: int) -> Hunk:
    """Describe a hunk, with as much of the lines that it replaced as there is room for."""
    hunk = Hunk(id=hunk_id, line=lines.start, count=len(lines), old=old[:room])
    if len(old) <= room:
        return hunk
    return hunk.model_copy(update={"old": f"{hunk.old}…\n", "old_count": count_lines(old)})


def _in_its_cell(hunk: Hunk, starts: list[int]) -> Hunk:
    cell = max(bisect_right(starts, hunk.line) - 1, 0)
    return hunk.model_copy(update={"cell": cell, "cell_line": max(hunk.line - starts[cell], 0)})


def _findings(path: Path, view: FileView) -> list[Finding]:
    findings = []
    for finding, line in view.findings:
        finding.id = finding.id or f"f{next(_numbers)}"
        findings.append(
            Finding(id=finding.id, path=_name(path), line=line, message=finding.message)
        )
    return findings


def _name(path: Path) -> str:
    return untitled_uri(path) or str(path)
