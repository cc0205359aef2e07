import asyncio
from itertools import islice
from pathlib import Path

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.display import counted
from nub_lsp.core.errors import ToolError
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.tools.missing import no_such_file
from nub_lsp.tools.notebook_outputs import outputs_by_line
from nub_lsp.workspace.files import decoded
from nub_lsp.workspace.images import is_image, prepare_and_describe
from nub_lsp.workspace.seen import ReadPage
from nub_lsp.workspace.text.lines import Lines, each_line
from nub_lsp.workspace.text.notebook import Notebook

PAGE_LINES = 2_000
LINE_CHARACTERS = 2_000
ROOM_FOR_NOTES = 200  # characters


class Read(Action):
    """Read a text file, unsaved changes included, or see an image. Each line starts with its
    number and a tab, which are not part of the file."""

    tool = "read"

    path: SystemText
    offset: int = Field(default=1, ge=0, description="First line, from 1")
    limit: int = Field(default=PAGE_LINES, ge=1, description=f"Lines, default {PAGE_LINES}")

    @property
    def subject(self) -> str:
        return self.path

    def effects(self, project: Project) -> Effects:
        return Effects(reads=(judged_path(project, self.path),))

    async def run(self, context: ToolContext) -> Outcome:
        path = context.locate(self.path)
        data = await context.workspace.read(path)
        if data is None:
            raise await no_such_file(context, self.path)
        if is_image(data):
            try:
                image, description = await asyncio.to_thread(prepare_and_describe, data)
                return Outcome(f"[{description}]", images=(image,))
            except ToolError:
                if not data.isascii() or b"\0" in data:  # or else it is text that starts like a PPM
                    raise
        file = decoded(path, data)
        text = context.seen.shared(path, file.text)
        outputs = outputs_by_line(file) if isinstance(file, Notebook) else {}
        return Outcome(self._page(context, path, text, outputs) + file.note)

    def _page(self, context: ToolContext, path: Path, text: str, outputs: dict[int, str]) -> str:
        """Return the numbered lines that fit in one result, and note them as seen."""
        lines = Lines(text)
        start = max(self.offset - 1, 0)
        if lines and start >= len(lines):
            raise ToolError(f"offset is past the end: the file has {counted(len(lines), 'line')}")

        page = []
        room = context.max_result_characters - LINE_CHARACTERS - ROOM_FOR_NOTES
        is_cut = False
        wanted = islice(each_line(text, lines.offset(start)), min(self.limit, len(lines)))
        for number, line in enumerate(wanted, start + 1):
            page.append(numbered(number, line) + outputs.get(number, ""))
            is_cut |= len(line) > LINE_CHARACTERS + 1
            room -= len(page[-1])
            if room <= 0:
                break
        end = start + len(page)
        is_partly_hidden = is_cut or context.redact(text) != text
        shown = range(0) if is_partly_hidden else range(start, end)
        context.seen.show(ReadPage(path, text, shown, len(lines)))
        if end < len(lines):
            page.append(f"[lines {start + 1}-{end} of {len(lines)}; go on with offset={end + 1}]")
        return "\n".join(page) or "[the file is empty]"


def numbered(number: int, line: str) -> str:
    """Return a line as `read` shows it: behind its number, and cut if it is long."""
    length = len(line) - 1 if line.endswith("\n") else len(line)
    excess = length - LINE_CHARACTERS
    if excess > 0:
        line = f"{line[:LINE_CHARACTERS]} [{excess} more characters; see them with grep or bash]"
    return f"{number}\t{line}".removesuffix("\n")
