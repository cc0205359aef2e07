"""Reads and writes streams from the loop itself.

Threads would make each message wait for the interpreter several times while a search runs.
asyncio's pipes take no files, and would make the streams non-blocking for all who share them.
"""

import asyncio
import os
import select
import stat
import sys
import time
from collections.abc import Callable

assert sys.platform != "win32"

_CHUNK_BYTES = 2**16


async def read_input(seconds: float | None) -> bytes | None:
    """Read some of standard input. Return no bytes at its end, and None if it stays silent."""
    mode = os.fstat(0).st_mode
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(0):
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        loop.add_reader(0, ready.set)
        try:
            async with asyncio.timeout(seconds):
                await ready.wait()
        except TimeoutError:
            return None
        finally:
            loop.remove_reader(0)
    return os.read(0, _CHUNK_BYTES)


class Reader:
    """Passes on a stream's bytes as they come."""

    def __init__(
        self, descriptor: int, receive: Callable[[bytes], None], hung_up: Callable[[], None]
    ) -> None:
        self._descriptor = descriptor
        self._receive = receive
        self._hung_up = hung_up
        self._loop = asyncio.get_running_loop()
        try:
            self._loop.add_reader(descriptor, self._read)
        except PermissionError:  # a file, which is always ready
            self._loop.call_soon(self._read_to_the_end)

    def close(self) -> None:
        self._loop.remove_reader(self._descriptor)

    def _read(self) -> bool:
        """Read once, and tell whether more can come."""
        try:
            data = os.read(self._descriptor, _CHUNK_BYTES)
        except OSError:
            data = b""
        if data:
            self._receive(data)
        else:
            self.close()
            self._hung_up()
        return bool(data)

    def _read_to_the_end(self) -> None:
        if self._read():
            self._loop.call_soon(self._read_to_the_end)


class Writer:
    """Writes what a stream has room for, and keeps the rest until it has more."""

    def __init__(self, descriptor: int, hung_up: Callable[[], None]) -> None:
        self._descriptor = descriptor
        self._hung_up = hung_up
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()

    def write(self, data: bytes) -> None:
        self._unsent += data
        self.flush(0)

    def flush(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        try:
            while self._unsent and self._has_room(max(deadline - time.monotonic(), 0)):
                written = os.write(self._descriptor, self._unsent[: select.PIPE_BUF])
                del self._unsent[:written]
        except OSError:
            self._unsent.clear()
            self._hung_up()
        if self._unsent:
            self._loop.add_writer(self._descriptor, self.flush, 0)
        else:
            self._loop.remove_writer(self._descriptor)

    def _has_room(self, seconds: float) -> bool:
        """Wait for room for PIPE_BUF bytes in a pipe or a socket. A terminal may have less."""
        _, writable, _ = select.select([], [self._descriptor], [], seconds)
        return bool(writable)
