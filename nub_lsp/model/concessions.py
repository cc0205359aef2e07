"""What nub leaves out of its requests because this provider has refused it.

Without this, one bad image or stale signature in the history would end a session for good.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from nub_lsp.core.messages import AssistantMessage, Image, Message
from nub_lsp.core.record import Json
from nub_lsp.model.faults import Failure

_STALE_REASONING = r"signature|encrypted.content|different conversation|thinking.{0,40}block|'rs_"
_ABOUT_IMAGES = r"image|vision|multimodal|mmproj"
# Fields that a request can do without, and how a refusal names each.
_DISPENSABLE = {
    "stream_options": "stream_options|include_usage",
    "prompt_cache_key": "prompt_cache_key",
    "include": r"encrypted content is not supported|\"include\"",
    "reasoning.summary": r"reasoning\.summary|reasoning summaries",
    "thinking.display": r"thinking\.\w*\.?display",
    "max_tokens": r"max_(completion_)?tokens'? is too large",
    "max_completion_tokens": "max_completion_tokens",
}
_EFFORT = {
    "reasoning_effort": "reasoning.effort|support thinking",
    "reasoning": r"reasoning\.effort|'reasoning'",
    "output_config": "effort",
    "thinking": r"thinking\.type|adaptive thinking|support thinking",
    "think": "support thinking|think value",
}


class Concessions(NamedTuple):
    fields: frozenset[str] = frozenset()
    images: frozenset[int] = frozenset()
    reasoning: frozenset[int] = frozenset()
    warnings: tuple[str, ...] = ()  # not yet shown

    def allows_image(self, image: Image) -> bool:
        return hash(image.data) not in self.images

    def allows_reasoning(self, message: AssistantMessage) -> bool:
        return not self.reasoning or _fingerprint(message) not in self.reasoning

    def after(self, failure: Failure, body: Json, sent: Sequence[Message]) -> "Concessions | None":
        """One more concession that may get past `failure`, if there is any."""
        if not failure.status or failure.fault in ("quota", "rate_limit", "authentication"):
            return None
        if failure.status < 500:
            for name, refusal in (_DISPENSABLE | _EFFORT).items():
                if _holds(body, name) and failure.mentions(refusal):
                    lost = [f"went on without the reasoning setting. {failure}"] * (name in _EFFORT)
                    warnings = (*self.warnings, *lost)
                    return self._replace(fields=self.fields | {name}, warnings=warnings)
            signed = {_fingerprint(m) for m in sent if m.role == "assistant" and _is_signed(m)}
            if signed and failure.mentions(_STALE_REASONING):
                return self._replace(reasoning=self.reasoning | signed)
        images = {hash(image.data) for m in sent if m.role != "assistant" for image in m.images}
        # Refusals of images come in any words, so any refusal is worth a try without them.
        suspect = failure.fault == "rejected" or failure.status == 413
        if images and (suspect or failure.mentions(_ABOUT_IMAGES)):
            warnings = (*self.warnings, f"went on without the images. {failure}")
            return self._replace(images=self.images | images, warnings=warnings)
        return None


def merged(body: Json, extra: Json) -> Json:
    result = dict(body)
    for name, value in extra.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(name), dict)
        result[name] = merged(body[name], value) if both_tables else value
    return result


def without(body: Json, path: str) -> Json:
    """`path` is a field's name, or names joined by dots."""
    name, _, rest = path.partition(".")
    if not rest:
        return {key: value for key, value in body.items() if key != name}
    return body | {name: without(body[name], rest)} if isinstance(body.get(name), dict) else body


def _holds(body: Json, path: str) -> bool:
    return without(body, path) != body


def _is_signed(message: AssistantMessage) -> bool:
    return bool(message.opaque) or any(call.opaque for call in message.calls)


def _fingerprint(message: AssistantMessage) -> int:
    return hash(json.dumps([message.opaque, [c.opaque for c in message.calls if c.opaque]]))
