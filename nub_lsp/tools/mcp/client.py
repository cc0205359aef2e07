"""The client of one configured server, which connects again when the server has died."""

import asyncio
import importlib
import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from nub_lsp.config.mcp import McpServer
from nub_lsp.core.display import clipped, escape_controls
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.tools.mcp.listing import Disconnected, McpListing, SessionLost

if TYPE_CHECKING:
    from nub_lsp.tools.mcp.connection import McpConnection

CLOSING_SECONDS = 3
MAX_COMPLAINT = 2_000

T = TypeVar("T")


class McpClient:
    """Keeps a connection to one server, and the last listing that the server gave."""

    def __init__(
        self, config: McpServer, root: Path, environ: Mapping[str, str], warn: Callable[[str], None]
    ) -> None:
        self.config = config
        self.root = root
        self.environ = environ
        self.listing: McpListing | None = None  # the latest, which outlasts its connection
        self.problem = ""  # why it is not connected
        self._warn = warn
        self._connection: McpConnection | None = None
        self._owner: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()  # connected, failed, or waited for long enough
        self._connected = False

    @property
    def is_connected(self) -> bool:
        connection = self._connection
        return self._connected and connection is not None and not connection.ended.is_set()

    @property
    def is_untried(self) -> bool:
        return not self._settled.is_set()

    async def connect(self) -> None:
        """Start it unless it runs, and wait up to its start-up timeout. A slow one carries on."""
        if self._connection and self._connection.ended.is_set():
            await self.stop()
        if not self._owner or self._owner.done():
            self._settled = asyncio.Event()
            self._owner = asyncio.create_task(self._own())
        await self._settled.wait()

    async def use(
        self, request: "Callable[[McpConnection], Awaitable[T]]", *, again: bool = True
    ) -> T:
        """Make a request, connecting first if need be. Repeat it only if it had no effect."""
        await self.connect()
        connection = self._connection
        if not connection or not self.is_connected:
            raise ToolError(self.describe(f"it is not available: {self.problem}"))
        try:
            return await request(connection)
        except Disconnected as error:
            connection.ended.set()
            if again and isinstance(error, SessionLost):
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
        await asyncio.wait([owner], timeout=CLOSING_SECONDS)
        if not owner.done():
            owner.cancel()  # its goodbye hangs
            await asyncio.wait([owner])
        self._settled.set()

    async def new_connection(self) -> "McpConnection":
        config = self.config.expanded(os.environ)
        # The library takes a second or more to load, and the editor must be answered meanwhile.
        module = await asyncio.to_thread(importlib.import_module, "nub_lsp.tools.mcp.connection")
        connection: McpConnection = module.McpConnection(config, self.root, self.environ)
        return connection

    def describe(self, text: str) -> str:
        """Return a message about this server, safe to show."""
        return escape_controls(f'mcp server "{self.config.name}": {self.clean(text)}')

    def clean(self, text: str) -> str:
        """Return the text clipped, and without the secrets of the server's configuration."""
        return clipped(self.config.without_secrets(text, os.environ), MAX_COMPLAINT)

    async def _own(self) -> None:
        """Open a connection and hold it until it ends. The library wants one task to do both."""
        try:
            self._connection = connection = await self.new_connection()
            timer = asyncio.get_running_loop().call_later(
                self.config.startup_timeout, self._stop_waiting, connection
            )
            try:
                async with connection.opened() as self.listing:
                    timer.cancel()
                    self._connected = True
                    self.problem = ""
                    for problem in self.listing.problems:
                        self._warn(self.describe(problem))
                    self._settled.set()
                    await connection.ended.wait()
                    self.problem = connection.exit_details or "the connection closed"
            finally:
                timer.cancel()
        except NubError as error:
            self._fail(str(error))
        except Exception as error:  # nobody awaits this task, so it would fail unseen
            self._fail(repr(error))
        finally:
            self._connection = None
            self._connected = False
            self._settled.set()

    def _stop_waiting(self, connection: "McpConnection") -> None:
        seconds = self.config.startup_timeout
        silence = f"no answer in {seconds:g} s (its `startup_timeout`), so nub goes on without it"
        self._fail("; ".join(filter(None, (silence, connection.exit_details))))
        self._settled.set()

    def _fail(self, problem: str) -> None:
        self.problem = problem
        self._warn(self.describe(problem))
