"""LSP's messages on the standard streams."""

from collections.abc import Callable

from nub_lsp.lsp.rpc.framing import MessageSplitter
from nub_lsp.platform.streams import ProtocolStreams


def open_stdio(receive: Callable[[bytes], None], hung_up: Callable[[], None]) -> ProtocolStreams:
    """Pass the body of each incoming message to `receive`, and return the streams to write to."""
    splitter = MessageSplitter()

    def feed(data: bytes) -> None:
        for body in splitter.feed(data):
            receive(body)

    return ProtocolStreams(feed, hung_up)
