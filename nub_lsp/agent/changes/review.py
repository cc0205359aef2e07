"""`/review`: a read-only turn whose findings become marks in the files."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.uncommitted import may_read, uncommitted
from nub_lsp.agent.inbox import Submission, new_submission_id
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import Turn, prepare
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.session import history
from nub_lsp.workspace.review.record import TrackedFinding
from nub_lsp.workspace.text.diff import split_lines

MAX_NAMED = 100
MAX_CHARACTERS = 120_000
TASK = """\
Review {subject}. You may read and search, but change and run nothing. Report real faults that the \
author would mend, not matters of taste. Answer with one line for each, as `path:line: message`, \
the worst first and nothing else; or with `no findings`."""

_FINDING = re.compile(
    r"^[\s>*`-]*(?:\d+\. )?[*`]*([^\n:`*]+):(\d+)[-\d:]*[`*:]* +(?:[-—] )?(.+)$", re.M
)


async def review(agent: Agent, argument: str) -> str:
    submission_id = agent.request_id
    turn = await prepare(agent, read_only=True)
    if re.search(r"(?<!\S)@\S", argument):
        tasks = [TASK.format(subject="the attached code")]
    else:
        changes = await uncommitted(turn, await _part_size(turn))
        if changes.left_out:
            agent.warn(_not_reviewed(changes.left_out))
        if not changes.parts:
            other = "other " if changes.left_out else ""
            return f"there are no {other}uncommitted changes to review"
        subject = "these uncommitted changes, whose lines are numbered as they are now"
        tasks = [f"{TASK.format(subject=subject)}\n{fenced(part)}" for part in changes.parts]

    findings: dict[Path, list[tuple[int, str]]]
    for number, task in enumerate(tasks, 1):
        text = f"/review {argument}".strip()
        if len(tasks) > 1:
            text += f" (part {number} of {len(tasks)})"
        part_id = submission_id if number == 1 else new_submission_id()
        await run_turn(turn, Submission(text, instructions=task, id=part_id))
        answer = history.messages(turn.session.branch)[-1].text
        findings = {}
        async for path, _, finding in _findings(turn, answer):
            findings.setdefault(path, []).append((finding.line, finding.message))
        if number == 1:
            await agent.folder.pending.check()
            agent.folder.pending.drop_findings()
        await agent.folder.pending.add_findings(findings)
    return ""


async def _part_size(turn: Turn) -> int:
    """Return a part's size: at most half of the model's window, to leave room for reading."""
    window = (await turn.model.capabilities()).max_context
    return min(window * BYTES_PER_TOKEN // 2, MAX_CHARACTERS) if window else MAX_CHARACTERS


def _not_reviewed(files: list[str]) -> str:
    named = ", ".join(files[:MAX_NAMED])
    others = f" and {len(files) - MAX_NAMED} more" if len(files) > MAX_NAMED else ""
    return f"not reviewed: {named}{others}"


async def _findings(turn: Turn, answer: str) -> AsyncIterator[tuple[Path, str, TrackedFinding]]:
    for name, line, message in _FINDING.findall(answer.replace("\0", "")):
        path = turn.context.locate(name.strip())
        try:
            text = await turn.context.files.read(path) if may_read(turn, path) else None
        except ToolError:
            continue
        if text:
            last = len(split_lines(text))
            yield path, text, TrackedFinding(min(max(int(line), 1), last) - 1, message.strip())
