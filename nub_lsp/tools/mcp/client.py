"""One configured server, through its starts, its deaths and its end."""

import asyncio
import importlib
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from nub_lsp.config.mcp import McpServer
from nub_lsp.core.display import clipped, escape_controls
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.tools.mcp.offer import Disconnected, Forgotten, McpListing

if TYPE_CHECKING:
    from nub_lsp.tools.mcp.connection import McpConnection

CLOSING_SECONDS = 3
MAX_COMPLAINT = 2_000

T = TypeVar("T")


class McpClient:
    def __init__(
        self, config: McpServer, root: Path, environ: Mapping[str, str], warn: Callable[[str], None]
    ) -> None:
        self.config, self.root, self.environ = config, root, environ
        self.offer: McpListing | None = None  # the latest, which outlasts its connection
        self.problem = ""  # why it is not connected
        self._warn = warn
        self._link: McpConnection | None = None
        self._owner: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()  # connected, failed, or waited for long enough
        self._connected = False

    @property
    def is_connected(self) -> bool:
        return self._connected and self._link is not None and not self._link.ended.is_set()

    @property
    def is_untried(self) -> bool:
        return not self._settled.is_set()

    async def connect(self) -> None:
        """Start it unless it runs, and wait up to its start-up timeout. A slow one carries on."""
        if self._link and self._link.ended.is_set():
            await self.stop()
        if not self._owner or self._owner.done():
            self._settled = asyncio.Event()
            self._owner = asyncio.create_task(self._own())
        await self._settled.wait()

    async def use(
        self, request: "Callable[[McpConnection], Awaitable[T]]", *, again: bool = True
    ) -> T:
        await self.connect()
        if not (link := self._link) or not self.is_connected:
            raise ToolError(self.describe(f"it is not available: {self.problem}"))
        try:
            return await request(link)
        except Disconnected as error:
            link.ended.set()
            if again and isinstance(error, Forgotten):
                return await self.use(request, again=False)
            advice = "The request may have had an effect. The next one connects anew."
            raise ToolError(self.describe(f"{error}\n{advice}")) from None
        except ToolError as error:
            raise ToolError(self.describe(str(error))) from None

    async def stop(self) -> None:
        if not (owner := self._owner):
            return
        if not owner.cancelling():
            owner.cancel()
        if (await asyncio.wait([owner], timeout=CLOSING_SECONDS))[1]:
            owner.cancel()  # its goodbye hangs
            await asyncio.wait([owner])
        self._settled.set()

    async def new_link(self) -> "McpConnection":
        config = self.config.expanded(os.environ)
        # The library takes a second or more to load, and the editor must be answered meanwhile.
        module = await asyncio.to_thread(importlib.import_module, "nub_lsp.tools.mcp.connection")
        link: McpConnection = module.McpConnection(config, self.root, self.environ)
        return link

    def describe(self, text: str) -> str:
        return escape_controls(f'mcp server "{self.config.name}": {self.clean(text)}')

    def clean(self, text: str) -> str:
        return clipped(self.config.without_secrets(text, os.environ), MAX_COMPLAINT)

    async def _own(self) -> None:
        """The library wants a connection opened and closed by the same task."""
        try:
            self._link = link = await self.new_link()
            timer = asyncio.get_running_loop().call_later(
                self.config.startup_timeout, self._stop_waiting, link
            )
            try:
                async with link.opened() as self.offer:
                    timer.cancel()
                    self._connected, self.problem = True, ""
                    for problem in self.offer.problems:
                        self._warn(self.describe(problem))
                    self._settled.set()
                    await link.ended.wait()
                    self.problem = link.last_words or "the connection closed"
            finally:
                timer.cancel()
        except NubError as error:
            self._fail(str(error))
        except Exception as error:  # nobody awaits this task, so it would fail unseen
            self._fail(repr(error))
        finally:
            self._link, self._connected = None, False
            self._settled.set()

    def _stop_waiting(self, link: "McpConnection") -> None:
        seconds = self.config.startup_timeout
        silence = f"no answer in {seconds:g} s (its `startup_timeout`), so nub goes on without it"
        self._fail("; ".join(filter(None, (silence, link.last_words))))
        self._settled.set()

    def _fail(self, problem: str) -> None:
        self.problem = problem
        self._warn(self.describe(problem))
