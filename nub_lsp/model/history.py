"""Makes any history acceptable to the model at hand, whichever model wrote it.

What becomes of a message depends only on those before it, so each request extends the last.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence

from nub_lsp.core.messages import AssistantMessage, Image, Message, ToolCall, ToolResult

IMAGE_NOTE = "[An image is left out here: the model does not accept it.]"

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_PORTABLE_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def portable(
    messages: Sequence[Message],
    *,
    short_ids: bool,
    keeps_reasoning: Callable[[AssistantMessage], bool],
    keeps_image: Callable[[Image], bool],
) -> list[Message]:
    ids = _Ids(_SHORT_ID if short_ids else _PORTABLE_ID)
    result: list[Message] = []
    for message in messages:
        changes: dict[str, object] = {}
        if isinstance(message, AssistantMessage):
            if not (message.calls or message.text.strip()):
                continue
            is_own = keeps_reasoning(message)
            changes["calls"] = tuple(_call(c, ids.of_call(c.id), is_own) for c in message.calls)
            if not is_own:
                changes |= {"reasoning": "", "opaque": ()}
        else:
            kept = [
                i for i in message.images if i.media_type in _PORTABLE_IMAGES and keeps_image(i)
            ]
            notes = [IMAGE_NOTE] * (len(message.images) - len(kept))
            if isinstance(message, ToolResult):
                text = "\n".join(filter(None, [message.text, *notes]))
                changes["text"] = text if text.strip() else "(no output)"
                changes["call_id"] = ids.of_result(message.call_id)
            elif message.content.strip() or message.images:
                changes["context"] = (*message.context, *notes)
            else:
                continue
            changes["images"] = tuple(kept)
        is_same = all(getattr(message, name) == value for name, value in changes.items())
        result.append(message if is_same else message.model_copy(update=changes))
    return result


def is_object(arguments: str) -> bool:
    try:
        value = json.loads(arguments)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)


def _call(call: ToolCall, call_id: str, is_own: bool) -> ToolCall:
    """A call that the model got wrong must not make every later request fail."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    arguments = call.arguments if is_object(call.arguments) else "{}"
    opaque = call.opaque if is_own else {}
    if (call_id, name, arguments, opaque) == (call.id, call.name, call.arguments, call.opaque):
        return call
    return ToolCall(id=call_id, name=name, arguments=arguments, opaque=opaque)


class _Ids:
    """Gives each call a legal id of its own, and its result the same."""

    def __init__(self, legal: re.Pattern[str]) -> None:
        self._legal = legal
        self._used: set[str] = set()
        self._waiting: dict[str, list[str]] = {}

    def of_call(self, stored: str) -> str:
        sent = stored
        while sent in self._used or not self._legal.fullmatch(sent):
            sent = hashlib.sha256(sent.encode()).hexdigest()[:9]
        self._used.add(sent)
        self._waiting.setdefault(stored, []).append(sent)
        return sent

    def of_result(self, stored: str) -> str:
        waiting = self._waiting.get(stored)
        return waiting.pop(0) if waiting else stored
