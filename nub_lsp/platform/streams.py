"""The standard streams, read and written without blocking the loop."""

import os
import sys
from collections.abc import Callable

if sys.platform == "win32":
    from nub_lsp.platform.windows.streams import Reader, Writer, read_input
else:
    from nub_lsp.platform.posix.streams import Reader, Writer, read_input

__all__ = ["ProtocolStreams", "read_input"]

_FLUSH_SECONDS = 0.5


class ProtocolStreams:
    """Takes standard input and output for a protocol, whose peer may stop reading or hang up.

    From then on a stray `print` goes to standard error, and no child can inherit the protocol.
    """

    def __init__(self, receive: Callable[[bytes], None], hung_up: Callable[[], None]) -> None:
        incoming, outgoing = os.dup(0), os.dup(1)
        os.dup2(2, 1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._writer = Writer(outgoing, hung_up)
        self._reader = Reader(incoming, receive, hung_up)

    def write(self, data: bytes) -> None:
        self._writer.write(data)

    def close(self) -> None:
        """Stop reading, and give the peer a moment to take what is still unsent."""
        self._reader.close()
        self._writer.flush(_FLUSH_SECONDS)
