"""Makes a command's output UTF-8. Many Windows programs write in a legacy code page."""

import sys

if sys.platform == "win32":
    LEGACY_ENCODING: str | None = "oem"  # the code page of a new console
else:
    LEGACY_ENCODING: str | None = None

_LONGEST_LINE = 2**20


class Transcoder:
    """Decides line by line, as one command can run programs of both kinds. CRLF becomes LF."""

    def __init__(self, legacy_encoding: str | None = LEGACY_ENCODING) -> None:
        self._legacy_encoding = legacy_encoding
        self._undecided = b""

    def feed(self, chunk: bytes) -> bytes:
        """Return what can be passed on so far. An empty chunk is the end of the output."""
        if not self._legacy_encoding:
            return chunk
        lines = (self._undecided + chunk).splitlines(keepends=True)
        self._undecided = b""
        if chunk and _may_be_cut(lines[-1]):
            self._undecided = lines.pop()
        text = b"".join(_as_utf8(line, self._legacy_encoding) for line in lines)
        return text.replace(b"\r\n", b"\n")


def _may_be_cut(line: bytes) -> bool:
    """Tell whether the next chunk could complete a line's last character, or its CRLF."""
    if line.endswith(b"\n") or len(line) > _LONGEST_LINE:
        return False
    return line.endswith(b"\r") or not _is_utf8(line)


def _as_utf8(line: bytes, legacy_encoding: str) -> bytes:
    return line if _is_utf8(line) else line.decode(legacy_encoding, "replace").encode()


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
