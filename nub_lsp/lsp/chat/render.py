"""Turns the agent's events and state into Markdown."""

import re
from collections.abc import Iterable, Iterator

from nub_lsp.agent.state import TODO_MARKS, State, describe_context
from nub_lsp.core import events
from nub_lsp.core.display import escape_controls, fenced, one_line, shortened
from nub_lsp.core.markdown import contained, without_markup
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt

# Editors parse and send the whole text again and again, so the oldest half goes at this size.
MAX_CHARACTERS = 60_000
LONGEST_LINE = 300
OUTPUT_LINES = 8
DIFF_LINES = 80
WELCOME = "# nub\n\nAsk for anything. `/help` lists the commands, and `@` names a file."
TRIMMED = "_Earlier messages are left out; `/export` writes them all._"


class MarkdownRenderer:
    def __init__(self) -> None:
        self._blocks: list[str] = []
        self._reply = ""
        self._output = ""
        self._calls: dict[str, str] = {}  # the summaries of those that run
        self._latest_call = ""
        self._has_heading = False

    def restart(self, history: Iterable[events.Event]) -> None:
        self._blocks.clear()
        for event in history:
            self.show(event)

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted() | events.Steered():
                self.said(event.text)
            case events.TextDelta(plain=True):
                self._answer(_verbatim(event.text))
            case events.TextDelta():
                self._reply += event.text
            case events.Replied():
                self._end_reply()
            case events.Retrying():
                self._reply = ""
                self._answer(contained(f"**warning:** {event.reason}; starting the reply again"))
            case events.ToolStarted():
                self._calls[event.call_id], self._latest_call = event.summary, event.call_id
                self._answer(_call(event.summary))
            case events.ToolOutput():
                self._output = (self._output + event.text)[-OUTPUT_LINES * LONGEST_LINE :]
            case events.ToolEnded():
                self._end_call(event)
            case events.Notice():
                label = "**warning:** " * (event.level == "warning")
                self._answer(contained(label + event.text))
            case events.TurnEnded():
                self._end_turn(event)

    def said(self, text: str) -> None:
        self._add(f"## You\n\n{_quoted(text)}")
        self._has_heading = False

    def markdown(self, state: State) -> str:
        reply = self._reply.strip("\n")
        live = ["## nub"] * (bool(reply) and not self._has_heading) + [contained(reply)]
        if self._output.strip():
            live.append(fenced(shortened(self._output, 0, OUTPUT_LINES, LONGEST_LINE)))
        tail = (escape_controls(block) for block in (*live, *_footer(state)) if block)
        return "\n\n".join([*(self._blocks or [WELCOME]), *tail]) + "\n"

    def _add(self, block: str) -> None:
        self._blocks.append(escape_controls(block))
        if (size := sum(map(len, self._blocks))) > MAX_CHARACTERS:
            while len(self._blocks) > 1 and size > MAX_CHARACTERS // 2:
                size -= len(self._blocks.pop(0))
            self._blocks.insert(0, TRIMMED)

    def _answer(self, block: str) -> None:
        if not self._has_heading:
            self._has_heading = True
            self._add("## nub")
        self._add(block)

    def _end_reply(self) -> None:
        reply, self._reply = self._reply, ""
        if reply.strip():
            self._answer(contained(reply.strip("\n")))

    def _end_call(self, event: events.ToolEnded) -> None:
        summary, self._output = self._calls.pop(event.call_id, event.name), ""
        if event.is_error:
            if event.call_id != self._latest_call:  # reads run side by side
                self._latest_call = event.call_id
                self._answer(_call(summary))
            self._answer(fenced(f"✗ {shortened(event.text, 4, OUTPUT_LINES, LONGEST_LINE)}"))
        elif event.diff:
            self._answer(fenced(shortened(event.diff, DIFF_LINES, 0, LONGEST_LINE), "diff"))
        elif event.name not in ("read", "glob", "grep", "read_skill", "todo"):
            self._answer(fenced(shortened(event.text, 2, OUTPUT_LINES, LONGEST_LINE)))

    def _end_turn(self, event: events.TurnEnded) -> None:
        self._end_reply()
        self._calls.clear()
        self._output = ""
        if event.error:
            self._answer(contained(f"**error:** {event.error}"))
        elif event.reason == "cancelled":
            self._answer("_cancelled_")
        for text in event.returned:
            self._answer(f"Not sent:\n\n{_quoted(text)}")


def _footer(state: State) -> Iterator[str]:
    if any(todo.status != "done" for todo in state.todos) or state.status != "idle":
        yield "\n".join(f"- {TODO_MARKS[t.status]} {_line(t.text)}" for t in state.todos)
    for entry in (*state.queues.steer, *state.queues.follow_up):
        yield f"Queued: {_line(entry.text)}"
    if state.prompt:
        yield from _prompt(state.prompt)
    facts = (state.summary, state.model, state.context and describe_context(state.context))
    yield f"_{' · '.join(str(fact) for fact in facts if fact)}_"


def _prompt(prompt: Prompt) -> Iterator[str]:
    """All of it, however long: what is approved must have been shown."""
    yield contained(f"**nub asks:** {prompt.title}")
    if prompt.detail:
        yield _verbatim(prompt.detail)
    if prompt.rule:
        yield contained(f"{ALWAYS_ALLOW} remembers {prompt.rule}.")
    own = " or your own answer" * (prompt.kind == "question")
    choices = "".join(f"\n- {_line(choice)}" for choice in prompt.choices)
    yield f"Pick a code action, or send one of these{own}:{choices}"


def _line(text: str) -> str:
    return contained(without_markup(one_line(text, 200)))


def _call(summary: str) -> str:
    name, _, subject = summary.partition(" ")
    name = without_markup(name)
    ticks = "`" * (1 + max(map(len, re.findall("`+", subject)), default=0))
    code = f"{ticks} {subject} {ticks}" if "`" in subject else f"`{subject}`"
    return f"→ {name} {code}" if subject else f"→ {name}"


def _verbatim(text: str) -> str:
    return fenced(text, "diff" if re.search(r"^--- .*\n\+\+\+ ", text, re.MULTILINE) else "")


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip("\n").split("\n"))
