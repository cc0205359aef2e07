"""Reads what a language server answers, whether nub started it or an editor relayed it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field, NonNegativeInt, ValidationError
from pygls.uris import to_fs_path

from nub_lsp.config.places import real
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NoAnswerError, ToolError
from nub_lsp.core.ports import CODE_UNITS, Problem, ServerAnswer
from nub_lsp.core.record import Text
from nub_lsp.workspace.text.splices import Splice

ERROR, WARNING = 1, 2
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")


class _Position(BaseModel):
    line: NonNegativeInt
    character: NonNegativeInt


class _Range(BaseModel):
    start: _Position
    end: _Position


class _Location(BaseModel):
    """A `Location`, a `LocationLink`, or a symbol, whose location may lack its range."""

    uri: str = Field(
        validation_alias=AliasChoices("uri", "targetUri", AliasPath("location", "uri"))
    )
    range: _Range | None = Field(
        default=None,
        validation_alias=AliasChoices(
            "targetSelectionRange", "range", AliasPath("location", "range")
        ),
    )


class _Diagnostic(BaseModel):
    range: _Range
    message: Text
    severity: int | None = None
    source: Text | None = None


class TextEdit(BaseModel):
    range: _Range
    new_text: Text = Field(alias="newText")


class _DocumentChange(BaseModel):
    kind: str | None = None  # set where it creates, renames or deletes a file
    uri: str = Field(default="", validation_alias=AliasPath("textDocument", "uri"))
    edits: list[TextEdit] = []


class _WorkspaceEdit(BaseModel):
    changes: dict[str, list[TextEdit]] | None = None
    document_changes: list[_DocumentChange] | None = Field(default=None, alias="documentChanges")


class FileLine(NamedTuple):
    path: Path
    line: int  # from 0


Shape = TypeVar("Shape", bound=BaseModel)


def nonsense(server: str) -> NoAnswerError:
    return NoAnswerError(f"{server} gave an answer that makes no sense")


def path_of(uri: str) -> Path | None:
    """Return the real path of a local file's URI, or None for any other."""
    try:
        name = to_fs_path(uri)
        return real(Path(name)) if name and Path(name).is_absolute() else None
    except ValueError:
        return None


def places(answer: ServerAnswer) -> list[FileLine]:
    """Return the lines that an answer points to, each once and in the server's order."""
    result = [answer.result] if isinstance(answer.result, dict) else answer.result
    found = []
    for location in _list_of(_Location, answer.server, [] if result is None else result):
        if path := path_of(location.uri):
            found.append(FileLine(path, location.range.start.line if location.range else 0))
    return list(dict.fromkeys(found))


def problems(server: str, diagnostics: Any) -> list[Problem]:
    found = []
    for each in _list_of(_Diagnostic, server, diagnostics):
        severity = each.severity or ERROR
        if severity <= WARNING:
            message = f"{each.message} ({each.source})" if each.source else each.message
            found.append(Problem(each.range.start.line + 1, message, severity == ERROR))
    return found


def edits_by_file(answer: ServerAnswer) -> dict[Path, list[TextEdit]]:
    """Return the text edits of a `WorkspaceEdit`. Raise ToolError if it would do anything else."""
    (edit,) = _list_of(_WorkspaceEdit, answer.server, [answer.result or {}])
    if any(change.kind for change in edit.document_changes or ()):
        raise ToolError(f"{answer.server} would move or create a file too; use the move tool")
    by_uri = [(change.uri, change.edits) for change in edit.document_changes or ()]
    found: dict[Path, list[TextEdit]] = {}
    for uri, edits in by_uri or (edit.changes or {}).items():
        if not (path := path_of(uri)):
            raise ToolError(f"{answer.server} would change {one_line(uri)}, which is no local file")
        found.setdefault(path, []).extend(edits)
    return {path: edits for path, edits in found.items() if edits}


def splices(text: str, edits: Sequence[TextEdit], answer: ServerAnswer) -> list[Splice]:
    """Place edits in a text, from top to bottom. Raise NoAnswerError if they do not fit it."""
    lines = list(_LINE.finditer(text))
    codec, unit_bytes = CODE_UNITS[answer.encoding]

    def offset(position: _Position) -> int:
        if position.line >= len(lines):
            if position.line > len(lines) or position.character:
                raise nonsense(answer.server)
            return len(text)
        line = lines[position.line]
        before = line[1].encode(codec, "replace")[: position.character * unit_bytes]
        try:
            return line.start() + len(before.decode(codec))
        except UnicodeDecodeError:  # the middle of a character
            raise nonsense(answer.server) from None

    placed = [Splice(offset(e.range.start), offset(e.range.end), e.new_text) for e in edits]
    placed = sorted(dict.fromkeys(placed), key=lambda splice: (splice.start, splice.end))
    reached = 0
    for splice in placed:
        if not reached <= splice.start <= splice.end:
            raise nonsense(answer.server)
        reached = splice.end
    return placed


def splices_counting_a_mark(
    text: str, edits: Sequence[TextEdit], answer: ServerAnswer
) -> list[Splice]:
    """Place edits whose first line begins with a byte order mark, which the text lacks."""
    try:
        placed = splices(f"\ufeff{text}", edits, answer)
    except NoAnswerError:  # so it was not counted
        return splices(text, edits, answer)
    return [Splice(max(start - 1, 0), max(end - 1, 0), new) for start, end, new in placed]


def spliced(text: str, placed: Sequence[Splice]) -> str:
    pieces = []
    reached = 0
    for splice in placed:
        pieces += [text[reached : splice.start], splice.text.replace("\r\n", "\n")]
        reached = splice.end
    return "".join([*pieces, text[reached:]])


def _list_of(shape: type[Shape], server: str, data: Any) -> list[Shape]:
    if not isinstance(data, list):
        raise nonsense(server)
    try:
        return [shape.model_validate(each) for each in data]
    except ValidationError:
        raise nonsense(server) from None
