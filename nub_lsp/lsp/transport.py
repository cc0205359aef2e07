"""The standard streams, served by the loop, which an editor that stops reading cannot block.

Threads would make each message wait for the interpreter several times while a search runs.
asyncio's pipes take no files, and would make the streams non-blocking for all who share them.
"""

import asyncio
import os
import select
import time
from collections.abc import Callable

from nub_lsp.lsp.rpc.framing import MessageSplitter

_LAST_WORDS_SECONDS = 0.5


class Stdio:
    def __init__(self, receive: Callable[[bytes], None], hung_up: Callable[[], None]) -> None:
        # From here on, a stray `print` goes to stderr and no child can inherit the protocol.
        self._incoming, self._outgoing = os.dup(0), os.dup(1)
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._loop = asyncio.get_running_loop()
        self._receive = receive
        self._hung_up = hung_up
        self._bodies = MessageSplitter()
        self._unsent = bytearray()
        try:
            self._loop.add_reader(self._incoming, self._read)
        except PermissionError:  # a file, which is always ready
            self._loop.call_soon(self._read_to_the_end)

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._send()

    def close(self) -> None:
        self._loop.remove_reader(self._incoming)
        self._send(until=time.monotonic() + _LAST_WORDS_SECONDS)

    def _read(self) -> bool:
        try:
            data = os.read(self._incoming, 2**16)
        except OSError:
            data = b""
        for body in self._bodies.feed(data):
            self._receive(body)
        if not data:
            self._loop.remove_reader(self._incoming)
            self._hung_up()
        return bool(data)

    def _read_to_the_end(self) -> None:
        if self._read():
            self._loop.call_soon(self._read_to_the_end)

    def _send(self, until: float = 0) -> None:
        try:
            while self._unsent and self._has_room(max(until - time.monotonic(), 0)):
                del self._unsent[: os.write(self._outgoing, self._unsent[: select.PIPE_BUF])]
        except OSError:
            self._unsent.clear()
            self._hung_up()
        if self._unsent:
            self._loop.add_writer(self._outgoing, self._send)
        else:
            self._loop.remove_writer(self._outgoing)

    def _has_room(self, patience: float) -> bool:
        """For PIPE_BUF bytes, in a pipe or a socket; a terminal may have less."""
        return bool(select.select([], [self._outgoing], [], patience)[1])
