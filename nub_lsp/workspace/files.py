"""Reading and changing text through the Workspace port, without overwriting anything unseen."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.encoding import Decoded, decode
from nub_lsp.workspace.knowledge import Knowledge

ATTEMPTS = 5

Rewrite = Callable[[str | None], str]
"""From a file's text (None if there is no file) to its new text. Pure: it may run again."""

Remember = Callable[[Path, bytes | None, bytes], None]


@dataclass(frozen=True)
class Change:
    before: str | None
    after: str


class Files:
    """One session's dealings with files."""

    def __init__(self, workspace: Workspace, remember: Remember) -> None:
        self.workspace = workspace
        self.knowledge = Knowledge()
        self._remember = remember

    async def read(self, path: Path) -> str | None:
        data = await self.workspace.read(path)
        return None if data is None else _text_file(path, data).text

    async def change(self, path: Path, rewrite: Rewrite) -> Change:
        # An edit that is on its way to the editor cannot be called back, so see it through.
        changing = asyncio.ensure_future(self._change(path, rewrite))
        changing.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(changing)

    async def _change(self, path: Path, rewrite: Rewrite) -> Change:
        for _ in range(ATTEMPTS):
            old = await self.workspace.read(path)
            if old is None:
                change = Change(None, rewrite(None))
                new = Decoded("").encode(change.after)
            else:
                file = _text_file(path, old)
                change = Change(file.text, rewrite(file.text))
                new = file.encode(change.after)
            if new == old:
                return change
            self._remember(path, old, new)
            if await self.workspace.replace(path, old, new):
                return change
        raise ToolError(f"{path.name} keeps changing, so it was left alone; try again shortly")


def _text_file(path: Path, data: bytes) -> Decoded:
    if (file := decode(data)) is None:
        raise ToolError(f"{path.name} is a binary file")
    return file
