"""Makes the changes that a language server proposes, to all of their files or to none."""

import asyncio
import codecs
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import ServerAnswer
from nub_lsp.languages import answers
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.tools.file_change import MAX_RECORDED_DIFF
from nub_lsp.workspace.files import Change
from nub_lsp.workspace.text.merging import merge
from nub_lsp.workspace.text.splices import Splice
from nub_lsp.workspace.text.unified import abridged

MAX_FILES = 500


class ServerEdits(Action):
    """The texts of several files, before and after."""

    tool = "rename"
    preview_format = "diff"

    title: str
    texts: dict[Path, tuple[str, str]] = Field(exclude=True)

    @classmethod
    async def of(
        cls, context: ToolContext, answer: ServerAnswer, title: str, renamed: tuple[str, str] | None
    ) -> "ServerEdits":
        """Plan a server's edits. `renamed` is the old and new name, if they are a rename."""
        by_file = answers.edits_by_file(answer)
        if len(by_file) > MAX_FILES:
            raise ToolError(f"it would change {len(by_file)} files, and the limit is {MAX_FILES}")
        texts = {}
        for path, edits in by_file.items():
            name = context.project.name_of(path)
            verdict = context.policy.judge(cls.tool, Effects(writes=(path,)))
            if verdict.mode == "deny":  # so it may not be read either
                raise ToolError(f"permission denied: {verdict.reason or 'edit is not allowed'}")
            if (text := await context.files.read(path)) is None:
                raise ToolError(f"{answer.server} would change {name}, which does not exist")
            placed = answers.splices(text, edits, answer)
            if (await context.workspace.read(path) or b"").startswith(codecs.BOM_UTF8):
                # A server that read the file from the disk may have counted the mark as a column.
                shifted = answers.splices_counting_a_mark(text, edits, answer)
                placed = max(placed, shifted, key=partial(_whole_words_replaced, text))
            if renamed and not all(_fits(text, splice, *renamed) for splice in placed):
                raise ToolError(f"{answer.server} has an outdated text of {name}; try again")
            if (new := answers.spliced(text, placed)) != text:
                texts[path] = (text, new)
        return cls(title=title, texts=texts)

    @property
    def subject(self) -> str:
        return self.title

    def effects(self, project: Project) -> Effects:
        return Effects(writes=tuple(self.texts))

    async def preview(self, context: ToolContext) -> str:
        name_of = context.project.name_of
        return "".join(abridged(name_of(path), *texts) for path, texts in self.texts.items())

    async def run(self, context: ToolContext) -> Outcome:
        for path, texts in self.texts.items():  # the user may have typed while they were asked
            _merged(path, *texts, await context.files.read(path))
        made: dict[Path, Change] = {}
        try:
            for path, texts in self.texts.items():
                made[path] = await _change(context, path, *texts)
        except (ToolError, asyncio.CancelledError):
            for path, change in made.items():
                await _change(context, path, change.after, change.before or "")
            raise
        diffs = []
        for path, change in made.items():
            if path in context.seen.reported:
                context.seen.edited(path, change.before or "", change.after)
            name = context.project.name_of(path)
            limit = MAX_RECORDED_DIFF // len(made)
            diffs.append(abridged(name, change.before, change.after, limit=limit))
        names = ", ".join(map(context.project.name_of, made))
        return Outcome(names, diff="".join(diffs), changed=tuple(made))


async def _change(context: ToolContext, path: Path, old: str, new: str) -> Change:
    return await context.files.change(path, lambda text: _merged(path, old, new, text))


def _merged(path: Path, old: str, new: str, present: str | None) -> str:
    if present is None or (merged := merge(old, new, present)) is None:
        raise ToolError(f"the user has just changed the same lines of {path.name}; try again")
    return merged


def _fits(text: str, splice: Splice, old_name: str, new_name: str) -> bool:
    """Tell whether an edit that writes just the new name replaces just the old one."""
    return splice.text != new_name or text[splice.start : splice.end] == old_name


def _whole_words_replaced(text: str, placed: Sequence[Splice]) -> int:
    """Count the edits that begin where a word begins and end where one ends."""
    word_start, word_end = re.compile(r"\b\w"), re.compile(r"(?<=\w)\b")
    return sum(
        1 for start, end, _ in placed if word_start.match(text, start) and word_end.match(text, end)
    )
