"""An open notebook, which the editor reports cell by cell."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nub_lsp.lsp.buffers.content import content_of
from nub_lsp.lsp.buffers.document import Document, Place
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.rpc.params import CellChanges, ContentChange, NotebookCell, TextDocument
from nub_lsp.workspace.text import notebook
from nub_lsp.workspace.text.encoding import Decoded
from nub_lsp.workspace.text.notebook import Cell

_MARKUP = 1  # LSP's kind of cell; a raw one is code in the language "raw"


class OpenCell(NamedTuple):
    kind: str
    document: Document


class NotebookDocument(Document):
    """A document whose text is that of all cells, as the model reads it. Edits go to cells."""

    def __init__(
        self,
        uri: str,
        path: Path,
        cells: list[NotebookCell],
        texts: list[TextDocument],
        encoding: str,
    ) -> None:
        self.path = path
        self._encoding = encoding
        self._buffers: dict[str, Document] = {}
        self._languages: dict[str, str] = {}
        self._order = cells
        self._open_cells(texts)
        super().__init__(uri, path, 0, Text.of(notebook.render(self.sources), encoding))

    @property
    def cells(self) -> list[OpenCell]:
        return [
            OpenCell(self._kind_of(cell), self._buffers[cell.document])
            for cell in self._order
            if cell.document in self._buffers
        ]

    @property
    def sources(self) -> list[Cell]:
        return [Cell(cell.kind, cell.document.content) for cell in self.cells]

    @property
    def places(self) -> list[Place]:
        starts = notebook.first_lines(self.sources)
        return [
            Place(
                self, cell.document, start, range(start, start + cell.document.text.line_count + 1)
            )
            for cell, start in zip(self.cells, starts, strict=True)
        ]

    def reviewed_pieces(self) -> Iterator[str]:
        return content_of(self.text)

    def has_cell(self, uri: str) -> bool:
        return uri in self._buffers

    def change_cells(self, changes: CellChanges) -> None:
        if structure := changes.structure:
            start, count = structure.array.start, structure.array.delete_count
            self._order[start : start + count] = structure.array.cells or []
            for closed in structure.did_close or ():
                if buffer := self._buffers.pop(closed.uri, None):
                    buffer.is_open = False
            self._open_cells(structure.did_open or [])
        updated = {cell.document: cell for cell in changes.data or ()}
        self._order = [updated.get(cell.document, cell) for cell in self._order]
        for content in changes.text_content or ():
            if buffer := self._buffers.get(content.document.uri):
                buffer.change(content.changes, content.document.version)
        self.change([ContentChange(text=notebook.render(self.sources))], self.revision + 1)

    def decode(self, data: bytes) -> Decoded | None:
        parsed = notebook.parse(data)
        return Decoded(parsed.text) if parsed else None

    def as_saved(self) -> bytes:
        return self.stored().with_cells(self.sources)

    def stored(self) -> notebook.Notebook:
        """Return the notebook as it is on the disk, or an empty one."""
        return notebook.parse(self.file.data or b"") or notebook.EMPTY

    def _open_cells(self, texts: list[TextDocument]) -> None:
        for each in texts:
            # No file can be below the notebook's, so a cell has nothing on the disk.
            path = self.path / f"a cell of {self.path.name}"
            text = Text.of(each.text, self._encoding)
            self._buffers[each.uri] = Document(each.uri, path, each.version, text)
            self._languages[each.uri] = each.language_id

    def _kind_of(self, cell: NotebookCell) -> str:
        if cell.kind == _MARKUP:
            return "markdown"
        return "raw" if self._languages.get(cell.document) == "raw" else "code"
