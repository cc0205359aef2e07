"""What the file of an open buffer holds, at next to no cost in memory while the two agree."""

from typing import NamedTuple

from nub_lsp.lsp.buffers.text import Text
from nub_lsp.workspace.text.encoding import Decoded


class StoredFile(NamedTuple):
    """One version of a file. Its text shares pieces with the buffer's."""

    digest: str | None  # None if there is no file
    form: Decoded
    text: Text  # with the file's own line endings
    verbatim: bytes | None = None  # its bytes, if the text cannot give them back

    @property
    def data(self) -> bytes | None:
        if self.digest is None or self.verbatim is not None:
            return self.verbatim
        return self.form.bytes_of(self.text.pieces)
