"""What the hooks of one event ask for, by their exit codes and their output."""

import asyncio
import json
from dataclasses import dataclass, field

from nub_lsp.agent.hooks.process import HookResult
from nub_lsp.config.hooks import Hook
from nub_lsp.core.display import clipped, one_line
from nub_lsp.core.record import Json, encodable

MAX_CHARACTERS = 10_000  # of each text
_BLOCKING_STATUS = 2
_PRINTS_CONTEXT = ("SessionStart", "UserPromptSubmit")


@dataclass
class Answers:
    """The answers of several hooks, added up. A refusal beats a question, which beats consent."""

    refusals: list[str] = field(default_factory=list)  # their reasons
    questions: list[str] = field(default_factory=list)
    allows: bool = False
    context: list[str] = field(default_factory=list)  # for the model
    messages: list[str] = field(default_factory=list)  # for the user
    warnings: list[str] = field(default_factory=list)
    stop_reason: str = ""  # set if the turn is to end
    new_input: Json | None = None
    new_output: str | None = None
    in_background: list[asyncio.Future[HookResult]] = field(default_factory=list)

    def add(self, hook: Hook, result: HookResult) -> None:
        name = f"the {hook.event} hook `{one_line(hook.command)}`"
        if result.problem:
            self.warnings.append(f"{name} {result.problem}")
        if result.status is None:
            return
        printed = _json_object(result.stdout)
        if printed is not None:
            self._add_json(printed)
        elif result.status == 0 and hook.event in _PRINTS_CONTEXT:
            _append(self.context, result.stdout)
        elif result.stdout.startswith("{") and hook.event == "PreToolUse":
            self.warnings.append(f"{name} printed JSON that is not valid, so it decided nothing")

        if result.status == _BLOCKING_STATUS and hook.event != "SessionStart":
            if result.stderr or not self.refusals:
                _append(self.refusals, result.stderr or f"{name} gave no reason")
        elif result.status:
            last_words = one_line(result.stderr[-300:], 300) or "it printed no reason"
            self.warnings.append(f"{name} failed with status {result.status}: {last_words}")

    def _add_json(self, printed: Json) -> None:
        specific = printed.get("hookSpecificOutput")
        said = printed | specific if isinstance(specific, dict) else printed
        _append(self.context, said.get("additionalContext"))
        _append(self.messages, said.get("systemMessage"))
        if said.get("continue") is False:
            self.stop_reason = _text(said.get("stopReason")) or "it gave no reason"

        reason = _text(said.get("permissionDecisionReason") or said.get("reason"))
        match str(said.get("permissionDecision") or said.get("decision")).lower():
            case "deny" | "block":
                self.refusals.append(reason or "it gave no reason")
            case "ask" | "defer":
                self.questions.append(reason or "it gave no reason")
            case "allow" | "approve":
                self.allows = True
        if isinstance(said.get("updatedInput"), dict):
            self.new_input = said["updatedInput"]
        match said.get("updatedToolOutput", said.get("updatedMCPToolOutput")):
            case None:
                pass
            case str(text) | {"stdout": str(text)}:
                self.new_output = encodable(text)
            case other:
                self.new_output = encodable(json.dumps(other, ensure_ascii=False))


def _json_object(text: str) -> Json | None:
    try:
        return json.loads(text, strict=False) if text.startswith("{") else None
    except (ValueError, RecursionError):
        return None


def _text(value: object) -> str:
    return encodable(clipped(str(value or "").strip(), MAX_CHARACTERS))


def _append(texts: list[str], value: object) -> None:
    if text := _text(value):
        texts.append(text)
