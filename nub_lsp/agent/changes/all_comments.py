"""`/comments`: sends every `nub:` comment of the project as one task."""

import contextlib
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.comments import removals_of
from nub_lsp.agent.changes.uncommitted import may_read
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import Turn, prepare
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.core.events import warning
from nub_lsp.workspace.search.search import Search
from nub_lsp.workspace.text.comments import Comment, comments_in

MAX_COMMENTS = 100
MAX_FILES = 2_000  # that hold the word
CONTEXT_LINES = 10  # on each side of a comment
TASK = """\
The user wrote these remarks as `nub:` comments, each about the code at its line. Do what all of \
them say. Leave the comments: nub removes them when you are done."""


async def do_comments(agent: Agent, argument: str) -> str:
    submission_id = agent.progress.request_id
    turn = await prepare(agent)
    texts = await _texts_with_the_word(turn)
    found = [(path, comment) for path, text in texts.items() for comment in comments_in(text)]
    if not found:
        return "there are no `nub:` comments; write one as in `# nub: handle the empty list`"
    if len(found) > MAX_COMMENTS:
        left = len(found) - MAX_COMMENTS
        agent.emit(warning(f"{left} comments were left for the next /comments"))
    by_file: dict[Path, list[Comment]] = {}
    for path, comment in found[:MAX_COMMENTS]:
        by_file.setdefault(path, []).append(comment)

    name_of = turn.context.project.name_of
    listing = "\n".join(
        f"{name_of(path)}:{comment.line + 1}: {comment.instruction}"
        for path, comment in found[:MAX_COMMENTS]
    )
    excerpts = tuple(each for path in by_file for each in _excerpts(path, by_file[path]))
    text, task = f"/comments {argument}".strip(), f"{TASK}\n{fenced(listing)}"
    removals = tuple(
        each for path in by_file for each in removals_of(path, by_file[path], texts[path])
    )
    await run_turn(
        turn, Submission(text, excerpts, instructions=task, comments=removals, id=submission_id)
    )
    return ""


async def _texts_with_the_word(turn: Turn) -> dict[Path, str]:
    context = turn.context
    unsaved = context.workspace.unsaved()
    paths = {path for path, text in unsaved.items() if "nub:" in text}
    for folder in context.project.folders:
        search = Search(folder, "", context.policy.paths.is_open, unsaved)
        paths.update(path for path, _ in await search.counts("nub:", MAX_FILES, most=1))
    texts = {}
    for path in sorted(paths):
        if may_read(turn, path) and not path.is_relative_to(context.project.records):
            with contextlib.suppress(ToolError):
                texts[path] = await context.files.read(path) or ""
    return texts


def _excerpts(path: Path, comments: list[Comment]) -> list[Excerpt]:
    """Return the lines around these comments, with those that overlap joined."""
    spans: list[tuple[int, int]] = []
    for comment in comments:
        first, last = max(comment.line + 1 - CONTEXT_LINES, 1), comment.line + 1 + CONTEXT_LINES
        if spans and first <= spans[-1][1] + 1:
            first = spans.pop()[0]
        spans.append((first, last))
    return [Excerpt(path, span) for span in spans]
