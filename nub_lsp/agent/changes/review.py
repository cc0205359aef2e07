"""`/review`: a read-only turn whose findings become marks in the files."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.uncommitted import Base, base_named, changes_since, may_read
from nub_lsp.agent.inbox import Submission, new_submission_id
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import Turn, prepare
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.core.events import Finding, warning
from nub_lsp.core.messages import ToolResult
from nub_lsp.session import history
from nub_lsp.session.history import last_request
from nub_lsp.session.nodes import MessageNode
from nub_lsp.session.session import Session
from nub_lsp.tools.base import Tool
from nub_lsp.tools.report_finding import ReportFinding
from nub_lsp.workspace.text.lines import count_lines

MAX_NAMED = 100
MAX_CHARACTERS = 120_000
TASK = """\
Review {subject}. You may read and search, but change and run nothing. Look for real faults that \
the author would mend, not matters of taste. Call report_finding for each, the worst first, and \
then end with one sentence; or answer `no findings`."""

# Models that do not use the tool write `path:line: message`, or something near it.
_FINDING = re.compile(
    r"""^[\s>*`\#-]*(?:\d+[.)]\ )?(?:(?i:in|at|file):?\ )?[*`]*
    (?P<name>(?:untitled:)?[^\n:`*]+?)[*`]*
    (?::|,?\ \(?(?i:lines?)\ )(?P<line>\d+)[-\d:]*\)?[`*:,]*
    \ +(?:[-—]\ )?(?P<message>.+)$""",
    re.MULTILINE | re.VERBOSE,
)


async def review(agent: Agent, argument: str) -> str:
    submission_id = agent.progress.request_id
    turn = _with_finding_tool(await prepare(agent, read_only=True))
    if re.search(r"(?<!\S)@\S", argument):
        tasks = [TASK.format(subject="the attached code")]
    else:
        base = await base_named(turn, argument)
        changes = await changes_since(turn, base, await _part_size(turn))
        if changes.left_out:
            agent.emit(warning(_not_reviewed(changes.left_out)))
        if not changes.parts:
            return _nothing_to_review(base, is_any_left_out=bool(changes.left_out))
        subject = f"these {_described(base)}, whose lines are numbered as they are now"
        tasks = [f"{TASK.format(subject=subject)}\n{fenced(part)}" for part in changes.parts]

    await _run_parts(turn, _parts(f"/review {argument}".strip(), tasks, submission_id))
    return ""


def _parts(text: str, tasks: Sequence[str], first_id: str) -> list[Submission]:
    if len(tasks) == 1:
        return [Submission(text, instructions=tasks[0], id=first_id)]
    return [
        Submission(
            f"{text} (part {number} of {len(tasks)})",
            instructions=task,
            id=first_id if number == 1 else new_submission_id(),
        )
        for number, task in enumerate(tasks, 1)
    ]


async def _run_parts(turn: Turn, parts: Sequence[Submission]) -> None:
    """Run each part. The findings of the last review stay until the first part has ended well."""
    agent, pending = turn.agent, turn.agent.folder.pending
    await pending.check()
    earlier = pending.shown.findings
    for part in parts[_count_finished(turn, parts) :]:
        await run_turn(turn, part)
        reported = _reported_by_tool(turn.session)
        if part is parts[0]:
            pending.drop_findings(_outdated(earlier, reported, agent.progress.retried is not None))
        answer = history.messages(turn.session.branch)[-1].text
        await pending.add_findings(await _findings_in(turn, answer))
        agent.show("\n".join(line for line in reported if line not in answer))


def _count_finished(turn: Turn, parts: Sequence[Submission]) -> int:
    """Return how many parts a retry can skip: none if the files have changed since."""
    retried = turn.agent.progress.retried
    texts = [part.text for part in parts]
    if not retried or retried.message.text not in texts:
        return 0
    count = texts.index(retried.message.text)
    messages = (node.message for node in turn.session.branch if isinstance(node, MessageNode))
    sent = "".join(note for each in messages if each.role == "user" for note in each.context)
    return count if all(part.instructions in sent for part in parts[:count]) else 0


def _outdated(earlier: Sequence[Finding], reported: Sequence[str], is_retry: bool) -> set[str]:
    """Return the ids of earlier findings, but for those that a retried review itself reported."""
    own = reported if is_retry else ()
    return {
        finding.id
        for finding in earlier
        if not any(line.endswith(f": {finding.message}") for line in own)
    }


def _with_finding_tool(turn: Turn) -> Turn:
    """Offer the tool in this turn alone, so that it costs no other turn anything."""
    setup = turn.setup
    tools = {**setup.tools, ReportFinding.tool: Tool.of(ReportFinding)}
    return turn._replace(setup=setup._replace(tools=tools, basis=f"{setup.basis}+review"))


async def _part_size(turn: Turn) -> int:
    """Return a part's size: at most half of the model's window, to leave room for reading."""
    window = (await turn.model.capabilities()).max_context
    return min(window * BYTES_PER_TOKEN // 2, MAX_CHARACTERS) if window else MAX_CHARACTERS


def _described(base: Base) -> str:
    return f"changes since {base.name}" if base.name else "uncommitted changes"


def _nothing_to_review(base: Base, is_any_left_out: bool) -> str:
    if is_any_left_out:
        return f"there are no other {_described(base)} to review"
    advice = f"; to review the work of {base.name}, check it out and name the branch that it left"
    return f"there are no {_described(base)} to review{advice if base.name else ''}"


def _not_reviewed(files: list[str]) -> str:
    named = ", ".join(files[:MAX_NAMED])
    others = f" and {len(files) - MAX_NAMED} more" if len(files) > MAX_NAMED else ""
    return f"not reviewed: {named}{others}"


def _reported_by_tool(session: Session) -> list[str]:
    """Return the findings that were reported since the last request, each as a line."""
    request = last_request(session.branch)
    assert request
    nodes = session.branch[session.branch.index(request) :]
    messages = (node.message for node in nodes if isinstance(node, MessageNode))
    results = (message for message in messages if isinstance(message, ToolResult))
    return [
        result.text.partition("\n")[0]
        for result in results
        if result.name == ReportFinding.tool and not result.is_error
    ]


async def _findings_in(turn: Turn, answer: str) -> dict[Path, list[tuple[int, str]]]:
    """Return the findings in an answer's text, but for lines that have one already."""
    marked = turn.agent.folder.pending.listing.findings
    findings: dict[Path, list[tuple[int, str]]] = {}
    for found in _FINDING.finditer(answer.replace("\0", "")):
        with contextlib.suppress(ToolError):
            path = turn.context.locate(found["name"].strip())
            if may_read(turn, path) and (text := await turn.context.files.read(path)):
                line = min(max(int(found["line"][:9]), 1), count_lines(text)) - 1
                if all(each.line != line for each in marked.get(path, ())):
                    findings.setdefault(path, []).append((line, found["message"].strip()))
    return findings
