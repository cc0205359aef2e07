"""`/finish`: has the model carry the user's own change through the project."""

import asyncio

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.calls.pipeline import PendingCall, run_call
from nub_lsp.agent.changes.by_hand import ChangedTexts, changed_by_hand
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import Turn, prepare
from nub_lsp.core.display import fenced
from nub_lsp.tools.symbols.consequences import Consequences
from nub_lsp.workspace.text.unified import abridged

MAX_NAMED = 30
TASK = """\
The user has begun this change by hand. Carry it through the project: mend the callers, tests and \
docs that it affects. Keep what they wrote, and change nothing unrelated."""


async def finish(agent: Agent, argument: str) -> str:
    submission_id = agent.progress.request_id
    turn = await prepare(agent)
    texts = await changed_by_hand(turn)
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


def _diff(turn: Turn, texts: ChangedTexts) -> str:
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
