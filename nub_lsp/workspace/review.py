"""All that is marked for the user to look at, by file."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from nub_lsp.core.events import ChangedFile, ChangesChanged, Emit, Finding, Hunk
from nub_lsp.workspace.diff import terminated
from nub_lsp.workspace.marks import Marked, Remark


class Review:
    def __init__(self, emit: Emit) -> None:
        self.files: dict[Path, Marked] = {}
        self.shown = ChangesChanged(files=())
        self._emit = emit
        self._changing: set[Path] = set()

    @contextlib.contextmanager
    def changing(self, path: Path) -> Iterator[None]:
        """Until nub's own edit is confirmed, it must not be taken for typing."""
        self._changing.add(path)
        try:
            yield
        finally:
            self._changing.discard(path)
            self._announce()

    def add(self, path: Path, before: str | None, after: str) -> None:
        self.caught_up(path, before).add(terminated(after))
        self.files[path].created |= before is None

    def caught_up(self, path: Path, text: str | None) -> Marked:
        file = self.files.setdefault(path, Marked(terminated(text or "")))
        if text is None:
            file.marks, file.remarks = [], []
        file.follow(terminated(text or ""))
        return file

    def follow(self, path: Path, text: str | None) -> None:
        if path in self.files and path not in self._changing:
            self.caught_up(path, text)
            self._announce()

    def set_findings(self, findings: Iterable[tuple[Path, str, Remark]]) -> None:
        """Each with its file's text. They replace those of the last review."""
        for file in self.files.values():
            file.remarks = []
        for path, text, remark in findings:
            self.caught_up(path, text).remarks.append(remark)
        self._announce()

    def hunks_of(self, path: Path | None, hunk: str | None) -> dict[Path, set[str]]:
        """The ids of one hunk, of one file's, or of all."""
        chosen = {
            each: {mark.id for mark in file.marks if hunk in (None, mark.id)}
            for each, file in self.files.items()
            if path in (None, each)
        }
        return {each: ids for each, ids in chosen.items() if ids}

    def drop(self, ids: Collection[str]) -> None:
        for file in self.files.values():
            file.marks = [mark for mark in file.marks if mark.id not in ids]
            file.remarks = [remark for remark in file.remarks if remark.id not in ids]
        self._announce()

    def _announce(self) -> None:
        self.files = {
            path: file
            for path, file in sorted(self.files.items())
            if file.marks or file.remarks or path in self._changing
        }
        files, findings = [], []
        for path, file in self.files.items():
            hunks = [
                Hunk(id=m.id, line=m.start, count=m.end - m.start, old=m.old) for m in file.marks
            ]
            if hunks:
                files.append(ChangedFile(path=str(path), hunks=tuple(hunks)))
            for remark in file.remarks:
                findings.append(Finding(path=str(path), **vars(remark)))
        if (now := ChangesChanged(files=tuple(files), findings=tuple(findings))) != self.shown:
            self.shown = now
            self._emit(now)
