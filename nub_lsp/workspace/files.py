"""Reading and changing files through the Workspace port, without overwriting anything unseen."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError, UnconfirmedError
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.changes.marks import TrackedHunk
from nub_lsp.workspace.changes.pending import PendingChanges
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.disk import within_memory
from nub_lsp.workspace.seen import SeenFiles
from nub_lsp.workspace.text.encoding import Decoded, decode, to_lf

ATTEMPTS = 8

Rewrite = Callable[[str | None], str]
"""From a file's text (None if there is no file) to its new text. It runs again after a race."""

Transform = Callable[[bytes | None], bytes | None]


class Change(NamedTuple):
    before: str | None
    after: str
    note: str = ""  # for the model, about the file's encoding


class Files:
    def __init__(self, workspace: Workspace, recorder: Recorder, emit: Emit) -> None:
        self.workspace = workspace
        self.recorder = recorder
        self.seen = SeenFiles()
        self.review = PendingChanges(emit)
        self._one_at_a_time = asyncio.Lock()

    async def read(self, path: Path) -> str | None:
        with within_memory(path):
            text = text_of(path, await self.workspace.read(path))
        return text and self.seen.shared(path, text)

    async def change(self, path: Path, rewrite: Rewrite) -> Change:
        """The agent's own change: journalled, and marked for review."""
        tried: list[Change] = []

        def transform(old: bytes | None) -> bytes:
            file = decoded(path, old or b"")
            file = file._replace(raw=self.seen.shared(path, file.raw))
            before = None if old is None else self.seen.shared(path, file.text)
            tried[:] = [Change(before, rewrite(before), file.note)]
            return file.encode(tried[0].after)

        async with self._changing(path):
            await self._swap(path, transform, journalled=True)
            change = tried[-1]
            if change.before != change.after:
                self.recorder.changed.add(path)
            self.review.add(path, change.before, to_lf(change.after))
        return change

    async def restore(self, path: Path, transform: Transform) -> None:
        """The user's undo or redo."""
        async with self._changing(path):
            file = decode((data := await self._swap(path, transform)) or b"")
            self.review.caught_up(path, file.text if file and data is not None else None)

    async def revert(self, path: Path, ids: Collection[str]) -> list[TrackedHunk]:
        """Returns the hunks that had to stay because the user has typed in them."""
        stuck: list[TrackedHunk] = []

        def transform(old: bytes | None) -> bytes | None:
            file = self.review.caught_up(path, before := text_of(path, old))
            text, stuck[:] = file.reverted(ids)
            if before is None or (file.created and not text):
                return None
            is_open_ended = before[-1:] not in ("", "\n")
            return encoded_like(old, text.removesuffix("\n") if is_open_ended else text)

        async with self._changing(path):
            text = text_of(path, await self._swap(path, transform))
            self.review.drop(set(ids) - {mark.id for mark in stuck})
            self.review.caught_up(path, text)
        return stuck

    @contextlib.asynccontextmanager
    async def _changing(self, path: Path) -> AsyncIterator[None]:
        async with self._one_at_a_time:
            with self.review.changing(path):
                yield

    async def _swap(
        self, path: Path, transform: Transform, journalled: bool = False
    ) -> bytes | None:
        for _ in range(ATTEMPTS):
            with within_memory(path):
                old = await self.workspace.read(path)
                new = transform(old)
            is_news = journalled and new != old
            entry_ids = self.recorder.record_before_write(path, old, new) if is_news else []
            try:
                if await self.workspace.replace(path, old, new):
                    return new
            except ToolError as error:
                if not isinstance(error, UnconfirmedError):
                    self.recorder.discard(entry_ids)
                raise
            self.recorder.discard(entry_ids)
        raise ToolError(f"{path.name} keeps changing, so it was left alone; try again shortly")


def text_of(path: Path, data: bytes | None) -> str | None:
    return None if data is None else decoded(path, data).text


def decoded(path: Path, data: bytes) -> Decoded:
    with within_memory(path):
        file = decode(data)
    if file is None:
        raise ToolError(f"{path.name} is a binary file")
    return file


def encoded_like(old: bytes | None, text: str) -> bytes:
    return (decode(old or b"") or Decoded("")).encode(text)
