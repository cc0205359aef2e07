"""What a branch means: the messages for the model, and the state that they imply.

Most of this runs over the whole branch at every step, so it tests tags: `isinstance` is slow for
pydantic's classes.
"""

from collections.abc import Iterable, Iterator, Sequence

from nub_lsp.core.messages import Message, Todo, ToolCall, ToolResult, UserMessage
from nub_lsp.session.nodes import Compaction, MessageNode, Node, Setup

INTERRUPTED = (
    "interrupted, outcome unknown: check whether this call took effect before repeating it"
)


def live_nodes(branch: Sequence[Node]) -> tuple[Compaction | None, list[MessageNode]]:
    """Return the latest summary, and the messages that it does not stand in for."""
    compaction = next((node for node in reversed(branch) if node.type == "compaction"), None)
    start: int | None = 0
    if compaction:
        start = _index(branch, compaction.keep_from)
        if start is None:
            start = _index(branch, compaction.id)
    return compaction, [node for node in branch[start:] if node.type == "message"]


def _index(branch: Sequence[Node], node_id: str | None) -> int | None:
    """Find a node from the end, so that a step does not pay for all that has been summarised."""
    indexes = reversed(range(len(branch))) if node_id else ()
    return next((index for index in indexes if branch[index].id == node_id), None)


def messages(branch: Sequence[Node]) -> list[Message]:
    compaction, live = live_nodes(branch)
    summary = [UserMessage(context=(compaction.summary,))] if compaction else []
    return [*summary, *_paired(node.message for node in live)]


def setup(branch: Sequence[Node]) -> Setup | None:
    """Return the setup in force. There is none after a compaction, so that it gets renewed."""
    latest = next((node for node in reversed(branch) if node.type != "message"), None)
    return latest if isinstance(latest, Setup) else None


def known_parts(branch: Sequence[Node]) -> dict[str, str]:
    for node in reversed(branch):
        if (node.type == "message" or node.type == "setup") and node.parts is not None:
            return node.parts
    return {}


def todos(branch: Sequence[Node]) -> tuple[Todo, ...]:
    for node in reversed(branch):
        if (
            node.type == "message"
            and node.message.role == "tool"
            and node.message.todos is not None
        ):
            return node.message.todos
    return ()


def last_model(branch: Sequence[Node]) -> str | None:
    """Return the name of the model that replied last."""
    for node in reversed(branch):
        if node.type == "message" and node.message.role == "assistant":
            return node.message.model or None
    return None


def changed(branch: Sequence[Node]) -> list[str]:
    """Return the names of the files that calls changed."""
    said = (node.message for node in branch if isinstance(node, MessageNode))
    results = (message for message in said if isinstance(message, ToolResult))
    names = (name for result in results for name in (result.changed, *result.changed_files))
    return list(dict.fromkeys(filter(None, names)))


def last_reply(branch: Sequence[Node]) -> str:
    """Return the model's last words."""
    for node in reversed(branch):
        if node.type == "message" and node.message.role == "assistant" and node.message.text:
            return node.message.text.strip()
    return ""


def is_from_user(node: Node) -> bool:
    """Tell whether the user typed this message: a request, or a command of their own."""
    return node.type == "message" and node.message.role == "user" and bool(node.message.text)


def is_own_command(node: Node) -> bool:
    """Tell whether this message holds the result of a `/run`, which asks for no answer."""
    return node.type == "message" and node.ran is not None


def is_request(node: Node) -> bool:
    """Tell whether this is a message of the user's that the model is to answer."""
    return is_from_user(node) and not is_own_command(node)


def last_request(branch: Sequence[Node]) -> MessageNode | None:
    messages = (node for node in reversed(branch) if node.type == "message")
    return next(filter(is_request, messages), None)


def _paired(stored: Iterable[Message]) -> Iterator[Message]:
    """Give each call exactly one result, whatever a crash, a branch or a lost line has left."""
    waiting: dict[str, ToolCall] = {}
    for message in stored:
        if message.role == "tool":
            if waiting.pop(message.call_id, None):
                yield message
            continue
        for call in waiting.values():
            yield ToolResult.failure(call, INTERRUPTED)
        waiting = {call.id: call for call in message.calls} if message.role == "assistant" else {}
        yield message
    for call in waiting.values():
        yield ToolResult.failure(call, INTERRUPTED)
