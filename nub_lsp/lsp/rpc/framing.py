"""From the bytes that an editor sends to the bodies of its messages."""

import re
from collections.abc import Iterator

MAX_MESSAGE_BYTES = 256 * 2**20
_LONGEST_HEADER = 1024
# Searched for, not matched: after a wrong length, junk precedes the header.
_LENGTH = re.compile(rb"content-length:\s*(\d{1,18})\s*$", re.IGNORECASE)


class Bodies:
    """One that is too large comes out empty, and its bytes are passed over as junk."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._announced: int | None = None
        self._awaited: int | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._data += data
        while self._find_body() and len(self._data) >= (length := self._awaited or 0):
            self._awaited = None
            yield self._take(length)

    def _find_body(self) -> bool:
        while self._awaited is None:
            if not (end := self._data.find(b"\n") + 1):
                del self._data[:-_LONGEST_HEADER]
                return False
            if header := _LENGTH.search(line := self._take(end)):
                self._announced = int(header[1])
            elif (length := self._announced) is not None and not line.strip():
                self._awaited, self._announced = length if length <= MAX_MESSAGE_BYTES else 0, None
        return True

    def _take(self, count: int) -> bytes:
        taken = bytes(self._data[:count])
        del self._data[:count]
        return taken
