import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from nub_lsp.core.display import counted
from nub_lsp.core.errors import ToolError
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.file_change import FileChange
from nub_lsp.tools.nearest import nearest_text
from nub_lsp.workspace.disk import MAX_FILE_BYTES
from nub_lsp.workspace.files import Change
from nub_lsp.workspace.text.encoding import to_lf

MAX_NAMED_LINES = 8
MAX_REPLACEMENTS = 5_000_000


class Edit(FileChange):
    """Replace text in a file. old_string must match exactly, whitespace too, and only once unless
    replace_all is set."""

    tool = "edit"

    old_string: str
    new_string: str
    replace_all: bool = False
    _approved: int | None = None  # the matches in the diff that the user was shown

    def rewrite(self, context: ToolContext, path: Path, text: str | None) -> str:
        if text is None:
            raise ToolError(f"{self.path} does not exist; create it with write")
        old, new = self._old_as_in(text), to_lf(self.new_string)
        if not old:
            raise ToolError("old_string is empty; to insert, repeat a line beside the new text")
        if old == new:
            raise ToolError("old_string and new_string are the same, so there is nothing to do")
        matches = _count(text, old)
        if not matches:
            raise ToolError(f"old_string is not in {self.path}. {nearest_text(text, old)}")
        if matches > 1 and not self.replace_all:
            raise ToolError(
                f"old_string matches {matches} times in {self.path} ({_lines(text, old, 1)}); "
                "add surrounding lines to pick one, or set replace_all"
            )
        if self._approved is not None and matches > self._approved:
            raise ToolError(
                "the user added more matches while deciding; read the file and ask again"
            )
        if matches > MAX_REPLACEMENTS:
            raise ToolError(f"old_string matches over {MAX_REPLACEMENTS:,} times; use bash")
        if len(text) + matches * (len(new) - len(old)) > MAX_FILE_BYTES:
            raise ToolError(f"{self.path} would grow past {MAX_FILE_BYTES >> 20} MiB; use bash")
        return text.replace(old, new)

    async def preview(self, context: ToolContext) -> str:
        text = await context.files.read(context.locate(self.path)) or ""
        self._approved = _count(text, self._old_as_in(text))
        return await super().preview(context)

    def report(self, context: ToolContext, path: Path, change: Change) -> str:
        before = change.before or ""
        old = self._old_as_in(before)
        context.seen.edited(path, before, change.after)
        count = counted(before.count(old), "replacement")
        return f"edited {self.path}: {count} at {_lines(before, old, len(old))}"

    def _old_as_in(self, text: str) -> str:
        """Return `old_string` in the Unicode form that the text has, which a model cannot see."""
        old = to_lf(self.old_string)
        if old.isascii() or old in text:
            return old
        forms = [unicodedata.normalize("NFC", old), unicodedata.normalize("NFD", old)]
        return next((form for form in forms if form in text), old)


def _count(text: str, old: str) -> int:
    """Count the matches. One that overlaps another makes two: `aa` is ambiguous in `aaa`."""
    first_two = list(islice(_places(text, old, 1), 2))
    return max(text.count(old), len(first_two))


def _places(text: str, old: str, stride: int) -> Iterator[int]:
    """Yield the offsets of matches that start at least `stride` characters apart."""
    place = text.find(old)
    while place >= 0:
        yield place
        place = text.find(old, place + stride)


def _lines(text: str, old: str, stride: int) -> str:
    """Name the lines of the first few matches."""
    places = list(islice(_places(text, old, stride), MAX_NAMED_LINES + 1))
    lines = {text.count("\n", 0, place) + 1 for place in places[:MAX_NAMED_LINES]}
    numbers = [str(line) for line in sorted(lines)]
    if len(places) > MAX_NAMED_LINES:
        numbers.append("…")
    noun = "lines" if len(numbers) > 1 else "line"
    return f"{noun} {', '.join(numbers)}"
