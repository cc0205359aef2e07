"""Writes the current branch as Markdown. Nothing that was said can pose as one of its headings."""

import re
from collections.abc import Iterator

from nub_lsp.core.display import escape_controls, fenced, one_line
from nub_lsp.core.markdown import quote_markdown
from nub_lsp.core.messages import AssistantMessage, ToolResult, UserMessage
from nub_lsp.session.nodes import Compaction, MessageNode, Node
from nub_lsp.session.session import Session


def markdown(session: Session) -> str:
    usage = session.usage
    blocks = [
        f"# {_literal(session.title)}",
        f"Session `{session.id}`, {usage.input:,} tokens in and {usage.output:,} out.",
        *(block for node in session.branch for block in _blocks(node)),
    ]
    return escape_controls("\n\n".join(blocks)) + "\n"


def _blocks(node: Node) -> Iterator[str]:
    match node:
        case MessageNode(message=UserMessage() as message):
            yield "## User" if message.text else "## Note from nub"
            if message.text:
                yield quote_markdown(message.text)
            yield from map(fenced, message.context)
        case MessageNode(message=AssistantMessage() as message):
            yield "## Assistant"
            if message.text:
                yield quote_markdown(message.text)
            for call in message.calls:
                yield f"**→ {_literal(call.name)}**"
                yield fenced(call.arguments, "json")
        case MessageNode(message=ToolResult() as result):
            heading = f"**← {_literal(result.name)}**"
            yield f"{heading} (error)" if result.is_error else heading
            yield fenced(result.diff, "diff") if result.diff else fenced(result.text)
        case Compaction():
            yield "## Summary of the conversation so far"
            yield quote_markdown(node.summary)


def _literal(text: str) -> str:
    return re.sub(r"([\\`*\[\]#])", r"\\\1", one_line(text)).replace("<", "&lt;")
