"""Completion of slash commands, skills and `@files` in the user's part of the document."""

from lsprotocol import types

from nub_lsp.agent.api import CurrentSession
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.chat.page import ChatText
from nub_lsp.lsp.rpc.params import Position, Range


async def completions(
    session: CurrentSession, text: Text, cursor: Position
) -> types.CompletionList | None:
    before = Text(str(text), text.encoding)
    before.replace(Range(start=cursor, end=Position(line=len(before.lines), character=0)), "")
    if not (page := ChatText.of(str(before))):
        return None
    items = []
    for rank, each in enumerate(await session.complete(page.below.lstrip("\r\n"))):
        (span,) = before.ranges([(len(str(before)) - len(each.replaces), len(str(before)))])
        items.append(
            types.CompletionItem(
                each.text,
                detail=each.detail or None,
                sort_text=f"{rank:04}",
                text_edit=types.TextEdit(span.to_lsp(), each.text),
            )
        )
    return types.CompletionList(is_incomplete=bool(items), items=items)
