"""What a buffer's text says, whatever its line endings: its content, as the model sees it."""

from collections.abc import Iterator

from nub_lsp.lsp.buffers.text import Text
from nub_lsp.workspace.text.encoding import to_lf

BOM = "\ufeff"


def content_of(text: Text) -> Iterator[str]:
    """Yield the pieces of a text with LF, and without a byte order mark."""
    has_only_cr = text.line_count > 1 and not any("\n" in piece for piece in text.pieces)
    for piece in (text.pieces[0].removeprefix(BOM), *text.pieces[1:]):
        yield piece.replace("\r", "\n") if has_only_cr else to_lf(piece)


def reads_alike(one: Text, other: Text) -> bool:
    """Compare contents but for the final newline, which editors add of their own accord."""
    return one is other or are_equal(_comparable(one), _comparable(other))


def are_equal(ours: Iterator[str], theirs: Iterator[str]) -> bool:
    """Compare two strings that come in pieces, without joining them."""
    waiting = ""  # of theirs
    for piece in ours:
        while len(waiting) < len(piece) and (more := next(theirs, None)) is not None:
            waiting += more
        if not waiting.startswith(piece):
            return False
        waiting = waiting[len(piece) :]
    return not waiting and not any(theirs)


def _comparable(text: Text) -> Iterator[str]:
    for number, piece in enumerate(content_of(text), 1):
        yield piece.removesuffix("\n") if number == len(text.pieces) else piece
