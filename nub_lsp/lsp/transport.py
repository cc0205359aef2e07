"""LSP framing on the standard streams, in threads, so that neither end can block the loop."""

import asyncio
import contextlib
import os
import queue
import re
import threading
from collections.abc import Callable
from typing import BinaryIO

MAX_MESSAGE_BYTES = 256 * 2**20
_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})\s*$", re.IGNORECASE)


class Stdio:
    def __init__(self, receive: Callable[[bytes], None], hung_up: Callable[[], None]) -> None:
        # From here on, a stray `print` goes to stderr and no child can inherit the protocol.
        incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.dup(1)
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._loop = asyncio.get_running_loop()
        self._receive = receive
        self._hung_up = hung_up
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_all, args=[outgoing], daemon=True)
        self._writer.start()
        threading.Thread(target=self._read_all, args=[incoming], daemon=True).start()

    def write(self, data: bytes) -> None:
        self._outbox.put(data)

    def close(self) -> None:
        self._outbox.put(None)
        self._writer.join(timeout=0.5)

    def _read_all(self, stream: BinaryIO) -> None:
        length = None
        with contextlib.suppress(OSError):
            while line := stream.readline(2**16):
                # Searched for, not matched: after a wrong length, junk precedes the header.
                if header := _LENGTH.search(line):
                    length = int(header[1])
                elif length is not None and not line.strip():
                    body = stream.read(length) if length <= MAX_MESSAGE_BYTES else b""
                    self._in_loop(self._receive, body)
                    length = None
        self._in_loop(self._hung_up)

    def _write_all(self, descriptor: int) -> None:
        try:
            while (data := self._outbox.get()) is not None:
                rest = memoryview(data)
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
        except OSError:
            self._in_loop(self._hung_up)

    def _in_loop(self, function: Callable[..., None], *arguments: bytes) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(function, *arguments)
