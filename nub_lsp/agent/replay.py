"""A stored branch as the events that would have shown it."""

import json
from collections.abc import Iterator, Sequence

from nub_lsp.core import events
from nub_lsp.core.display import counted, one_line
from nub_lsp.core.messages import AssistantMessage, ToolCall, ToolResult, UserMessage
from nub_lsp.session.nodes import Compaction, MessageNode, Node

SHOWN = 40


def replay(branch: Sequence[Node]) -> Iterator[events.Event]:
    said = [node for node in branch if isinstance(node, MessageNode | Compaction)]
    if (hidden := len(said) - SHOWN) > 0:
        yield events.Notice(text=f"{counted(hidden, 'earlier message')}; /export writes them all")
    calls: dict[str, ToolCall] = {}
    for node in said[-SHOWN:]:
        match node:
            case Compaction():
                yield events.Notice(text="the model has only a summary of what is above")
            case MessageNode(message=UserMessage(text=text)) if text:
                yield events.Steered(text=text)
            case MessageNode(message=AssistantMessage() as reply):
                calls = {call.id: call for call in reply.calls}
                yield events.TextDelta(text=reply.text)
                yield events.Replied(usage=None)
            case MessageNode(message=ToolResult() as result):
                arguments = calls[result.call_id].arguments if result.call_id in calls else ""
                summary = one_line(f"{result.name} {_subject(arguments)}")
                yield events.ToolStarted(
                    call_id=result.call_id, name=result.name, arguments=arguments, summary=summary
                )
                yield events.ToolEnded.of(result)
                if result.todos:
                    yield events.TodosChanged(items=result.todos)


def _subject(arguments: str) -> str:
    try:
        values = json.loads(arguments).values()
    except (ValueError, RecursionError, AttributeError):
        return ""
    return next((value for value in values if isinstance(value, str)), "")
