"""Reads and writes streams in threads, as the loop cannot wait on those that nub inherits.

The threads are daemons, since one may be stuck in a read or a write when nub ends.
"""

import asyncio
import contextlib
import msvcrt
import os
import queue
import stat
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future

import pywintypes
import win32console
import win32pipe

assert sys.platform == "win32"

_CHUNK_BYTES = 2**16
_POLL_SECONDS = 0.01


async def read_input(seconds: float | None) -> bytes | None:
    """Read some of standard input. Return no bytes at its end, and None if it stays silent."""
    try:
        async with asyncio.timeout(seconds):
            while not _has_input():  # a read that has begun cannot be called off
                await asyncio.sleep(_POLL_SECONDS)
    except TimeoutError:
        return None
    if not is_console(0):
        return os.read(0, _CHUNK_BYTES)
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    _start_thread(lambda: line.set_result(_read_console_line()))
    return await asyncio.wrap_future(line)


def is_console(descriptor: int) -> bool:
    """Tell whether a stream is a console. `isatty` says so of the null device too."""
    try:
        handle = msvcrt.get_osfhandle(descriptor)
        win32console.PyConsoleScreenBufferType(handle).GetConsoleMode()
    except (OSError, pywintypes.error):
        return False
    return True


def _has_input() -> bool:
    if is_console(0):
        return msvcrt.kbhit()
    if not stat.S_ISFIFO(os.fstat(0).st_mode):
        return True
    try:
        _, waiting_bytes, _ = win32pipe.PeekNamedPipe(msvcrt.get_osfhandle(0), 0)
    except pywintypes.error:  # the writer has closed it
        return True
    return bool(waiting_bytes)


def _read_console_line() -> bytes:
    """Read through Python's console stream, which gives UTF-8 whatever the code page is."""
    with contextlib.suppress(OSError), open("CONIN$", "rb", buffering=0) as console:
        return console.read(_CHUNK_BYTES).replace(b"\r\n", b"\n")
    return b""


class Reader:
    """Passes on a stream's bytes as they come."""

    def __init__(
        self, descriptor: int, receive: Callable[[bytes], None], hung_up: Callable[[], None]
    ) -> None:
        self._receive = receive
        self._hung_up = hung_up
        self._is_open = True
        self._in_loop = _caller_in_loop()
        _start_thread(lambda: self._read_all(descriptor))

    def close(self) -> None:
        self._is_open = False

    def _read_all(self, descriptor: int) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(descriptor, _CHUNK_BYTES):
                self._in_loop(self._deliver, data)
        self._in_loop(self._hung_up)

    def _deliver(self, data: bytes) -> None:
        if self._is_open:
            self._receive(data)


class Writer:
    """Queues bytes for a stream, so that a peer that does not read holds up only a thread."""

    def __init__(self, descriptor: int, hung_up: Callable[[], None]) -> None:
        self._hung_up = hung_up
        self._queue: queue.SimpleQueue[bytes | threading.Event] = queue.SimpleQueue()
        self._in_loop = _caller_in_loop()
        _start_thread(lambda: self._write_all(descriptor))

    def write(self, data: bytes) -> None:
        self._queue.put(data)

    def flush(self, seconds: float) -> None:
        flushed = threading.Event()
        self._queue.put(flushed)
        flushed.wait(seconds)

    def _write_all(self, descriptor: int) -> None:
        with contextlib.suppress(OSError):
            while True:
                item = self._queue.get()
                if isinstance(item, threading.Event):
                    item.set()
                    continue
                rest = memoryview(item)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
        self._in_loop(self._hung_up)


def _start_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _caller_in_loop() -> Callable[..., None]:
    """Return a function by which a thread has the running loop make a call."""
    loop = asyncio.get_running_loop()

    def call(function: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(function, *arguments)

    return call
