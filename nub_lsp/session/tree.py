"""The tree of a session, for display."""

from collections import defaultdict
from typing import Literal

from pydantic import Field

from nub_lsp.core.display import counted, one_line
from nub_lsp.core.messages import AssistantMessage, ToolResult, UserMessage
from nub_lsp.core.record import Record
from nub_lsp.session import history
from nub_lsp.session.nodes import Compaction, MarkNode, MessageNode, Node, Setup
from nub_lsp.session.session import Session

Kind = Literal["start", "user", "note", "assistant", "tool", "compaction"]
MAX_STAIRS = 8  # a long branch would otherwise run off the screen


class Row(Record):
    id: str
    parent: str | None
    indent: str = Field(description="The lines and spaces that draw its place in the tree.")
    kind: Kind
    label: str
    head: bool
    summary: str = Field(default="", description="The label, but for a call what was called.")

    def __str__(self) -> str:
        line = f"{self.indent}{self.id} {self.kind}: {self.summary or self.label}"
        return f"{line}  ← head" if self.head else line


def rows(session: Session) -> list[Row]:
    """Return the rows depth first. Only the first steps of a branch each add an indent."""
    shown_as: dict[str | None, str | None] = {None: None}
    children: dict[str | None, list[Node]] = defaultdict(list)
    for node in session.nodes.values():
        shown_as[node.id] = shown_as[node.parent] if isinstance(node, MarkNode) else node.id
        if not isinstance(node, MarkNode):
            children[shown_as[node.parent]].append(node)

    found = []
    waiting = [(root, "", "", 0) for root in reversed(children[None])]
    while waiting:
        node, indent, below, depth = waiting.pop()
        kind, label = _describe(node)
        parent = shown_as[node.parent]
        head = node.id == shown_as[session.head]
        row = Row(id=node.id, parent=parent, indent=indent, kind=kind, label=label, head=head)
        found.append(row.model_copy(update={"summary": _summary(session, node) or label}))
        siblings = children[node.id]
        for child in reversed(siblings):
            if len(siblings) == 1 and depth >= MAX_STAIRS:
                waiting.append((child, below, below, depth))
            elif child is siblings[-1]:
                waiting.append((child, below + "└ ", below + "  ", depth + 1))
            else:
                waiting.append((child, below + "├ ", below + "│ ", depth + 1))
    return found


def own_messages(session: Session) -> list[Row]:
    """Return the user's messages on the current branch that can be taken back, the latest first."""
    typed = filter(history.is_from_user, reversed(session.branch))
    return [
        Row(
            id=node.id,
            parent=node.parent,
            indent="",
            kind="user",
            label=_describe(node)[1],
            head=False,
        )
        for node in typed
        if node.parent
    ]


def _summary(session: Session, node: Node) -> str:
    """Return the title of the call that a result answers, or "" if the node has no such title."""
    if not (isinstance(node, MessageNode) and isinstance(result := node.message, ToolResult)):
        return ""
    title = result.name
    while node.parent in session.nodes:
        node = session.nodes[node.parent or ""]
        if isinstance(node, MessageNode) and isinstance(node.message, AssistantMessage):
            if node.labels is None:  # the first release stored none
                return ""
            labels = zip(node.message.calls, node.labels, strict=False)
            title = next((each.title for call, each in labels if call.id == result.call_id), title)
            break
    return one_line(f"{title} [error] {result.text}" if result.is_error else title, 60)


def _describe(node: Node) -> tuple[Kind, str]:
    match node:
        case MessageNode(message=UserMessage() as message):
            return "user" if message.text else "note", one_line(message.text or message.content, 60)
        case MessageNode(message=AssistantMessage() as message):
            calls = "".join(f" → {call.name}" for call in message.calls)
            return "assistant", one_line(one_line(message.text, 60) + calls)
        case MessageNode(message=ToolResult() as result):
            name = f"{result.name} [error]" if result.is_error else result.name
            return "tool", one_line(f"{name} {result.text}", 60)
        case Compaction():
            return "compaction", "a summary of what came before"
    assert isinstance(node, Setup)
    return "start", f"system prompt and {counted(len(node.tools), 'tool')}"
