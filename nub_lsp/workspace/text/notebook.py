"""A Jupyter notebook as the text of its cells. Writing one back changes only their sources."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.text.encoding import with_endings_of

MAX_CELLS = 20_000

_HEADING = re.compile(r"^# %% cell \d+ \((\w+)\)\n", re.MULTILINE)
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_KEY_CHARACTERS = 100  # which hold a key with its indentation


class Cell(NamedTuple):
    kind: str  # "code", "markdown" or "raw"
    source: str  # with LF, whatever the file has


class Notebook(NamedTuple):
    """It can stand in for a `Decoded` file."""

    document: str  # the JSON, as it is in the file
    cells: Sequence[Cell]
    spans: Sequence[tuple[int, int]]  # of each cell's source in the JSON

    @property
    def text(self) -> str:
        return render(self.cells)

    @property
    def note(self) -> str:
        return ""

    @property
    def form(self) -> "Notebook":
        return self

    @property
    def outputs(self) -> list[Any]:
        """Each cell's outputs, in Jupyter's own form."""
        return [cell.get("outputs") for cell in json.loads(self.document.lstrip("\ufeff"))["cells"]]

    def encode(self, *pieces: str) -> bytes:
        """Return the file's bytes once its cells read so. A whole notebook replaces it."""
        text = "".join(pieces)
        if parse(data := text.encode(errors="replace")):
            return data
        cells = cells_in(text)
        if cells is None or kinds_of(cells) != kinds_of(self.cells):
            raise ToolError(
                "in a notebook, edit changes only the text inside cells, not their `# %%` lines; "
                "to add or remove cells, use a script, or write the whole notebook as JSON"
            )
        return self.with_cells(cells)

    def with_cells(self, cells: Sequence[Cell]) -> bytes:
        """Return the file's bytes with these cells in place of its own."""
        if kinds_of(cells) != kinds_of(self.cells):
            return self._rebuilt(cells)
        pieces = []
        done = 0
        is_escaped = self.document.isascii() and "\\u" in self.document
        for old, new, (start, end) in zip(self.cells, cells, self.spans, strict=True):
            if new != old:
                source = self._spelt_like(start, end, new.source, is_escaped)
                pieces += [self.document[done:start], source]
                done = end
        return "".join([*pieces, self.document[done:]]).encode(errors="replace")

    def _spelt_like(self, start: int, end: int, source: str, is_escaped: bool) -> str:
        """Write a source as the file wrote the one between these offsets."""
        old = self.document[start:end]
        source = with_endings_of("".join(json.loads(old)), source)
        if old.startswith('"'):
            return json.dumps(source, ensure_ascii=is_escaped)
        lines = [json.dumps(line, ensure_ascii=is_escaped) for line in _lines_of(source)]
        lead = self.document[max(start - _KEY_CHARACTERS, 0) : start]
        if layout := re.fullmatch(r'\[(\r?\n[ \t]*)".*"(\s*)\]', old, re.DOTALL):
            inner, outer = layout.groups()
        elif old == "[]" and (key := re.search(r'(\r?\n[ \t]*)"source": $', lead)):
            inner, outer = key[1] + " ", key[1]
        else:
            return f"[{', '.join(lines)}]"
        return f"[{inner}{f',{inner}'.join(lines)}{outer}]" if lines else "[]"

    def _rebuilt(self, cells: Sequence[Cell]) -> bytes:
        """Describe a notebook whose cells the user has added or removed, and not yet saved."""
        whole = json.loads(self.document.lstrip("\ufeff"))
        stored = dict(zip(self.cells, whole["cells"], strict=True))
        whole["cells"] = [stored.get(cell) or _new_cell(cell) for cell in cells]
        return (json.dumps(whole, indent=1, ensure_ascii=False) + "\n").encode(errors="replace")


EMPTY = Notebook('{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}\n', (), ())


def has_too_many_cells(data: bytes) -> bool:
    """Tell that without parsing. Inside a string, the key's quotes would be escaped."""
    return data.count(b'"cell_type"') > MAX_CELLS


def parse(data: bytes) -> Notebook | None:
    """Return None for anything but a notebook whose cells can be told apart in its text."""
    if has_too_many_cells(data):
        return None
    cells, spans = [], []
    try:
        document = data.decode()
        json.loads(document.lstrip("\ufeff"))
        start, _ = _members(document, document.index("{"))["cells"]
        if document[start] != "[":
            return None
        for cell_start, cell_end in _values(document, start):
            cell = json.loads(document[cell_start:cell_end])
            cells.append(Cell(cell["cell_type"], "".join(cell["source"]).replace("\r\n", "\n")))
            spans.append(_members(document, cell_start)["source"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return Notebook(document, cells, spans) if cells_in(render(cells)) == cells else None


def render(cells: Sequence[Cell]) -> str:
    return "".join(
        f"# %% cell {number} ({cell.kind})\n{cell.source}\n" for number, cell in enumerate(cells, 1)
    )


def cells_in(text: str) -> list[Cell] | None:
    """Return the cells of a rendered notebook, or None if it does not start with one."""
    before_first, *parts = _HEADING.split(text)
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return None if before_first else [Cell(kind, body.removesuffix("\n")) for kind, body in pairs]


def first_lines(cells: Sequence[Cell]) -> list[int]:
    """Return the line of the rendered text, from 0, at which each cell's source starts."""
    starts = []
    line = 1
    for cell in cells:
        starts.append(line)
        line += cell.source.count("\n") + 2
    return starts


def kinds_of(cells: Sequence[Cell] | None) -> list[str]:
    return [cell.kind for cell in cells or ()]


def _values(document: str, opening: int) -> Iterator[tuple[int, int]]:
    """Yield the spans of an array's items, or of an object's keys and values in turn."""
    end = opening + 1
    while (gap := _BETWEEN_VALUES.match(document, end)) and document[gap.end()] not in "]}":
        _, end = _DECODER.raw_decode(document, gap.end())
        yield gap.end(), end


def _members(document: str, opening: int) -> dict[str, tuple[int, int]]:
    spans = list(_values(document, opening))
    keys = (json.loads(document[start:end]) for start, end in spans[::2])
    return dict(zip(keys, spans[1::2], strict=True))


def _lines_of(source: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def _new_cell(cell: Cell) -> dict[str, Any]:
    fields: dict[str, Any] = {"cell_type": cell.kind, "metadata": {}}
    if cell.kind == "code":
        fields |= {"execution_count": None, "outputs": []}
    return fields | {"source": _lines_of(cell.source)}
