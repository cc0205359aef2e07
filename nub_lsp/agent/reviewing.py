"""`/review`: a read-only turn whose findings become marks in the files."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from nub_lsp.agent.conversation import Conversation
from nub_lsp.agent.loop import run_turn
from nub_lsp.agent.queue import Excerpt, Submission
from nub_lsp.agent.turn import Turn, prepare
from nub_lsp.core.display import clipped, fenced
from nub_lsp.core.errors import ToolError, UsageError
from nub_lsp.core.events import Finding
from nub_lsp.policy.policy import Access
from nub_lsp.session import history
from nub_lsp.workspace.diff import split_lines, terminated, unified
from nub_lsp.workspace.files import text_of
from nub_lsp.workspace.git import Repository
from nub_lsp.workspace.marks import Remark

CONTEXT_LINES = 20
MAX_FILES = 100
MAX_CHARACTERS = 120_000
TASK = """\
Review {subject}. You may read and search, but change and run nothing. Report real faults that the \
author would mend, not matters of taste. Answer with one line for each, as `path:line: message`, \
the worst first and nothing else; or with `no findings`."""

_FINDING = re.compile(
    r"^[\s>*`-]*(?:\d+\. )?[*`]*([^\n:`*]+):(\d+)[-\d:]*[`*:]* +(?:[-—] )?(.+)$", re.M
)


async def review(conversation: Conversation, argument: str) -> str:
    turn = await prepare(conversation)
    instructions = TASK.format(subject="the attached code")
    if not re.search(r"(?<!\S)@\S", argument):
        if not (changes := "".join([diff async for diff in _uncommitted(turn)])):
            return "there are no uncommitted changes to review"
        subject = "these uncommitted changes, whose lines are numbered as they are now"
        instructions = f"{TASK.format(subject=subject)}\n{fenced(clipped(changes, MAX_CHARACTERS))}"
    text = f"/review {argument}".strip()
    await run_turn(turn, Submission(text, instructions=instructions, read_only=True))
    answer = history.messages(turn.session.branch)[-1].text
    conversation.files.review.set_findings([each async for each in _findings(turn, answer)])
    return ""


def task_for_finding(finding: Finding) -> Submission:
    line = finding.line + 1
    excerpt = Excerpt(Path(finding.path), (max(line - CONTEXT_LINES, 1), line + CONTEXT_LINES))
    return Submission(
        f"Fix this finding at line {line}: {finding.message}", (excerpt,), is_task=True
    )


async def _uncommitted(turn: Turn) -> AsyncIterator[str]:
    project, files = turn.bench.project, turn.bench.files
    if not project.root or not (project.root / ".git").exists():
        raise UsageError("this is not a git repository; name what to review, as in /review @app.py")
    repository = Repository(project.root)
    paths = [
        path
        for path in sorted({*await repository.changed(), *files.workspace.unsaved()})
        if _may_read(turn, path) and ".nub" not in path.parts[len(project.root.parts) :]
    ]
    for path in paths[:MAX_FILES]:
        try:
            before, after = text_of(path, await repository.committed(path)), await files.read(path)
        except ToolError:
            continue
        before, after = before and terminated(before), after and terminated(after)
        yield _numbered(unified(project.name_of(path), before, after))
    if len(paths) > MAX_FILES:
        turn.conversation.warn(f"only the first {MAX_FILES} of {len(paths)} files are reviewed")


def _numbered(diff: str) -> str:
    lines, number = split_lines(diff), 0
    for index, line in enumerate(lines[2:], 2):
        if header := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(header[1])
        elif line[0] in "+ ":
            lines[index], number = f"{number}\t{line}", number + 1
        else:
            lines[index] = f"\t{line}"
    return "".join(lines)


async def _findings(turn: Turn, answer: str) -> AsyncIterator[tuple[Path, str, Remark]]:
    for name, line, message in _FINDING.findall(answer.replace("\0", "")):
        path = turn.bench.locate(name.strip())
        try:
            text = await turn.bench.files.read(path) if _may_read(turn, path) else None
        except ToolError:
            continue
        if text:
            last = len(split_lines(text))
            yield path, text, Remark(min(max(int(line), 1), last) - 1, message.strip())


def _may_read(turn: Turn, path: Path) -> bool:
    policy = turn.bench.policy
    return (
        policy.paths.is_shareable(path) and policy.judge("read", Access(reads=path)).mode != "deny"
    )
