"""Makes any history acceptable to the model at hand, whichever model wrote it.

What becomes of a message depends only on those before it, so each request extends the last.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence

from nub_lsp.core.messages import AssistantMessage, Image, Message, ToolCall

IMAGE_NOTE = "[An image is left out here: the model does not accept it.]"

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_PORTABLE_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_strict_json = json.JSONEncoder(allow_nan=False).encode


class HistoryAdapter:
    """Adapts messages, and remembers its work so that a long history costs only what is new."""

    def __init__(
        self,
        *,
        model: str,
        short_ids: bool,
        keeps_reasoning: Callable[[AssistantMessage], bool],
        keeps_image: Callable[[Image], bool],
    ) -> None:
        self._legal_id = _SHORT_ID if short_ids else _PORTABLE_ID
        self._model = model
        self._keeps_reasoning = keeps_reasoning
        self._keeps_image = keeps_image
        self._given: list[Message] = []
        self._made: list[Message] = []
        self._ids = _Ids(self._legal_id)

    def of(self, messages: Sequence[Message]) -> list[Message]:
        """Return the messages as this model takes them."""
        if list(messages[: len(self._given)]) != self._given:
            self._given = []
            self._made = []
            self._ids = _Ids(self._legal_id)
        added = messages[len(self._given) :]
        self._made += filter(None, map(self._message, added))
        self._given += added
        return self._made.copy()

    def _message(self, message: Message) -> Message | None:
        changes: dict[str, object] = {}
        if message.role == "assistant":
            if not (message.calls or message.text.strip()):
                return None
            is_author = message.model == self._model
            is_own = is_author and self._keeps_reasoning(message)
            calls = [_call(c, self._ids.of_call(c.id, is_author), is_own) for c in message.calls]
            changes["calls"] = tuple(calls)
            if not is_own:
                changes |= {"reasoning": "", "opaque": ()}
        else:
            kept = tuple(filter(self._is_taken, message.images))
            notes = [IMAGE_NOTE] * (len(message.images) - len(kept))
            if message.role == "tool":
                text = "\n".join(filter(None, [message.text, *notes]))
                changes["text"] = text if text.strip() else "(no output)"
                changes["call_id"] = self._ids.of_result(message.call_id)
            elif message.content.strip() or message.images:
                changes["context"] = (*message.context, *notes)
            else:
                return None
            changes["images"] = kept
        is_same = changes.items() <= vars(message).items()
        return message if is_same else message.model_copy(update=changes)

    def _is_taken(self, image: Image) -> bool:
        return image.media_type in _PORTABLE_IMAGES and self._keeps_image(image)


def is_object(arguments: str) -> bool:
    """Tell whether a call's arguments are a valid JSON object."""
    try:
        value = json.loads(arguments)
        _strict_json(value)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)


def _call(call: ToolCall, call_id: str, is_own: bool) -> ToolCall:
    """Return a call in a valid form, so that a faulty one does not fail every later request."""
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

    def of_call(self, stored: str, is_author: bool) -> str:
        """Leave a model its own ids: Kimi reads them, and stops calling tools if they change."""
        sent = stored
        is_exempt = is_author and self._legal is not _SHORT_ID
        while sent in self._used or not (is_exempt or self._legal.fullmatch(sent)):
            sent = hashlib.sha256(sent.encode()).hexdigest()[:9]
        self._used.add(sent)
        self._waiting.setdefault(stored, []).append(sent)
        return sent

    def of_result(self, stored: str) -> str:
        waiting = self._waiting.get(stored)
        return waiting.pop(0) if waiting else stored
