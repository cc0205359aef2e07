"""Keeps a language server's view of the files the same as nub's, unsaved text included."""

import asyncio
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import Workspace
from nub_lsp.workspace.disk import stamp_of
from nub_lsp.workspace.files import text_of
from nub_lsp.workspace.search.search import Search

MAX_OPEN_FILES = 150
MAX_NEW_FILES = 50
MAX_WATCHED_FILES = 100_000
MAX_FILES_IN_A_HURRY = 5_000  # an edit does not wait for the scan of a larger project
CREATED, CHANGED, DELETED = 1, 2, 3

_SUFFIXES = {
    "python": ".py .pyi",
    "typescript": ".ts .mts .cts",
    "typescriptreact": ".tsx",
    "javascript": ".js .mjs .cjs",
    "javascriptreact": ".jsx",
    "rust": ".rs",
    "cpp": ".cc .cxx .h .hh .hpp .hxx",
    "csharp": ".cs",
    "ruby": ".rb",
    "kotlin": ".kt .kts",
    "haskell": ".hs",
    "elixir": ".ex .exs",
    "ocaml": ".ml .mli",
    "shellscript": ".sh",
}
# LSP's name for a language, where that is not simply the suffix.
_LANGUAGE_IDS = {suffix: name for name, each in _SUFFIXES.items() for suffix in each.split()}


class _OpenFile(NamedTuple):
    text: str
    version: int
    stamp: object


class Mirror:
    """Opens, changes and closes files in one server, and tells it of changes on the disk."""

    def __init__(
        self,
        notify: Callable[[str, object], None],
        workspace: Workspace,
        folders: Collection[Path],
        covers: Callable[[Path], bool],
    ) -> None:
        self.changed_at = 0.0  # when the server was last told of a change to any text
        self._notify = notify
        self._workspace = workspace
        self._folders = folders
        self._covers = covers
        self._open: dict[Path, _OpenFile] = {}  # the one that was wanted last comes last
        self._stamps: dict[Path, object] | None = None
        self._one_at_a_time = asyncio.Lock()

    def version_of(self, path: Path) -> int | None:
        return self._open[path].version if path in self._open else None

    async def update(self, wanted: Collection[Path], *, in_a_hurry: bool = False) -> None:
        """Tell the server of all that has changed, and open the wanted files in it."""
        async with self._one_at_a_time:
            is_small = self._stamps is not None and len(self._stamps) <= MAX_FILES_IN_A_HURRY
            created = await self._report_changes_on_disk() if is_small or not in_a_hurry else []
            # Pyright finds a new file only after a while, unless it is opened.
            new = list(filter(self._covers, created))[:MAX_NEW_FILES]
            unsaved = filter(self._covers, self._workspace.unsaved())
            needed = dict.fromkeys([*new, *unsaved, *wanted])
            others = [path for path in self._open if path not in needed]
            surplus = max(len(others) + len(needed) - MAX_OPEN_FILES, 0)
            for path in others[:surplus]:
                self._close(path)
            for path in [*others[surplus:], *needed]:
                await self._send(path)

    async def _report_changes_on_disk(self) -> list[Path]:
        """Watch the disk for the server, as most expect, and return the files that are new."""
        paths: list[Path] = []
        for folder in self._folders:
            paths += await Search(folder, "", lambda _: True, {}).files(MAX_WATCHED_FILES)
        stamps: dict[Path, object] = await asyncio.to_thread(
            lambda: {path: stamp_of(path) for path in paths}
        )
        earlier = stamps if self._stamps is None else self._stamps
        self._stamps = stamps
        kinds = dict.fromkeys(earlier.keys() - stamps.keys(), DELETED)
        for path, stamp in stamps.items():
            if earlier.get(path) != stamp:
                kinds[path] = CHANGED if path in earlier else CREATED
        if kinds:
            changes = [{"uri": path.as_uri(), "type": kind} for path, kind in kinds.items()]
            self._notify("workspace/didChangeWatchedFiles", {"changes": changes})
        return [path for path, kind in kinds.items() if kind == CREATED]

    async def _send(self, path: Path) -> None:
        known = self._open.get(path)
        stamp = self._workspace.stamp(path)
        text = known.text if known and known.stamp == stamp else await self._read(path)
        if text is None:
            self._close(path)
            return
        version = known.version if known else 1
        document = {"uri": path.as_uri(), "version": version}
        if known is None:
            language = _LANGUAGE_IDS.get(path.suffix.lower(), path.suffix[1:].lower())
            document |= {"languageId": language, "text": text}
            self._notify("textDocument/didOpen", {"textDocument": document})
        elif text != known.text:
            document["version"] = version = version + 1
            change = {"textDocument": document, "contentChanges": [{"text": text}]}
            self._notify("textDocument/didChange", change)
            self.changed_at = time.monotonic()
        self._open.pop(path, None)
        self._open[path] = _OpenFile(text, version, stamp)

    async def _read(self, path: Path) -> str | None:
        try:
            return text_of(path, await self._workspace.read(path))
        except ToolError:  # a folder, or no text
            return None

    def _close(self, path: Path) -> None:
        if self._open.pop(path, None):
            self._notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})
