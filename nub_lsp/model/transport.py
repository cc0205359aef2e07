"""Carries httpx's requests to one server, with h11 on asyncio's streams.

httpx's own transport brings httpcore and anyio, which cost a tenth of nub's start and a third of a
step. It is kept for proxies.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator

import h11
import httpx

_IDLE_SECONDS = 4.0  # many servers hang up after 5
_MAX_HEAD_BYTES = 100 * 1024


class Direct(httpx.AsyncBaseTransport):
    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        self._connections: list[_Connection] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        seconds = request.extensions["timeout"]
        connection = self._idle() or await self._connect(request.url, seconds["connect"])
        try:
            return await connection.ask(request, seconds["read"])
        except BaseException:
            connection.hang_up()
            raise

    async def aclose(self) -> None:
        for connection in self._connections:
            connection.hang_up()

    def _idle(self) -> "_Connection | None":
        for connection in [each for each in self._connections if each.is_spent]:
            connection.hang_up()
            self._connections.remove(connection)
        return next((each for each in self._connections if each.idle_since), None)

    async def _connect(self, url: httpx.URL, seconds: float) -> "_Connection":
        host, port = url.raw_host.decode(), url.port or (443 if self._tls else 80)
        try:
            async with asyncio.timeout(seconds):
                streams = await asyncio.open_connection(
                    host, port, ssl=self._tls, happy_eyeballs_delay=0.25
                )
        except OSError as error:
            raise httpx.ConnectError(str(error)) from None
        self._connections.append(connection := _Connection(*streams))
        return connection


class _Connection(httpx.AsyncByteStream):
    """Also the body of its current answer."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.idle_since: float | None = None
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.CLIENT, _MAX_HEAD_BYTES)
        self._patience = 0.0

    @property
    def is_spent(self) -> bool:
        if self.idle_since and (
            self._reader.at_eof() or time.monotonic() - self.idle_since > _IDLE_SECONDS
        ):
            return True
        return self._writer.is_closing()

    async def ask(self, request: httpx.Request, patience: float) -> httpx.Response:
        self.idle_since, self._patience = None, patience
        target, headers = request.url.raw_path, request.headers.raw
        try:
            head = h11.Request(method=request.method, target=target, headers=headers)
            parts = (head, h11.Data(request.content), h11.EndOfMessage())
            # Not waited for: a server may refuse a request before it has read all of it.
            self._writer.write(b"".join(self._http.send(part) or b"" for part in parts))
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from None
        while not isinstance(event := await self._next_event(), h11.Response):
            pass  # such as 100 Continue
        return httpx.Response(event.status_code, headers=list(event.headers), stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._next_event(), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        is_whole = self._http.our_state is self._http.their_state is h11.DONE
        unsent, unread = self._writer.transport.get_write_buffer_size, self._http.trailing_data[0]
        if is_whole and not (unread or self._writer.is_closing() or unsent()):
            self._http.start_next_cycle()
            self.idle_since = time.monotonic()
        else:
            self.hang_up()

    def hang_up(self) -> None:
        self._writer.transport.abort()

    async def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                async with asyncio.timeout(self._patience):
                    data = await self._reader.read(2**16)
                if not data and self._http.their_state is h11.SEND_RESPONSE:
                    raise httpx.RemoteProtocolError("the server hung up without an answer")
                self._http.receive_data(data)
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None
        return event
