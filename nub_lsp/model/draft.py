"""A reply while it arrives."""

import asyncio
import itertools
import json
import re
import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from nub_lsp.core.events import Emit, ReasoningDelta, TextDelta
from nub_lsp.core.messages import AssistantMessage, Stop, ToolCall, Usage
from nub_lsp.core.record import Json, encodable
from nub_lsp.model.billing import BillingTerms
from nub_lsp.model.inline_text import InlineText
from nub_lsp.model.stops import Meaning, meaning_of

_GATHER_SECONDS = 0.01  # text that comes within this time is shown, and stored, as one piece


class Aborted(Exception):
    """The provider ended the reply with an error of this JSON shape."""

    def __init__(self, error: object) -> None:
        super().__init__(json.dumps({"error": error}))


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    index: int | None = None
    opaque: Json = field(default_factory=dict)


class Draft(ABC):
    """Collects a reply from one API's events. The reply is whole only once `stop` is set."""

    def __init__(self, emit: Emit) -> None:
        self.text: list[str] = []  # as it came
        self.answer: list[str] = []  # without the thoughts and calls written in it
        self.inline = InlineText(self.add_to_answer, self.think)
        self.reasoning: list[str] = []
        self.calls: list[PartialCall] = []
        self.usage: Usage | None = None
        self.billing = BillingTerms()
        self.stop: Meaning | None = None
        self.stop_reason = ""  # in the provider's words
        self.may_truncate = False  # the server cuts a long prompt without saying so
        self._emit = emit
        self._unshown: list[str] = []
        self._unshown_kind: type[TextDelta | ReasoningDelta] = TextDelta

    @abstractmethod
    def read(self, event: Json) -> None:
        """Take in one event of the stream."""

    def opaque(self) -> list[Json]:
        """Return the data that the provider wants back with this message."""
        return []

    def end(self, reason: str) -> None:
        """Note why the reply ended. A later plain `stop` does not undo an earlier reason."""
        if self.stop in (None, "done"):
            self.stop = meaning_of(reason)
            self.stop_reason = reason

    def say(self, text: str | None) -> None:
        """Take in a piece of the reply's text, which may hold thoughts or printed calls."""
        if text:
            self.inline.feed(text)
            self.text.append(text)

    def add_to_answer(self, text: str) -> None:
        if text:
            self.answer.append(text)
            self._show(TextDelta, text)

    def think(self, text: str | None) -> None:
        """Take in a piece of reasoning."""
        if text:
            self.reasoning.append(text)
            self._show(ReasoningDelta, text)

    def flush(self) -> None:
        """Emit the text that has not been shown yet."""
        if unshown := self._unshown:
            self._unshown = []
            self._emit(self._unshown_kind(text="".join(unshown)))

    def message(self, model: str, taken_ids: set[str]) -> AssistantMessage:
        """Return the finished message, in which each call has an id that is not yet taken."""
        calls = []
        for call in self.calls:
            if not call.id or call.id in taken_ids:
                call.id = _new_id(call, taken_ids)
            taken_ids.add(call.id)
            arguments = call.arguments if call.arguments.strip() else "{}"
            calls.append(
                ToolCall(id=call.id, name=call.name, arguments=arguments, opaque=call.opaque)
            )
        return AssistantMessage(
            text="".join(self.answer),
            reasoning="".join(self.reasoning),
            calls=tuple(calls),
            stop=self._stored_stop(),
            model=model,
            opaque=json.loads(encodable(json.dumps(self.opaque(), ensure_ascii=False))),
            usage=self.usage,
        )

    def _stored_stop(self) -> Stop:
        match self.stop:
            case "done" | "length" | "refused":
                return self.stop
        return "length" if self.stop == "overflow" else "unknown"

    def _show(self, kind: type[TextDelta | ReasoningDelta], text: str) -> None:
        if not isinstance(text, str):
            raise TypeError("text that is not a string")
        if kind is not self._unshown_kind:
            self.flush()
            self._unshown_kind = kind
        if not self._unshown:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)
        self._unshown.append(text)


def _new_id(call: PartialCall, taken: set[str]) -> str:
    """Make an id that is free. Kimi's keep their form, which the model reads."""
    if not re.fullmatch(r"functions\..+:\d+", call.id):
        return f"call_{secrets.token_hex(8)}"
    numbered = (f"functions.{call.name}:{n}" for n in itertools.count(len(taken)))
    return next(candidate for candidate in numbered if candidate not in taken)


def as_text(arguments: object) -> str:
    """Return a call's arguments as JSON text. Some servers send them as an object."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)
