"""`/finish`: has the model carry the user's own change through the project."""

import asyncio
import contextlib
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import PendingCall, run_call
from nub_lsp.agent.changes import hunks
from nub_lsp.agent.changes.uncommitted import may_read
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import Turn, prepare
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.tools.symbols.consequences import Consequences
from nub_lsp.workspace.files import text_of
from nub_lsp.workspace.git import Repository
from nub_lsp.workspace.text.diff import merge, terminated
from nub_lsp.workspace.text.unified import abridged

MAX_FILES = 200
MAX_NAMED = 30
TASK = """\
The user has begun this change by hand. Carry it through the project: mend the callers, tests and \
docs that it affects. Keep what they wrote, and change nothing unrelated."""


async def finish(agent: Agent, argument: str) -> str:
    submission_id = agent.request_id
    turn = await prepare(agent)
    texts = await _changed_by_hand(turn)
    if not texts:
        since = "the last commit" if turn.context.project.repository else "the files were opened"
        return f"there is nothing to finish: you have changed nothing since {since}"
    diff = await asyncio.to_thread(_diff, turn, texts)
    action = Consequences(texts=texts)
    consequences = await run_call(turn.scope, PendingCall(action, "attachment", action.tool))
    task = f"{TASK}\n{fenced(diff, 'diff')}\n{consequences.text}".strip()
    text = f"/finish {argument}".strip()
    await run_turn(turn, Submission(text, instructions=task, id=submission_id))
    return ""


async def _changed_by_hand(turn: Turn) -> dict[Path, tuple[str | None, str | None]]:
    """Return each file's text before the user's change and now, with the unsaved files first."""
    project, folder = turn.context.project, turn.agent.folder
    await folder.pending.check()
    as_opened = turn.agent.runtime.front_end.texts_as_opened()
    repository = Repository(project.repository) if project.repository else None
    saved = await repository.changed() if repository else list(as_opened)
    texts: dict[Path, tuple[str | None, str | None]] = {}
    for path in dict.fromkeys([*turn.context.workspace.unsaved(), *saved]):
        is_ours = path.is_relative_to(project.records) or not project.contains(path)
        if is_ours or untitled_uri(path) or path.is_dir() or not may_read(turn, path):
            continue
        if len(texts) == MAX_FILES:
            turn.agent.warn(f"only the first {MAX_FILES} changed files were given to the model")
            break
        with contextlib.suppress(ToolError):  # it is no text
            now = await turn.context.files.read(path)
            before = as_opened.get(path)
            if repository:
                before = text_of(path, await repository.committed(path))
            if path in folder.pending.listing.files and now is not None:
                # nub's own changes under review count as having been there before.
                merged = merge(await hunks.original(folder, path), before or "", now)
                before = before if merged is None else merged
            if terminated(before or "") != terminated(now or ""):
                texts[path] = (before, now)
    return texts


def _diff(turn: Turn, texts: dict[Path, tuple[str | None, str | None]]) -> str:
    """Join the diffs that fit into one result's room, the small ones first, and name the others."""
    name_of = turn.context.project.name_of
    room = turn.context.max_result_characters
    diffs = {path: abridged(name_of(path), *each, limit=room // 2) for path, each in texts.items()}
    left_out = []
    for path in sorted(diffs, key=lambda each: len(diffs[each])):
        room -= len(diffs[path])
        if room < 0:
            left_out.append(name_of(path))
            del diffs[path]
    note = f"[also changed, and too long to show: {', '.join(left_out[:MAX_NAMED])}]"
    return "".join([*diffs.values(), note if left_out else ""])
