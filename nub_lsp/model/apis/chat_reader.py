"""Reads a Chat Completions stream, in any provider's dialect."""

from nub_lsp.core.events import Emit
from nub_lsp.core.messages import Usage
from nub_lsp.core.record import Json
from nub_lsp.model.billing import reported_cost
from nub_lsp.model.draft import Aborted, Draft, PartialCall, as_text
from nub_lsp.model.framing import DONE
from nub_lsp.model.history import is_object
from nub_lsp.model.stops import meaning_of


class Reader(Draft):
    def __init__(self, emit: Emit) -> None:
        super().__init__(emit)
        self._reasoning_field = ""
        self._details: list[Json] | None = None
        self._thinking_blocks: list[Json] = []
        self._refused = False

    def read(self, event: Json) -> None:
        # A stream that breaks off lacks the usage or the `[DONE]`.
        ends_without_reason = event is DONE and not self.stop
        if ends_without_reason and self.usage and all(map(_is_complete, self.calls)):
            self.end("refusal" if self._refused else "stop")
        for choice in event.get("choices") or ():
            if delta := choice.get("delta") or choice.get("message"):
                self._read_delta(delta)
            if finish := _finish_reason(choice):
                if choice.get("error"):
                    raise Aborted(choice["error"])
                self.end("refusal" if self._refused else finish)
                self.may_truncate = event.get("system_fingerprint") == "fp_ollama"
            if usage := choice.get("usage"):
                self.usage = _usage(usage)
        groq = event.get("x_groq") or {}
        if groq.get("error"):
            raise Aborted(groq["error"])
        if usage := event.get("usage") or groq.get("usage"):
            self.usage = _usage(usage)

    def opaque(self) -> list[Json]:
        if self._details is not None:
            return [{"reasoning_details": [d for d in self._details if not _lacks_signature(d)]}]
        if signed := [b for b in self._thinking_blocks if b.get("signature") or b.get("data")]:
            return [{"thinking_blocks": signed}]
        return [{"field": self._reasoning_field}] if self._reasoning_field else []

    def _read_thinking_block(self, fragment: Json) -> None:
        """Join LiteLLM's fragments of Claude's thinking. A signature ends a block."""
        last = self._thinking_blocks[-1] if self._thinking_blocks else {}
        is_open = last.get("type") == "thinking" and not last.get("signature")
        if not (is_open and fragment.get("type") == "thinking"):
            self._thinking_blocks.append(fragment)
            return
        so_far, more = last.get("thinking") or "", fragment.get("thinking") or ""
        is_repeated = fragment.get("signature") and more == so_far
        last |= fragment | {"thinking": so_far if is_repeated else so_far + more}

    def _read_delta(self, delta: Json) -> None:
        for field in ("reasoning_content", "reasoning"):  # some servers fill both alike
            if delta.get(field):
                self._reasoning_field = field
                self.think(delta[field])
                break
        if (details := delta.get("reasoning_details")) is not None:
            self._read_details(details)
        for block in delta.get("thinking_blocks") or ():
            self._read_thinking_block(block)
        if isinstance(content := delta.get("content"), list):
            self._read_parts(content)
        else:
            self.say(content)
        if refusal := delta.get("refusal"):
            self._refused = True
            self.say(refusal)
        for fragment in delta.get("tool_calls") or ():
            self._read_call(fragment)
        if (function := delta.get("function_call")) and not delta.get("tool_calls"):
            self._read_call({"function": function})  # the API's older form
        if self.calls and delta.get("extra_content"):
            self.calls[-1].opaque.setdefault("extra_content", delta["extra_content"])

    def _read_parts(self, parts: list[Json]) -> None:
        for part in parts:
            self.say(part.get("text"))
            for thought in part.get("thinking") or ():
                self._reasoning_field = "content"
                self.think(thought.get("text"))

    def _read_details(self, details: list[Json]) -> None:
        """Join the fragments of each block; its signature may come alone and late."""
        blocks = self._details = self._details or []
        for detail in details:
            field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail["type"])
            last = blocks[-1] if blocks else {}
            if field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
                text = (last.get(field) or "") + (detail.get(field) or "")
                last |= {key: value for key, value in detail.items() if value} | {field: text}
            else:
                blocks.append(detail)

    def _read_call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call_id = "" if fragment.get("id") in (None, "null") else str(fragment["id"])
        name, arguments = function.get("name") or "", as_text(function.get("arguments"))
        call = self._continued(fragment.get("index"), call_id, name, arguments)
        if call is None:
            if not (call_id or name or arguments):
                return
            call = PartialCall(index=fragment.get("index"))
            self.calls.append(call)
        call.id = call.id or call_id
        if name != call.name:  # it may be repeated whole, or come in pieces
            call.name += name
        call.arguments += arguments
        if extra := fragment.get("extra_content"):
            call.opaque["extra_content"] = extra

    def _continued(
        self, index: int | None, call_id: str, name: str, arguments: str
    ) -> PartialCall | None:
        """Return the call that a fragment continues, if any. Servers misuse both index and id."""
        candidates = [call for call in self.calls if index is None or call.index == index]
        same_id = [call for call in candidates if call_id and call.id == call_id]
        if not candidates:
            return None
        call = (same_id or candidates)[-1]
        if call_id and call.id and not same_id:
            return None if name or _is_complete(call) else call
        begins_another = name and (arguments.strip() or name != call.name) and _is_complete(call)
        return None if begins_another else call


def _finish_reason(choice: Json) -> str:
    """Return why a reply ended. OpenRouter may call it `stop`, and give the true reason beside."""
    finish: str = choice.get("finish_reason") or ""
    native = str(choice.get("native_finish_reason") or "")
    hides_a_fault = finish == "stop" and meaning_of(native) not in ("done", "unknown")
    return native if hides_a_fault else finish


def _is_complete(call: PartialCall) -> bool:
    return call.arguments.rstrip().endswith("}") and is_object(call.arguments)


def _lacks_signature(detail: Json) -> bool:
    is_claudes = str(detail.get("format")).startswith("anthropic")
    return is_claudes and detail["type"] == "reasoning.text" and not detail.get("signature")


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    prompt = usage.get("prompt_tokens") or 0
    # Gemini bills thinking as output, but counts it only in the total.
    beyond_prompt = (usage.get("total_tokens") or 0) - prompt if prompt else 0
    return Usage(
        input=prompt,
        output=max(usage.get("completion_tokens") or 0, beyond_prompt),
        cache_read=details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_write=details.get("cache_write_tokens") or 0,
        cost=reported_cost(usage),
    )
