"""Prints the agent's events: the answer on stdout, and all else on stderr."""

import json
import os
import sys
from collections.abc import Callable

from nub_lsp.agent.api import Numbering, describe_usage
from nub_lsp.core import events
from nub_lsp.core.display import escape_controls, one_line
from nub_lsp.core.messages import Usage

DONE, FAILED, WRONG_USAGE, ABORTED = range(4)
ARGUMENTS_WIDTH = 300


def say(text: str) -> None:
    """Print a line on stderr."""
    print(escape_controls(text), file=sys.stderr, flush=True)


class Printer:
    """Prints events as text or as JSON lines, and keeps the last turn's exit code in `status`."""

    def __init__(self, as_json: bool, stop: Callable[[], None]) -> None:
        self.status = DONE
        self._numbering = Numbering() if as_json else None
        self._stop = stop
        self._usage: Usage | None = None
        self._mid_line = False
        self._held = ""

    def show(self, session_id: str, event: events.Event) -> None:
        if isinstance(event, events.TurnEnded):
            failed = WRONG_USAGE if event.usage_error else FAILED
            self.status = DONE if event.reason == "done" else failed
        try:
            if self._numbering:
                print(json.dumps(self._numbering.stamp(session_id, event)), flush=True)
            else:
                self._describe(event)
            if isinstance(event, events.TurnEnded) and event.error:
                say(f"error: {event.error}")
        except OSError:  # nobody is reading any more, as after `| head`
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            self._stop()

    def _describe(self, event: events.Event) -> None:
        if isinstance(event, events.TextDelta):
            self._write(event.text)
            return
        ends_a_reply = isinstance(event, events.Replied | events.Retrying | events.TurnEnded)
        if ends_a_reply and self._mid_line:
            self._write("\n")
        if isinstance(event, events.Replied | events.Retrying) and event.usage:
            self._usage = (self._usage or Usage()) + event.usage
        match event:
            case events.ToolStarted():
                say(_call_line(event))
            case events.ToolEnded():
                say(_result_line(event))
            case events.Retrying():
                say(f"warning: {event.reason}; retrying in {event.seconds:.1f} s")
            case events.Notice():
                say(f"warning: {event.text}" if event.level == "warning" else event.text)
            case events.TurnEnded() if self._usage:
                say(describe_usage(self._usage))
                self._usage = None

    def _write(self, text: str) -> None:
        if not text:
            return
        # A CRLF may arrive in two pieces, and a lone CR would be spelt out, so a last CR waits.
        ready = self._held + text.removesuffix("\r")
        self._held = "\r" if text.endswith("\r") else ""
        self._mid_line = not ready.endswith("\n")
        print(escape_controls(ready), end="", flush=True)


def _call_line(call: events.ToolStarted) -> str:
    arguments = call.arguments.replace("\n", " ")
    if len(arguments) > ARGUMENTS_WIDTH:
        arguments = arguments[:ARGUMENTS_WIDTH] + "…"
    return f"→ {one_line(call.name)} {arguments}"


def _result_line(result: events.ToolEnded) -> str:
    if not result.is_error:
        return f"← {one_line(result.name)}"
    # A command's verdict is on its last line, and any other error's on its first.
    lines = result.text.split("\n")
    cause = lines[-1] if result.text.endswith("]") else lines[0]
    return f"← {one_line(result.name)} [error] {one_line(cause, ARGUMENTS_WIDTH)}"
