"""Draws the transcript's items and the agent's state as Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nub_lsp.agent.api import TODO_MARKS, State
from nub_lsp.core import items
from nub_lsp.core.display import escape_controls, fenced, one_line, shortened
from nub_lsp.core.items import Item
from nub_lsp.core.markdown import command_output, contained, without_markup
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt

# Editors parse and send the whole text again and again, so the oldest half goes at this size.
MAX_CHARACTERS = 60_000
LONGEST_LINE = 300
OUTPUT_LINES = 8
DIFF_LINES = 80
WELCOME = "# nub\n\nAsk for anything. `/help` lists the commands, and `@` names a file."
TRIMMED = "_Earlier messages are left out; `/export` writes them all._"


class _Drawn(NamedTuple):
    item: Item
    markdown: str


class MarkdownRenderer:
    """Remembers how it drew each item, and where the document begins."""

    def __init__(self) -> None:
        self._drawn: dict[str, _Drawn] = {}
        self._last_left_out: str | None = None  # an item's id

    def markdown(self, transcript: Sequence[Item], has_earlier: bool, state: State) -> str:
        shown = self._latest_that_fit(transcript)
        self._drawn = {each.item.id: each for each in shown}
        blocks = [TRIMMED] if has_earlier or len(shown) < len(transcript) else []
        has_heading = False
        for item, markdown in shown:
            if isinstance(item, items.UserItem) and not item.returned:
                has_heading = False
            elif markdown and not has_heading:
                has_heading = True
                blocks.append("## nub")
            blocks.append(markdown)
        footer = map(escape_controls, _footer(state))
        return _paragraphs(*(blocks or [WELCOME]), *footer) + "\n"

    def _latest_that_fit(self, transcript: Sequence[Item]) -> list[_Drawn]:
        """Return the last items. Once they outgrow the document, the older half is left out."""
        newest_first: list[_Drawn] = []
        size = 0
        fitting_in_half = 0  # how many items are kept, should some have to go
        for item in reversed(transcript):
            if item.id == self._last_left_out and newest_first:
                break
            drawn = self._draw(item)
            newest_first.append(drawn)
            if not (isinstance(item, items.ReplyItem) and item.streaming):
                size += len(drawn.markdown)
            if size <= MAX_CHARACTERS // 2 or not fitting_in_half:
                fitting_in_half = len(newest_first)
            elif size > MAX_CHARACTERS:
                self._last_left_out = newest_first[fitting_in_half].item.id
                del newest_first[fitting_in_half:]
                break
        return newest_first[::-1]

    def _draw(self, item: Item) -> _Drawn:
        drawn = self._drawn.get(item.id)
        if drawn and drawn.item is item:
            return drawn
        return _Drawn(item, escape_controls(_markdown_of(item)))


def _markdown_of(item: Item) -> str:
    match item:
        case items.UserItem(returned=True):
            return f"Not sent:\n\n{_quoted(item.text)}"
        case items.UserItem():
            attached = "".join(f"\n\nAttached: {_line(name)}" for name in item.attachments)
            return f"## You\n\n{_quoted(item.text)}{attached}"
        case items.ReplyItem():
            return contained(item.text.strip("\n"))
        case items.CallItem() if item.status != "pending":
            child = item.child_session and f"`/sessions {item.child_session}` opens its session."
            return _paragraphs(_call(item.name, item.subject), _result(item), child)
        case items.CheckItem():
            return _paragraphs(_call("check", item.command), _result(item))
        case items.OutputItem():
            return command_output(item)
        case items.NoticeItem(level="warning"):
            return contained(f"**warning:** {item.text}")
        case items.NoticeItem(code="cancelled"):
            return "_cancelled_"
        case items.NoticeItem():
            return contained(item.text)
        case items.ErrorItem():
            return contained(f"**error:** {item.text}")
    return ""


def _result(item: items.CallItem | items.CheckItem) -> str:
    if item.status == "interrupted":
        return "_interrupted_"
    if item.status == "failed":
        return fenced(f"✗ {shortened(item.text, 4, OUTPUT_LINES, LONGEST_LINE)}")
    if item.status == "running":
        latest = item.text[-OUTPUT_LINES * LONGEST_LINE :]
        return fenced(shortened(latest, 0, OUTPUT_LINES, LONGEST_LINE)) if latest.strip() else ""
    if isinstance(item, items.CheckItem):
        return fenced("PASS")
    if item.diff:
        return fenced(shortened(item.diff, DIFF_LINES, 0, LONGEST_LINE), "diff")
    if item.effect in ("read", "none"):
        return ""
    return fenced(shortened(item.text, 2, OUTPUT_LINES, LONGEST_LINE))


def _footer(state: State) -> Iterator[str]:
    if any(todo.status != "done" for todo in state.todos) or state.status != "idle":
        yield "\n".join(f"- {TODO_MARKS[t.status]} {_line(t.text)}" for t in state.todos)
    for entry in (*state.queues.steer, *state.queues.follow_up):
        yield f"Queued: {_line(entry.text)}"
    unapplied = [each for each in state.tasks if each.status != "applied"]
    yield "\n".join(f"- {_line(each.line)}" for each in (*state.running, *unapplied))
    if state.prompt:
        yield from _prompt(state.prompt, state.prompt.session_id == state.session.id)
    if state.can_retry:
        yield "The code action `nub: Retry`, or `/retry`, goes on with that turn."
    if state.activity:
        yield f"_{state.activity}_"
    facts = (state.summary, state.model, *state.facts)
    yield f"_{' · '.join(filter(None, facts))}_"


def _prompt(prompt: Prompt, is_of_this_session: bool) -> Iterator[str]:
    """Yield a prompt whole, however long it is: what is approved must have been shown."""
    yield contained(f"**nub asks:** {prompt.title}")
    if prompt.detail:
        yield fenced(prompt.detail, "diff" if prompt.detail_format == "diff" else "")
    if prompt.rule:
        yield contained(f"{ALWAYS_ALLOW} remembers {prompt.rule}.")
    own = ""
    if prompt.kind == "question" and is_of_this_session:
        own = " or your own answer"
    elif prompt.kind == "question":
        own = f", or `/sessions {prompt.session_id}` to answer in your own words"
    choices = "".join(f"\n- {_line(choice)}" for choice in prompt.choices)
    if prompt.kind == "permission":
        choices += "\n- Deny: _your reason_"
    if prompt.editable_rule:
        choices += "\n- Always allow: _another rule_"
    yield f"Pick a code action, or send one of these{own}:{choices}"


def _paragraphs(*blocks: str | None) -> str:
    """Join the blocks that are not empty."""
    return "\n\n".join(filter(None, blocks))


def _line(text: str) -> str:
    return contained(without_markup(one_line(text, 200)))


def _call(name: str, subject: str) -> str:
    """Return a call's heading, with its subject as code that no backtick in it can end."""
    name = without_markup(one_line(name))
    subject = one_line(subject)
    ticks = "`" * (1 + max(map(len, re.findall("`+", subject)), default=0))
    code = f"{ticks} {subject} {ticks}" if "`" in subject else f"`{subject}`"
    return f"→ {name} {code}" if subject else f"→ {name}"


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip("\n").split("\n"))
