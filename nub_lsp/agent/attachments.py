"""Makes a message of what the user sent. Files come in as if by `read`, under its permissions."""

import os
import re
from collections.abc import Iterator

from nub_lsp.agent.permission import obtain_permission
from nub_lsp.agent.queue import Excerpt, Submission
from nub_lsp.agent.turn import Turn
from nub_lsp.core.display import clipped, fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.core.events import warning
from nub_lsp.core.messages import Image, UserMessage
from nub_lsp.tools.glob import Glob
from nub_lsp.tools.read import Read

MAX_TEXT_CHARACTERS = 400_000
_MENTION = re.compile(r"""(?<![^\s(\[])@(?:"([^"\n\0]+)"|([^\s"\0:]+))(?::(\d+)(?:-(\d+))?)?""")


async def compose(turn: Turn, submission: Submission) -> UserMessage:
    context, images = [submission.instructions] if submission.instructions else [], []
    if focus := submission.focus:
        selection = f", with {_lines(focus)} selected" if focus.lines else ""
        context.append(f"The user is in {turn.bench.project.name_of(focus.path)}{selection}.")
    for item in dict.fromkeys([*submission.attachments, *_mentions(turn, submission.text)]):
        if isinstance(item, Image):
            images.append(item)
        elif isinstance(item, Excerpt):
            context.append(await _attach(turn, item))
        else:
            if len(item) > MAX_TEXT_CHARACTERS:
                turn.emit(warning(f"attached text was cut to {MAX_TEXT_CHARACTERS:,} characters"))
            context.append(f"Attached:\n{fenced(clipped(item, MAX_TEXT_CHARACTERS))}")
    return UserMessage(
        text=turn.without_keys(submission.text),
        context=tuple(map(turn.without_keys, context)),
        images=tuple(images),
    )


def _mentions(turn: Turn, text: str) -> Iterator[Excerpt]:
    for quoted, bare, first, last in _MENTION.findall(text):
        names = [quoted] if quoted else [bare, bare.rstrip(".,;!?)]'`")]
        paths = [turn.bench.project.absolute(name) for name in names if name]
        if path := next(filter(os.path.exists, paths), None):
            start, end = sorted((int(first or 0), int(last or first or 0)))
            yield Excerpt(path, (max(start, 1), end) if end else None)
        elif quoted or re.search(r"[./]", names[-1]):  # the others are handles and decorators
            turn.emit(warning(f"@{names[-1]} was not attached: there is no such file"))


async def _attach(turn: Turn, excerpt: Excerpt) -> str:
    name = turn.bench.project.name_of(excerpt.path)
    action: Read | Glob = Read(path=name)
    if os.path.isdir(excerpt.path):
        action = Glob(path=name, pattern="*")
    elif excerpt.lines:
        first, last = excerpt.lines
        action = Read(path=name, offset=first, limit=last - first + 1)
        name = f"{name}, {_lines(excerpt)}"
    try:
        await obtain_permission(action.tool, action, turn.bench)
        return f"Attached {name}:\n{fenced((await action.run(turn.bench)).text)}"
    except ToolError as error:
        turn.emit(warning(refusal := f"{name} was not attached: {error}"))
        return refusal


def _lines(excerpt: Excerpt) -> str:
    first, last = excerpt.lines or (1, 1)
    return f"line {first}" if first == last else f"lines {first}-{last}"
