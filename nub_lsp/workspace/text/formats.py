"""Chooses how a file's bytes become the text that the model edits and the user reviews."""

from pathlib import Path

from nub_lsp.workspace.text import notebook
from nub_lsp.workspace.text.encoding import Decoded, decode
from nub_lsp.workspace.text.notebook import Notebook

TextFile = Decoded | Notebook


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def decode_file(path: Path, data: bytes) -> TextFile | None:
    """Return None for a binary file. A damaged notebook is plain text, so that it can be mended."""
    return (notebook.parse(data) if is_notebook(path) else None) or decode(data)


def is_revertible(path: Path, before: str, after: str) -> bool:
    """Tell whether hunks can lead back from one text to the other. They cannot restore a cell."""
    if not is_notebook(path):
        return True
    old, new = (notebook.kinds_of(notebook.cells_in(text)) for text in (before, after))
    return old == new
