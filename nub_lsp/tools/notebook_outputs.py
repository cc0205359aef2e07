"""What `read` shows of a notebook's outputs."""

import re
from typing import Any

from nub_lsp.core.display import shortened
from nub_lsp.workspace.text.notebook import Notebook, first_lines

FIRST_LINES = 6
LAST_LINES = 4
WIDTH = 160
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def outputs_by_line(notebook: Notebook) -> dict[int, str]:
    """Return each cell's trimmed output, by the number of the cell's last line, from 1."""
    shown = {}
    for cell, start, outputs in zip(
        notebook.cells, first_lines(notebook.cells), notebook.outputs, strict=True
    ):
        if outputs and isinstance(outputs, list):
            text = _COLOUR.sub("", "\n".join(_text_of(each).rstrip("\n") for each in outputs))
            lines = shortened(text, FIRST_LINES, LAST_LINES, WIDTH).split("\n")
            last_line = start + cell.source.count("\n") + 1
            shown[last_line] = "".join(f"\n[output] {line}" for line in lines)
    return shown


def _text_of(output: Any) -> str:
    match output:
        case {"text": text} | {"data": {"text/plain": text}}:
            return "".join(map(str, text)) if isinstance(text, list) else str(text)
        case {"ename": name, "evalue": value}:
            return f"{name}: {value}"
        case {"data": dict(data)}:
            return f"({', '.join(data)})"
    return "(unknown)"
