"""Keeps attached lines as they were, while their message waits and their file changes."""

import asyncio
from dataclasses import replace
from pathlib import Path

from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.agent.mentions import find_mentions
from nub_lsp.config.places import Project, real
from nub_lsp.core.errors import ToolError
from nub_lsp.core.ports import Workspace
from nub_lsp.tools.base import Outcome, ToolContext
from nub_lsp.tools.read import Read, numbered
from nub_lsp.workspace.files import decoded
from nub_lsp.workspace.text.lines import Lines, count_lines, split_lines

MOVED = "[these lines have moved since the user attached them, and are numbered as they are now]"
CHANGED = "[this is the text that the user attached; the file has changed there since]"


def with_snapshots(submission: Submission, project: Project, workspace: Workspace) -> Submission:
    """Return the submission, and start to read the lines that it refers to as they are now."""
    mentioned = find_mentions(submission.text, project, workspace).excerpts
    selections = [
        each
        for each in (*submission.attachments, *mentioned, submission.focus)
        if isinstance(each, Excerpt) and each.lines and each.text is None
    ]
    if not selections:
        return submission
    return replace(submission, snapshots=asyncio.create_task(_read_lines(workspace, selections)))


async def _read_lines(workspace: Workspace, selections: list[Excerpt]) -> dict[Excerpt, str]:
    snapshots = {}
    for selection in dict.fromkeys(selections):
        text = await _text_of(workspace, selection.path)
        if text and selection.lines:
            first, last = selection.lines
            snapshots[selection] = Lines(text).between(first - 1, last)
    return snapshots


async def _text_of(workspace: Workspace, path: Path) -> str:
    """Return a file's text, or nothing if there is none to be had."""
    try:
        data = await workspace.read(real(path))
        return decoded(path, data).text if data else ""
    except ToolError:
        return ""


async def present_lines(workspace: Workspace, selection: Excerpt) -> tuple[int, int] | None:
    """Return where a selection's text is now: the nearest copy of it, in whole lines."""
    if not (selection.text and selection.lines):
        return selection.lines
    text = _framed(await _text_of(workspace, selection.path))
    wanted = _framed(selection.text)
    old_start = Lines(text).offset(selection.lines[0]) - 1
    before = text.rfind(wanted, 0, old_start + len(wanted))
    after = text.find(wanted, old_start)
    starts = [start for start in (before, after) if start >= 0]
    if not starts:
        return None
    nearest = min(starts, key=lambda start: abs(start - old_start))
    first = text.count("\n", 0, nearest) + 1
    return first, first + count_lines(selection.text) - 1


def _framed(text: str) -> str:
    """Put a line break at each end, so that only whole lines match."""
    return "\n" + text.replace("\r\n", "\n").removesuffix("\n") + "\n"


class ReadSelection(Read):
    """Reads attached lines under the permissions of `read`, wherever they have gone."""

    attached: str

    async def run(self, context: ToolContext) -> Outcome:
        old_lines = (self.offset, self.offset + self.limit - 1)
        selection = Excerpt(context.locate(self.path), old_lines, self.attached)
        lines = await present_lines(context.workspace, selection)
        if lines is None:
            old_text = split_lines(self.attached.replace("\r\n", "\n"))
            page = [numbered(number, line) for number, line in enumerate(old_text, self.offset)]
            return Outcome("\n".join([*page, CHANGED]))
        first, last = lines
        moved = self.model_copy(update={"offset": first, "limit": last - first + 1})
        outcome = await Read.run(moved, context)
        if first == self.offset:
            return outcome
        return outcome._replace(text=f"{outcome.text}\n{MOVED}")
