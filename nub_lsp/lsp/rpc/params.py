"""The parts of standard LSP messages that nub reads, more leniently than the specification."""

from typing import Annotated, Any

from lsprotocol import types
from pydantic import AfterValidator, Field

from nub_lsp.core.record import Record

Index = Annotated[int, AfterValidator(lambda number: max(number, 0))]


class Position(Record):
    line: Index
    character: Index


class Range(Record):
    start: Position
    end: Position

    @property
    def lines(self) -> tuple[int, int]:
        """Return the first and the last line, counted from 1.

        A range that ends at the start of a line leaves that line out.
        """
        first, last = sorted((self.start, self.end), key=lambda at: (at.line, at.character))
        last_line = last.line + 1 if last.character > 0 else last.line
        return first.line + 1, max(last_line, first.line + 1)

    def to_lsp(self) -> types.Range:
        start = types.Position(self.start.line, self.start.character)
        end = types.Position(self.end.line, self.end.character)
        return types.Range(start, end)


class TextDocument(Record):
    uri: str
    version: int | None = None
    text: str = ""
    language_id: str = ""


class AboutDocument(Record):
    text_document: TextDocument


class AtPosition(AboutDocument):
    position: Position


class ContentChange(Record):
    range: Range | None = None
    text: str


class DidChange(AboutDocument):
    content_changes: list[ContentChange]


class NotebookCell(Record):
    kind: int
    document: str


class Notebook(Record):
    uri: str
    cells: list[NotebookCell] = Field(default_factory=list)


class AboutNotebook(Record):
    notebook_document: Notebook
    cell_text_documents: list[TextDocument] = Field(default_factory=list)


class CellSplice(Record):
    start: Index
    delete_count: Index
    cells: list[NotebookCell] | None = None


class CellStructure(Record):
    array: CellSplice
    did_open: list[TextDocument] | None = None
    did_close: list[TextDocument] | None = None


class CellContent(Record):
    document: TextDocument
    changes: list[ContentChange]


class CellChanges(Record):
    structure: CellStructure | None = None
    data: list[NotebookCell] | None = None
    text_content: list[CellContent] | None = None


class NotebookChange(Record):
    cells: CellChanges | None = None


class DidChangeNotebook(AboutNotebook):
    change: NotebookChange


class FileRename(Record):
    old_uri: str
    new_uri: str


class DidRename(Record):
    files: list[FileRename]


class ActionContext(Record):
    only: list[str] | None = None
    trigger_kind: int | None = None
    diagnostics: list[Any] | None = None  # other servers', in whatever shape


class ActionsWanted(AboutDocument):
    range: Range
    context: ActionContext | None = None


class ExecuteCommand(Record):
    command: str
    arguments: list[Any] | None = None
