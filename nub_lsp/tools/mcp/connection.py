"""One connection to a server. The library's types and exceptions go no further than this."""

import asyncio
import logging
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, types
from mcp.client import oauth
from mcp.shared import exceptions
from pydantic import ValidationError

from nub_lsp.config.mcp import McpServer
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ToolError
from nub_lsp.core.record import Json
from nub_lsp.platform.tls import is_untrusted
from nub_lsp.tools.base import Outcome
from nub_lsp.tools.mcp import content, http
from nub_lsp.tools.mcp.discovery import discover, mend_tool_list
from nub_lsp.tools.mcp.listing import Disconnected, McpListing, SessionLost
from nub_lsp.tools.mcp.stdio import ExitReport, stdio_transport

PATIENCE_SECONDS = 300  # for any request but a call; a first start may download the server

for _name in ("mcp", "client"):  # they log, with a traceback, what we report in a sentence
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class McpConnection:
    """Every method raises ToolError. One task opens and closes it; any may use it."""

    _client: Client

    def __init__(self, server: McpServer, root: Path, environ: Mapping[str, str]) -> None:
        self.ended = asyncio.Event()
        self._server = server
        self._root = root
        self._environ = environ
        self._exit_report = ExitReport(self.ended.set)
        self._refusals: list[int] = []  # the HTTP status of the last request, if it failed

    @property
    def exit_details(self) -> str:
        """How a process ended, if it has, and the end of its stderr."""
        return str(self._exit_report)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[McpListing]:
        """Connect, and yield what the server offers."""
        with self._translating():
            async with AsyncExitStack() as stack:
                # The old handshake goes first: a new server refuses it at once, whereas an old
                # one may answer the new protocol's probe with silence, or die of it.
                try:
                    self._client = await stack.enter_async_context(self._connection("legacy"))
                except Exception as error:
                    if type(_cause(error)) is not exceptions.MCPError:
                        raise
                    self.ended.clear()
                    self._client = await stack.enter_async_context(self._connection("auto"))
                yield await discover(self._client, self._server)

    async def call(
        self, tool: str, arguments: Json, overflow: Path, show: Callable[[str], None]
    ) -> Outcome:
        """Call a tool. `show` gets its progress, and a long result is kept in `overflow`."""

        async def report(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(f"{message or count}\n")

        seconds = self._server.timeout
        with self._translating():
            try:
                result = await self._client.call_tool(tool, arguments, seconds, report)
            except exceptions.RequestTimeoutError:
                raise ToolError(
                    f"no answer in {seconds:g} s (its `timeout`); the call may have had an effect"
                ) from None
        return await asyncio.to_thread(
            content.outcome_of, content.parts_of(result), overflow, is_error=result.is_error
        )

    async def prompt(self, name: str, arguments: dict[str, str], overflow: Path) -> Outcome:
        with self._translating():
            messages = (await self._client.get_prompt(name, arguments)).messages
        dialogue = any(message.role != "user" for message in messages)
        parts: list[content.Part] = []
        for message in messages:
            parts += [f"[{message.role}]", message.content] if dialogue else [message.content]
        return await asyncio.to_thread(content.outcome_of, parts, overflow)

    async def resource(self, uri: str, overflow: Path) -> Outcome:
        with self._translating():
            result = await self._client.read_resource(uri)
        return await asyncio.to_thread(content.outcome_of, result.contents, overflow)

    async def log_in(self, open_url: Callable[[str], Awaitable[None]]) -> None:
        with self._translating():
            if http.has_own_credentials(self._server):
                raise ToolError("it has credentials in its configuration; remove them to log in")
            await http.authorisation(self._server, open_url).authorize()

    async def log_out(self) -> bool:
        """Forget the tokens, and tell whether there were any."""
        with self._translating():
            auth = http.authorisation(self._server)
            tokens = await auth.get_tokens()
            await auth.delete_tokens()
        return tokens is not None

    def transport(self) -> Any:
        if self._server.url:
            return http.http_transport(self._server, self._refusals)
        return stdio_transport(self._server, self._root, self._environ, self._exit_report)

    def _connection(self, mode: str) -> Client:
        return Client(
            self.transport(),
            mode=mode,
            client_info=types.Implementation(name="nub", version=version("nub-lsp")),
            read_timeout_seconds=max(PATIENCE_SECONDS, self._server.startup_timeout),
            validate_tool_results=False,  # the model can use a result that misses its schema
            middleware=[mend_tool_list],
            cache=None,
        )

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turn any exception into a ToolError that says what went wrong."""
        try:
            yield
        except Exception as error:
            raise self._explain(_cause(error)) from error

    def _explain(self, error: BaseException) -> ToolError:
        match error:
            case ToolError():
                return error
            case oauth.AuthorizationRequiredError():
                name = shlex.quote(self._server.name)
                return ToolError(f"it needs a login; run `nub mcp login {name}`")
            case oauth.PreRegistrationRequiredError():
                return ToolError(
                    f"{error.issuer} does not let clients register themselves; register one "
                    "there and put it in the server's `oauth` table"
                )
            case oauth.OAuthError():
                return ToolError(": ".join(filter(None, (str(error), error.description))))
            case exceptions.SessionNotFoundError():
                return SessionLost("it has lost the connection's session")
            case exceptions.ConnectionClosedError() if error.__cause__ and self._server.url:
                return self._explain(error.__cause__)
            case exceptions.ConnectionClosedError():
                return Disconnected(self.exit_details or "the connection closed")
            case httpx2.LocalProtocolError():  # its text would quote the header
                return ToolError("one of its `headers` holds a character that HTTP forbids")
            case httpx2.ConnectError() if is_untrusted(error):
                remedy = "for a private CA, set ca_file on the server"
                return Disconnected(f"it is not trusted ({error}); {remedy}")
            case httpx2.TransportError():
                return Disconnected(f"cannot reach it: {str(error) or type(error).__name__}")
            case exceptions.MCPError() if self._refusals:
                status = self._refusals[0]
                advice = "; check its `headers`" if status in (401, 403) else ""
                return ToolError(f"HTTP {status}: {error}{advice}")
            case ValidationError():
                first = error.errors()[0]
                place = ".".join(map(str, first["loc"]))
                return ToolError(f"its answer is malformed at {place}: {first['msg']}")
        return ToolError(one_line(str(error), 2_000) or type(error).__name__)


def _cause(error: BaseException) -> BaseException:
    """Unwrap the exception groups that the library's task groups put around an error."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
