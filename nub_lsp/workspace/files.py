"""Reading and changing files through the Workspace port, without overwriting anything unseen."""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from nub_lsp.core.errors import ToolError
from nub_lsp.core.events import Emit
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.encoding import Decoded, decode, to_lf
from nub_lsp.workspace.knowledge import Knowledge
from nub_lsp.workspace.marks import Mark
from nub_lsp.workspace.recorder import Recorder
from nub_lsp.workspace.review import Review

ATTEMPTS = 8

T = TypeVar("T")

Rewrite = Callable[[str | None], str]
"""From a file's text (None if there is no file) to its new text. It runs again after a race."""

Transform = Callable[[bytes | None], bytes | None]


@dataclass(frozen=True)
class Change:
    before: str | None
    after: str


class Files:
    def __init__(self, workspace: Workspace, recorder: Recorder, emit: Emit) -> None:
        self.workspace = workspace
        self.recorder = recorder
        self.knowledge = Knowledge()
        self.review = Review(emit)
        self._one_at_a_time = asyncio.Lock()
        self._under_way: set[asyncio.Task[Any]] = set()

    async def read(self, path: Path) -> str | None:
        return text_of(path, await self.workspace.read(path))

    async def change(self, path: Path, rewrite: Rewrite) -> Change:
        """The agent's own change: journalled, and marked for review."""
        tried: list[Change] = []

        def transform(old: bytes | None) -> bytes:
            before = text_of(path, old)
            tried.append(Change(before, rewrite(before)))
            return encoded_like(old, tried[-1].after)

        async def work() -> Change:
            await self._swap(path, transform, journalled=True)
            if tried[-1].before != tried[-1].after:
                self.recorder.changed.add(path)
            self.review.add(path, tried[-1].before, to_lf(tried[-1].after))
            return tried[-1]

        return await self._see_through(path, work())

    async def restore(self, path: Path, transform: Transform) -> None:
        """The user's undo or redo."""

        async def work() -> None:
            file = decode((data := await self._swap(path, transform)) or b"")
            self.review.caught_up(path, file.text if file and data is not None else None)

        await self._see_through(path, work())

    async def revert(self, path: Path, ids: Collection[str]) -> list[Mark]:
        """Returns the hunks that had to stay because the user has typed in them."""
        stuck: list[Mark] = []

        def transform(old: bytes | None) -> bytes | None:
            file = self.review.caught_up(path, before := text_of(path, old))
            text, stuck[:] = file.reverted(ids)
            if before is None or (file.created and not text):
                return None
            is_open_ended = before[-1:] not in ("", "\n")
            return encoded_like(old, text.removesuffix("\n") if is_open_ended else text)

        async def work() -> None:
            text = text_of(path, await self._swap(path, transform))
            self.review.drop(set(ids) - {mark.id for mark in stuck})
            self.review.caught_up(path, text)

        await self._see_through(path, work())
        return stuck

    async def aclose(self) -> None:
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=0.5)

    async def _see_through(self, path: Path, work: Coroutine[Any, Any, T]) -> T:
        """An edit that is on its way to the editor cannot be called back, even by a cancel."""

        async def alone() -> T:
            async with self._one_at_a_time:
                with self.review.changing(path):
                    return await work

        task = asyncio.create_task(alone())
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _swap(
        self, path: Path, transform: Transform, journalled: bool = False
    ) -> bytes | None:
        for _ in range(ATTEMPTS):
            old = await self.workspace.read(path)
            if (new := transform(old)) == old:
                return new
            strike = self.recorder.ahead(path, old, new) if journalled else lambda: None
            try:
                if await self.workspace.replace(path, old, new):
                    return new
            except ToolError:
                if await self.workspace.read(path) == old:
                    strike()
                raise
            strike()
        raise ToolError(f"{path.name} keeps changing, so it was left alone; try again shortly")


def text_of(path: Path, data: bytes | None) -> str | None:
    if data is None:
        return None
    if (file := decode(data)) is None:
        raise ToolError(f"{path.name} is a binary file")
    return file.text


def encoded_like(old: bytes | None, text: str) -> bytes:
    return (decode(old or b"") or Decoded("")).encode(text)
