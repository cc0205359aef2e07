"""Stands in for Git LFS's clean filter, so that an unchanged large file is not listed as modified.

Git LFS itself would start the programs that a repository's configuration names. This one only
works out each file's pointer. Git runs it by path, and speaks the "long running filter process"
protocol of gitattributes(5) to it.
"""

import hashlib
import sys
from collections.abc import Iterator

_VERSION = b"version https://git-lfs.github.com/spec/v1\n"
_MAX_POINTER_BYTES = 1024
_LENGTH_DIGITS = 4
_FLUSH = b"0000"


def main() -> None:
    list(_receive())  # git's greeting
    _send(b"git-filter-server\n", b"version=2\n")
    list(_receive())  # its capabilities
    _send(b"capability=clean\n")
    while list(_receive()):  # the command and the file's name
        pointer = _pointer_to(_receive())
        _send(b"status=success\n")
        _send(pointer)
        _send()  # the status stays as it is


def _pointer_to(content: Iterator[bytes]) -> bytes:
    """Return a file's pointer. An empty file, or one never downloaded, is its own pointer."""
    digest = hashlib.sha256()
    size = 0
    start = b""
    for packet in content:
        digest.update(packet)
        size += len(packet)
        start += packet[: _MAX_POINTER_BYTES - len(start)]
    if size == 0 or (size < _MAX_POINTER_BYTES and start.startswith(_VERSION)):
        return start
    return _VERSION + f"oid sha256:{digest.hexdigest()}\nsize {size}\n".encode()


def _receive() -> Iterator[bytes]:
    """Yield the packets up to the next flush, or the end of the input."""
    while length := int(sys.stdin.buffer.read(_LENGTH_DIGITS) or _FLUSH, 16):
        yield sys.stdin.buffer.read(length - _LENGTH_DIGITS)


def _send(*packets: bytes) -> None:
    for packet in filter(None, packets):
        sys.stdout.buffer.write(b"%04x%b" % (len(packet) + _LENGTH_DIGITS, packet))
    sys.stdout.buffer.write(_FLUSH)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
