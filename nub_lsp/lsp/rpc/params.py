"""What nub reads of the standard LSP messages. More lenient than the specification."""

from typing import Annotated, Any

from lsprotocol import types
from pydantic import AfterValidator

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
        """Counted from 1 and inclusive. A range that ends at the start of a line leaves it out."""
        first, last = sorted((self.start, self.end), key=lambda at: (at.line, at.character))
        return first.line + 1, max(last.line + (last.character > 0), first.line + 1)

    def to_lsp(self) -> types.Range:
        return types.Range(
            *(types.Position(at.line, at.character) for at in (self.start, self.end))
        )


class TextDocument(Record):
    uri: str
    version: int | None = None
    text: str = ""


class AboutDocument(Record):
    text_document: TextDocument


class AtPosition(AboutDocument):
    position: Position


class ContentChange(Record):
    range: Range | None = None
    text: str


class DidChange(AboutDocument):
    content_changes: list[ContentChange]


class ActionContext(Record):
    only: list[str] | None = None
    diagnostics: list[Any] | None = None  # other servers', in whatever shape


class ActionsWanted(AboutDocument):
    range: Range
    context: ActionContext | None = None


class ExecuteCommand(Record):
    command: str
    arguments: list[Any] | None = None
