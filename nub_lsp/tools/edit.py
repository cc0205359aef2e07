import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from nub_lsp.core.display import counted
from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import Bench
from nub_lsp.tools.changing import FileChange
from nub_lsp.tools.read import numbered
from nub_lsp.workspace.diff import split_lines
from nub_lsp.workspace.encoding import to_lf
from nub_lsp.workspace.files import Change

MAX_SHOWN_LINES = 30
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Edit(FileChange):
    """Replace text in a file. old_string must match exactly, whitespace too, and only once unless
    replace_all is set."""

    tool = "edit"

    old_string: str
    new_string: str
    replace_all: bool = False
    _approved: int | None = None  # the matches in the diff that the user was shown

    def rewrite(self, bench: Bench, path: Path, text: str | None) -> str:
        old, new = to_lf(self.old_string), to_lf(self.new_string)
        if text is None:
            raise ToolError(f"{self.path} does not exist; create it with write")
        if not old:
            raise ToolError("old_string is empty; to insert, repeat a line beside the new text")
        if old == new:
            raise ToolError("old_string and new_string are the same, so there is nothing to do")
        places = list(_places(text, old))
        if not places:
            raise ToolError(f"old_string is not in {self.path}. {_nearest(text, old)}")
        if len(places) > 1 and not self.replace_all:
            raise ToolError(
                f"old_string matches {len(places)} times in {self.path} ({_lines(text, places)}); "
                "add surrounding lines to pick one, or set replace_all"
            )
        if self._approved is not None and len(places) > self._approved:
            raise ToolError(
                "the user added more matches while deciding; read the file and ask again"
            )
        return text.replace(old, new)

    async def preview(self, bench: Bench) -> str:
        text = await bench.files.read(bench.locate(self.path)) or ""
        self._approved = len(list(_places(text, to_lf(self.old_string))))
        return await super().preview(bench)

    def report(self, bench: Bench, path: Path, change: Change) -> str:
        before, old = change.before or "", to_lf(self.old_string)
        bench.files.knowledge.edited(path, before, change.after)
        places = [found.start() for found in re.finditer(re.escape(old), before)]
        count = counted(len(places), "replacement")
        return f"edited {self.path}: {count} at {_lines(before, places)}"


def _places(text: str, old: str) -> Iterator[int]:
    """Overlapping ones too: `aa` is ambiguous in `aaa`."""
    place = -1
    while (place := text.find(old, place + 1)) >= 0:
        yield place


def _lines(text: str, places: list[int]) -> str:
    numbers = [str(text.count("\n", 0, place) + 1) for place in islice(places, 8)]
    return f"line{'s' * (len(places) > 1)} {', '.join(numbers)}{', …' * (len(places) > 8)}"


def _nearest(text: str, old: str) -> str:
    from rapidfuzz import fuzz, process

    lines, wanted = split_lines(text), split_lines(old)[:MAX_SHOWN_LINES]
    if not lines:
        return "The file is empty."
    # Try the few places where its longest line fits best, and compare the whole at each.
    anchor = max(wanted, key=lambda line: len(line.strip()))
    fits = process.extract(anchor, lines, scorer=fuzz.ratio, processor=str.strip, limit=20)
    starts = [max(index - wanted.index(anchor), 0) for _, _, index in fits]
    windows = {start: lines[start : start + len(wanted)] for start in starts}
    start = max(windows, key=lambda each: fuzz.ratio("".join(windows[each]), "".join(wanted)))
    shown = "\n".join(numbered(*line) for line in enumerate(windows[start], start + 1))
    return f"{_difference(''.join(windows[start]), old)}The nearest text is:\n{shown}"


def _difference(real: str, old: str) -> str:
    """Names what is hard to see."""
    if all(re.match(r"\s*\d+\t", line) for line in split_lines(old)):
        return "Leave out the line numbers. "
    if ("\t" in real) != ("\t" in old):
        return f"The file has {'a tab' if chr(9) in real else 'spaces, not a tab,'} there. "
    if old.translate(_STRAIGHT_QUOTES) in real.translate(_STRAIGHT_QUOTES):
        return "Curly and straight quotes differ. "
    if "".join(old.split()) in "".join(real.split()):
        return "Only whitespace differs. "
    return ""
