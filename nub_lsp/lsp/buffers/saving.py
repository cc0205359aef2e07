"""Brings buffers and their files back together: by a plugin, or else by asking the user."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path

from nub_lsp.core import untitled
from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import User
from nub_lsp.core.prompt import CANCEL, Prompt
from nub_lsp.lsp.buffers.document import Document, SyncState
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc

RUN_ANYWAY = "Run anyway"
PLUGIN_SECONDS = 10
REPORT_SECONDS = 0.3
BY_ITSELF_SECONDS = 1  # for an auto-save or an auto-reload

Ask = Callable[[Prompt], Awaitable[str | None]]


class BufferSaver:
    """Gets buffers saved before a command, and reloaded before an edit."""

    def __init__(self, rpc: Rpc, client: ClientFeatures, documents: Documents, ask: Ask) -> None:
        self.edited: set[Path] = set()  # the buffers that hold unsaved edits of nub's
        # This finds those that an earlier server edited.
        self.edited_earlier: Callable[[], Awaitable[set[Path]]] = _none
        self._rpc = rpc
        self._client = client
        self._documents = documents
        self._ask = ask

    async def save(self, uris: list[str]) -> None:
        if files := [uri for uri in uris if not uri.startswith(untitled.SCHEME)]:
            await self._ask_plugin("nub/save", files)

    async def before_command(self, user: User) -> None:
        """Get the buffers saved that hold edits of nub's, as a command sees only the disk."""
        self.edited |= await self.edited_earlier()
        if self._unsaved():
            await self._save_edited(user)
        self.edited = {document.path for document in self._unsaved()}

    async def _save_edited(self, user: User) -> None:
        await self.save([document.uri for document in self._unsaved()])
        if await self._documents.until(lambda: not self._unsaved(), BY_ITSELF_SECONDS):
            return
        names = ", ".join(document.path.name for document in self._unsaved())
        title = f"Save {names}, so that the command sees nub's edit. It runs as soon as you do."
        if not await self._wait_for_user(user.ask, title, lambda: not self._unsaved(), RUN_ANYWAY):
            raise ToolError(
                f"not run: the user chose not to save {names}, so it would not have seen your edit"
            )

    async def offer_reload(self, document: Document) -> None:
        await self._ask_plugin("nub/reload", [document.uri])

    async def reload(self, document: Document) -> None:
        """Get a buffer reloaded, by a plugin or by the user, or else raise ToolError."""

        def is_fresh() -> bool:
            return not document.is_open or document.sync_state() is not SyncState.STALE

        await self.offer_reload(document)
        name = document.path.name
        title = f"Reload {name}: it has changed on disk. nub edits it as soon as you do."
        if await self._documents.until(is_fresh, BY_ITSELF_SECONDS):
            return
        if not await self._wait_for_user(self._ask, title, is_fresh):
            raise ToolError(
                f"{name} has changed on disk and the editor still shows the old text, so nothing "
                "was changed; the user has to reload it first"
            )

    def did_save(self) -> None:
        """Forget the buffers whose edits are now on disk. What is typed later is not nub's."""
        still_unsaved = {document.path for document in self._unsaved()}
        being_edited = {
            each.path for each in self._documents if each.editing and not each.editing.done()
        }
        self.edited = still_unsaved | (self.edited & being_edited)

    async def saved_since(self, time_ns: int, paths: Collection[Path]) -> Mapping[Path, bytes]:
        """Return what the editor last wrote to these files since then, even if it closed them."""

        def saves() -> dict[Path, bytes]:
            for document in self._documents:
                if document.path in paths:
                    document.sync_state()  # which notices a save that was not announced
            return {
                document.path: document.last_save.file.data or b""
                for document in (*self._documents.lately_closed, *self._documents)
                if document.path in paths
                and document.last_save
                and document.last_save.time_ns >= time_ns
            }

        # The disk can show a save before the editor's messages about it arrive.
        open_paths = {document.path for document in self._documents if document.path in paths}
        await self._documents.until(lambda: open_paths <= saves().keys(), REPORT_SECONDS)
        return saves()

    def _unsaved(self) -> list[Document]:
        files = sorted(path for path in self.edited if not untitled.untitled_uri(path))
        found = filter(None, map(self._documents.at, files))
        return [
            each for each in found if each.sync_state() in (SyncState.UNSAVED, SyncState.DIVERGED)
        ]

    async def _ask_plugin(self, method: str, uris: list[str]) -> None:
        """Send a request to the plugin, and ignore its answer: the buffers tell what happened."""
        if self._client.save:
            with contextlib.suppress(Refused, TimeoutError):
                async with asyncio.timeout(PLUGIN_SECONDS):
                    await self._rpc.ask(method, {"uris": uris})

    async def _wait_for_user(
        self, ask: Ask, title: str, done: Callable[[], bool], *or_else: str
    ) -> bool:
        """Ask until `done` holds. Return False if the user picks none of `or_else` before that."""
        prompt = Prompt(kind="choice", title=title, choices=(CANCEL, *or_else))
        asking = asyncio.ensure_future(ask(prompt))
        try:
            await self._documents.until(lambda: asking.done() or done())
            return done() or asking.result() in or_else
        finally:
            asking.cancel()


async def _none() -> set[Path]:
    return set()
