"""Splits the bytes of a response into the JSON objects in it."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

from pydantic_core import from_json

from nub_lsp.core.record import Json

MAX_EVENT_BYTES = 64 * 2**20

DONE: Json = {"object": "done"}  # stands for the `[DONE]` that ends a stream

_ONE_EVENT = re.compile(rb"data: \{.*\}\n\n")
_decode = json.JSONDecoder(strict=False).raw_decode  # some servers leave tabs unescaped


class Garbled(ValueError):
    """Text that should have been a JSON object is not one. The exception holds the text."""


class Oversized(Exception):
    """An event has grown past MAX_EVENT_BYTES without ending."""


class Frames:
    """Reads server-sent events, lines of JSON, or one plain JSON document.

    Lines are split as bytes: text would also split at U+2028 and its like, which JSON may hold.
    """

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._pending = 0  # bytes since the last event
        self.is_done = False
        self._after_cr = False
        self._data: list[bytes] = []
        self._is_error = False
        self._document: list[bytes] = []

    def feed(self, chunk: bytes) -> Iterable[Json]:
        """Return the objects that this chunk completes."""
        if self._is_one_event(chunk):
            self._after_cr = self.is_done = False
            self._pending = 0
            try:
                return [from_json(chunk[5:])]
            except ValueError:
                pass  # the lines are read more leniently
        return self._feed_lines(chunk)

    def _is_one_event(self, chunk: bytes) -> bool:
        """Tell whether a chunk is a whole event on one line, as nearly all are."""
        if self._unfinished or self._data or self._document or self._is_error:
            return False
        return _ONE_EVENT.fullmatch(chunk) is not None

    def _feed_lines(self, chunk: bytes) -> Iterator[Json]:
        self._pending += len(chunk)
        if self._pending > MAX_EVENT_BYTES:
            raise Oversized
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines and self._unfinished:
            lines[0] = b"".join([*self._unfinished, lines[0]])
            self._unfinished.clear()
        if rest:
            self._unfinished.append(rest)
        for line in lines:
            if events := self._read(line.removeprefix(codecs.BOM_UTF8)):
                self._pending = 0
                yield from events

    def end(self) -> Iterator[Json]:
        """Yield what the server sent last, even without the line ends that should follow."""
        self._after_cr = False
        yield from self.feed(b"\n\n")
        yield from _objects(b"\n".join(self._document))

    def _read(self, line: bytes) -> list[Json]:
        if self._document:
            self._document.append(line)
        elif line.startswith(b"data:"):
            self._data.append(line[5:])
            self.is_done = line[5:].strip() == b"[DONE]"
        elif not line:
            return self._end_event()
        elif line.startswith(b"event:"):
            self._is_error = line[6:].strip() == b"error"
        elif line.lstrip().startswith((b"{", b"[")):
            try:
                return _objects(line)
            except Garbled:  # the first line of several
                self._document.append(line)
        return []

    def _end_event(self) -> list[Json]:
        data = b"\n".join(self._data)
        is_error = self._is_error
        self._data = []
        self._is_error = False
        return [_error(data)] if is_error else _objects(data)


def _objects(data: bytes) -> list[Json]:
    """Parse an event's data. It holds several objects where a server omits the blank lines."""
    text = data.decode(errors="replace").strip()
    found = []
    while text and not text.startswith("[DONE]"):
        try:
            value, end = _decode(text)
        except (ValueError, RecursionError):
            raise Garbled(text) from None
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                found.append(item)
        text = text[end:].lstrip()
    return found


def _error(data: bytes) -> Json:
    try:
        (event,) = _objects(data)
    except ValueError:
        return {"error": data.decode(errors="replace").strip() or "no reason given"}
    return event if event.get("error") else {"error": event}
