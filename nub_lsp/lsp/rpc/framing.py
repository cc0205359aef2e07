"""Splits the bytes that an editor sends into messages, and frames the ones that nub sends."""

import re
from collections.abc import Iterator

from nub_lsp.platform.memory import give_back_free_memory

MAX_MESSAGE_BYTES = 256 * 2**20
_LARGE_MESSAGE_BYTES = 2**20
_MAX_HEADER_BYTES = 1024
# It is searched for, not matched: after a wrong length, junk precedes the header.
_CONTENT_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})\s*$", re.IGNORECASE)


def framed(body: bytes) -> bytes:
    """Return a message's body behind its header."""
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class MessageSplitter:
    """Finds the bodies of messages, however their bytes arrive.

    A body that is too large comes out empty, and its bytes are passed over as junk.
    """

    def __init__(self) -> None:
        self._data = bytearray()
        self._length = 0  # of the next body
        self._has_length = False
        self._is_in_body = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Take more bytes, and yield each body that is now complete."""
        self._data += data
        while self._read_headers() and len(self._data) >= self._length:
            self._has_length = False
            self._is_in_body = False
            yield self._take(self._length)

    def _read_headers(self) -> bool:
        """Consume lines up to the start of a body, and tell whether it was reached."""
        while not self._is_in_body:
            line_end = self._data.find(b"\n")
            if line_end < 0:
                del self._data[:-_MAX_HEADER_BYTES]
                return False
            line = self._take(line_end + 1)
            if header := _CONTENT_LENGTH.search(line):
                length = int(header[1])
                self._length = length if length <= MAX_MESSAGE_BYTES else 0
                self._has_length = True
                if self._length > _LARGE_MESSAGE_BYTES:
                    give_back_free_memory()  # which also keeps its copies from leaving holes
            elif self._has_length and not line.strip():
                self._is_in_body = True
        return True

    def _take(self, count: int) -> bytes:
        taken = bytes(self._data[:count])
        del self._data[:count]
        return taken
