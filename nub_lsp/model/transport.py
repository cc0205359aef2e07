"""Carries httpx's requests to one server, with h11 on asyncio.

httpx's own transport brings httpcore and anyio, which are slow to load. It is kept for proxies.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from typing import cast

import h11
import httpx

_IDLE_SECONDS = 4.0  # many servers hang up after 5
_MAX_HEAD_BYTES = 100 * 1024
_READ_AHEAD_BYTES = 2**20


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
        for connection in self._connections:
            if connection.idle_since and time.monotonic() - connection.idle_since > _IDLE_SECONDS:
                connection.hang_up()
        self._connections = [each for each in self._connections if each.is_open]
        return next((each for each in self._connections if each.idle_since), None)

    async def _connect(self, url: httpx.URL, seconds: float) -> "_Connection":
        host, port = url.raw_host.decode(), url.port or (443 if self._tls else 80)
        try:
            async with asyncio.timeout(seconds):
                _, connection = await asyncio.get_running_loop().create_connection(
                    _Connection, host, port, ssl=self._tls, happy_eyeballs_delay=0.25
                )
        except OSError as error:
            raise httpx.ConnectError(str(error)) from None
        self._connections.append(connection)
        return connection


class _Connection(asyncio.Protocol, httpx.AsyncByteStream):
    """Also the body of its current answer.

    asyncio's streams would drop what they have read when a reset follows it.
    """

    def __init__(self) -> None:
        self.is_open = True
        self.idle_since: float | None = None
        self._http = h11.Connection(h11.CLIENT, _MAX_HEAD_BYTES)
        self._patience = 0.0
        self._news = asyncio.Event()
        self._read_ahead = 0
        self._error: Exception | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.idle_since:  # it answers nothing, and must not be taken for the next answer
            self.hang_up()
            return
        self._http.receive_data(data)
        self._news.set()
        self._read_ahead += len(data)
        if self._read_ahead > _READ_AHEAD_BYTES:
            self._socket.pause_reading()

    def eof_received(self) -> None:
        self.hang_up()

    def connection_lost(self, error: Exception | None) -> None:
        self.is_open, self._error = False, error
        self._news.set()

    def hang_up(self) -> None:
        if self.is_open:
            self.is_open = False
            self._socket.abort()

    async def ask(self, request: httpx.Request, patience: float) -> httpx.Response:
        self.idle_since, self._patience = None, patience
        target, headers = request.url.raw_path, request.headers.raw
        try:
            head = h11.Request(method=request.method, target=target, headers=headers)
            parts = (head, h11.Data(request.content), h11.EndOfMessage())
            # Not waited for: a server may refuse a request before it has read all of it.
            self._socket.write(b"".join(self._http.send(part) or b"" for part in parts))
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
        is_clean = is_whole and not self._http.trailing_data[0]
        if is_clean and self.is_open and not self._socket.get_write_buffer_size():
            self._http.start_next_cycle()
            self.idle_since = time.monotonic()
            self._socket.resume_reading()
        else:
            self.hang_up()

    async def _next_event(self) -> object:
        try:
            while (event := self._http.next_event()) is h11.NEED_DATA:
                await self._more()
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None
        return event

    async def _more(self) -> None:
        if self.is_open:
            self._news.clear()
            self._read_ahead = 0
            self._socket.resume_reading()
            async with asyncio.timeout(self._patience):
                await self._news.wait()
        elif self._error:
            raise httpx.ReadError(str(self._error))
        elif self._http.their_state is h11.SEND_RESPONSE:
            raise httpx.RemoteProtocolError("the server hung up without an answer")
        else:
            self._http.receive_data(b"")
