"""Instructions that the user writes into the code, such as `# nub: handle the empty list`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from nub_lsp.agent.calls.permission import obtain_permission
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.core.errors import ToolError
from nub_lsp.core.messages import ToolResult
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.changing import FileChange
from nub_lsp.workspace.text.diff import split_lines

CONTEXT_LINES = 40

_COMMENT = re.compile(
    r"""(?:(?:^|(?<=\s))(?:\#+|//+!?|--+|;+|%+|!|\.\.)  # to the end of the line, after any code
        | ^\s*(?:\*|(?i:rem)\s|::|["'](?!.*["']))       # the same, but only on a line of its own
       )\s*nub:\s*(?P<line>\S.*?)\s*$
     | (?:\{?/\*+|<!--|\(\*|\{-|\{\#|<%\#|--\[\[|\#\|)
       \s*nub:\s*(?P<block>\S.*?)\s*(?:\*+/\}?|-->|\*\)|-\}|\#\}|%>|\]\]|\|\#)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Comment:
    line: int  # from 0
    source: str  # with its delimiters
    instruction: str


def comment_on(number: int, line: str) -> Comment | None:
    found = "nub:" in line and len(line) < 2_000 and _COMMENT.search(line.rstrip("\r\n"))
    return Comment(number, found[0].strip(), found["line"] or found["block"]) if found else None


def comments_in(text: str) -> Iterator[Comment]:
    number, done = 0, 0
    for found in re.finditer(r"nub:.*", text):
        start = text.rfind("\n", 0, found.start()) + 1
        number, done = number + text.count("\n", done, start), start
        if comment := comment_on(number, text[start : found.end()]):
            yield comment


def task_for(path: Path, comment: Comment, text: str) -> Submission:
    removal = _Removal(path=str(path), comment=comment, copies=len(_twins(comment, text)))
    lines = max(comment.line + 1 - CONTEXT_LINES, 1), comment.line + 1 + CONTEXT_LINES
    return Submission(
        comment.instruction,
        (Excerpt(path, lines),),
        is_task=True,
        instructions=f"The user wrote this as a comment at line {comment.line + 1} of the attached "
        "file, about the code there. Leave the comment: nub removes it when you are done.",
        afterwards=partial(_remove, removal),
    )


def _twins(comment: Comment, text: str) -> list[Comment]:
    return [each for each in comments_in(text) if each.source == comment.source]


async def _remove(action: "_Removal", context: ToolContext, results: list[ToolResult]) -> None:
    if not any(each.changed or (each.name == "bash" and not each.is_error) for each in results):
        return  # the model only talked, or tried and could not, so the instruction stands
    path = Path(action.path)
    await obtain_permission(action.tool, action, context)
    change = await context.files.change(path, lambda text: action.rewrite(context, path, text))
    context.files.seen.edited(path, change.before or "", change.after)


class _Removal(FileChange):
    tool = "edit"

    comment: Comment
    copies: int  # how many like it the file held

    def rewrite(self, context: ToolContext, path: Path, text: str | None) -> str:
        if text is None:
            raise ToolError(f"{path.name} no longer exists")
        # With one fewer, the model has removed it, or the user has reworded it into a new one.
        twins = _twins(self.comment, text)
        if len(twins) < max(self.copies, 1):
            return text
        lines = split_lines(text)
        number = min((each.line for each in twins), key=lambda line: abs(line - self.comment.line))
        code, _, rest = lines[number].rpartition(self.comment.source)
        lines[number] = code.rstrip() + rest if code.strip() else code + rest.lstrip(" \t")
        if not lines[number].strip():
            del lines[number]
        return "".join(lines)
