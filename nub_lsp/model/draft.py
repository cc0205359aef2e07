"""A reply while it arrives."""

import asyncio
import json
import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from nub_lsp.core.events import Emit, ReasoningDelta, TextDelta
from nub_lsp.core.messages import AssistantMessage, Stop, ToolCall, Usage
from nub_lsp.core.record import Json, encodable
from nub_lsp.model.billing import BillingTerms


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
    """Each API's reader fills one in. A reply is whole only once `stop` is set."""

    def __init__(self, emit: Emit) -> None:
        self.text: list[str] = []
        self.reasoning: list[str] = []
        self.calls: list[PartialCall] = []
        self.usage: Usage | None = None
        self.billing = BillingTerms()
        self.stop: Stop | None = None
        self.may_truncate = False  # the server cuts a long prompt without saying so
        self._emit = emit
        self._unshown: list[str] = []
        self._unshown_kind: type[TextDelta | ReasoningDelta] = TextDelta

    @abstractmethod
    def read(self, event: Json) -> None:
        """Take in one event of the stream."""

    def opaque(self) -> list[Json]:
        """What the provider wants back with this message."""
        return []

    def say(self, text: str | None) -> None:
        if text:
            self.text.append(text)
            self._show(TextDelta, text)

    def think(self, text: str | None) -> None:
        if text:
            self.reasoning.append(text)
            self._show(ReasoningDelta, text)

    def flush(self) -> None:
        if unshown := self._unshown:
            self._unshown = []
            self._emit(self._unshown_kind(text="".join(unshown)))

    def message(self, model: str, taken_ids: set[str]) -> AssistantMessage:
        calls = []
        for call in self.calls:
            if not call.id or call.id in taken_ids:
                call.id = f"call_{secrets.token_hex(8)}"
            taken_ids.add(call.id)
            arguments = call.arguments if call.arguments.strip() else "{}"
            calls.append(
                ToolCall(id=call.id, name=call.name, arguments=arguments, opaque=call.opaque)
            )
        return AssistantMessage(
            text="".join(self.text),
            reasoning="".join(self.reasoning),
            calls=tuple(calls),
            stop=self.stop or "done",
            model=model,
            opaque=json.loads(encodable(json.dumps(self.opaque(), ensure_ascii=False))),
            usage=self.usage,
        )

    def _show(self, kind: type[TextDelta | ReasoningDelta], text: str) -> None:
        if not isinstance(text, str):
            raise TypeError("text that is not a string")
        if kind is not self._unshown_kind:
            self.flush()
            self._unshown_kind = kind
        if not self._unshown:
            # Runs when the reader next waits for the network: one event for each read.
            asyncio.get_running_loop().call_soon(self.flush)
        self._unshown.append(text)


def as_text(arguments: object) -> str:
    """Some servers send a call's arguments as an object."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)
