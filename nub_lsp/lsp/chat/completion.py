"""Completion of slash commands, skills and `@files` in the user's part of the document."""

from lsprotocol import types

from nub_lsp.agent.api import CurrentSession
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.chat.text import ChatText
from nub_lsp.lsp.rpc.params import Position, Range


async def completions(
    session: CurrentSession, text: Text, cursor: Position
) -> types.CompletionList | None:
    """Return the completions at the cursor, or None if it is above the divider."""
    rest = Range(start=cursor, end=Position(line=text.line_count, character=0))
    before = text.replaced(rest, "")
    if not (shown := ChatText.of(str(before))):
        return None
    end = len(str(before))
    items = []
    for rank, each in enumerate(await session.complete(shown.below.lstrip("\r\n"))):
        (span,) = before.ranges([(end - len(each.replaces), end)])
        items.append(
            types.CompletionItem(
                each.text,
                detail=each.detail or None,
                sort_text=f"{rank:04}",
                text_edit=types.TextEdit(span.to_lsp(), each.text),
            )
        )
    return types.CompletionList(is_incomplete=bool(items), items=items)
