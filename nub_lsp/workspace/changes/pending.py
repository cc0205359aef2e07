"""All that is marked for the user to look at, by file."""

import asyncio
import contextlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from nub_lsp.core.events import ChangedFile, ChangesChanged, Emit, Finding, Hunk
from nub_lsp.workspace.changes.marks import TrackedFile, TrackedFinding
from nub_lsp.workspace.text.diff import terminated

ANNOUNCED_AT_ONCE = 100  # files
DELAY_PER_FILE = 0.001  # seconds


class PendingChanges:
    """Each announcement lists every mark, so with many files, those of quick edits are gathered."""

    def __init__(self, emit: Emit) -> None:
        self.files: dict[Path, TrackedFile] = {}
        self._emit = emit
        self._changing: set[Path] = set()
        self._touched: set[Path] = set()  # since their entries were made
        self._hunks: dict[Path, ChangedFile] = {}
        self._findings: dict[Path, list[Finding]] = {}
        self._shown = ChangesChanged(files=())
        self._is_outdated = False
        self._timer: asyncio.TimerHandle | None = None

    @property
    def shown(self) -> ChangesChanged:
        """All marks, as clients know them."""
        self.flush()
        return self._shown

    def hunks_in(self, path: Path) -> tuple[Hunk, ...]:
        return self._hunks[path].hunks if path in self._hunks else ()

    def findings_in(self, path: Path) -> list[Finding]:
        return self._findings.get(path, [])

    @contextlib.contextmanager
    def changing(self, path: Path) -> Iterator[None]:
        """Until nub's own edit is confirmed, it must not be taken for typing."""
        self._changing.add(path)
        try:
            yield
        finally:
            self._changing.discard(path)
            self._touched.add(path)
            self._announce()

    @contextlib.contextmanager
    def moving(self, new_paths: Mapping[Path, Path]) -> Iterator[None]:
        """Carry the marks along, once the move in this block has succeeded."""
        carried = {old: self.files.pop(old) for old in new_paths if old in self.files}
        try:
            yield
            carried = {new_paths[old]: file for old, file in carried.items()}
        finally:
            self.files |= carried
            self._touched.update(new_paths, carried)
            self._announce()

    def add(self, path: Path, before: str | None, after: str) -> None:
        self.caught_up(path, before).add(terminated(after))
        self.files[path].created |= before is None

    def caught_up(self, path: Path, text: str | None) -> TrackedFile:
        file = self.files.setdefault(path, TrackedFile(terminated(text or "")))
        self._touched.add(path)
        if text is None:
            file.marks, file.remarks = [], []
        file.follow(terminated(text or ""))
        return file

    def follow(self, path: Path, text: str | None) -> None:
        if path in self.files and path not in self._changing:
            self.caught_up(path, text)
            self._announce()

    def set_findings(self, findings: Iterable[tuple[Path, str, TrackedFinding]]) -> None:
        """Each with its file's text. They replace those of the last review."""
        for file in self.files.values():
            file.remarks = []
        self._touched.update(self._findings)
        for path, text, remark in findings:
            self.caught_up(path, text).remarks.append(remark)
        self._announce()
        self.flush()

    def hunks_of(self, path: Path | None, hunk: str | None) -> dict[Path, set[str]]:
        """The ids of one hunk, of one file's, or of all."""
        chosen = {
            each: {mark.id for mark in file.marks if hunk in (None, mark.id)}
            for each, file in self.files.items()
            if path in (None, each)
        }
        return {each: ids for each, ids in chosen.items() if ids}

    def drop(self, ids: Collection[str]) -> None:
        for path, file in self.files.items():
            marks = [mark for mark in file.marks if mark.id not in ids]
            remarks = [remark for remark in file.remarks if remark.id not in ids]
            if (marks, remarks) != (file.marks, file.remarks):
                file.marks, file.remarks = marks, remarks
                self._touched.add(path)
        self._announce()
        self.flush()

    def flush(self) -> None:
        """Announces now whatever is waiting to be announced."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._is_outdated:
            return
        self._is_outdated = False
        files = [self._hunks[path] for path in sorted(self._hunks, key=lambda path: path.parts)]
        findings = [each for path in sorted(self._findings) for each in self._findings[path]]
        self._shown = ChangesChanged(files=tuple(files), findings=tuple(findings))
        self._emit(self._shown)

    def _announce(self) -> None:
        while self._touched:
            self._update_entries(self._touched.pop())
        if len(self.files) <= ANNOUNCED_AT_ONCE:
            self.flush()
        elif self._is_outdated and not self._timer:
            delay = len(self.files) * DELAY_PER_FILE
            self._timer = asyncio.get_running_loop().call_later(delay, self.flush)

    def _update_entries(self, path: Path) -> None:
        file = self.files.get(path, TrackedFile(""))
        if not (file.marks or file.remarks or path in self._changing):
            self.files.pop(path, None)
        hunks = tuple(
            Hunk(id=mark.id, line=mark.start, count=mark.end - mark.start, old=mark.shown_old)
            for mark in file.marks
        )
        findings = [Finding(path=str(path), **vars(remark)) for remark in file.remarks]
        if (hunks, findings) == (self.hunks_in(path), self.findings_in(path)):
            return
        self._is_outdated = True
        self._hunks.pop(path, None)
        self._findings.pop(path, None)
        if hunks:
            self._hunks[path] = ChangedFile(path=str(path), hunks=hunks)
        if findings:
            self._findings[path] = findings
