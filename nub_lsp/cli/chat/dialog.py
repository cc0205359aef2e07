"""Handles the keys while a prompt, a picker or both are open."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.chat import blocks
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.paint import plain, rows
from nub_lsp.cli.chat.picker import Option, Picker
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.core.prompt import ALLOW, ALWAYS_ALLOW, DENY, Prompt, with_addition

# Nobody reads and reacts faster, so an earlier key was meant for something else.
REACTION_SECONDS = 0.4
# A letter that another key follows within this time is the start of a word.
ALONE_SECONDS = 0.4
FOOTER_ROWS = 6  # roughly, while a prompt is open
_LETTERS = {ALLOW: "y", DENY: "n", ALWAYS_ALLOW: "a"}


class Dialog:
    """The User port of the terminal chat."""

    can_answer = True

    def __init__(
        self, screen: Screen, input_box: InputBox, session: Callable[[], CurrentSession]
    ) -> None:
        self.prompt: Prompt | None = None
        self.picker: Picker | None = None
        self.is_searching = False  # the input holds a picker's filter
        self._screen = screen
        self._input = input_box
        self._session = session  # a function, as the session is made after its User
        self._answer: asyncio.Future[str | None] | None = None
        self._listens_from = 0.0
        self._block_count_at_prompt = 0
        self._interrupted = False  # the prompt came while the keys had another use
        self._is_draft_older = False  # the input's text was begun before the prompt came
        self._lone_letter: asyncio.TimerHandle | None = None
        input_box.buffer.on_text_changed += lambda _: self._text_changed()

    async def ask(self, prompt: Prompt) -> str | None:
        self._interrupted = bool(self._input.text or self.picker)
        self.close_picker()
        self.prompt = prompt
        self._is_draft_older = bool(self._input.text)
        self._answer = asyncio.get_running_loop().create_future()
        if not _is_list(prompt) or prompt.detail:
            self._show(prompt)
        if prompt.kind == "choice":
            self._offer(prompt)
        self._block_count_at_prompt = self._screen.block_count
        self.ignore_keys_briefly()
        try:
            return await self._answer
        finally:
            self._close(prompt)

    @property
    def is_listening(self) -> bool:
        """Whether the prompt has been there long enough for a key to be meant for it."""
        return time.monotonic() >= self._listens_from

    @property
    def is_buried(self) -> bool:
        """Whether other output has been printed below the prompt's block."""
        return self._screen.block_count > self._block_count_at_prompt

    @property
    def takes_text(self) -> bool:
        """Whether the input is the answer to a question, and no message begun before it."""
        return bool(self.prompt and self.prompt.kind == "question") and not self._is_draft_older

    @property
    def takes_reason(self) -> bool:
        """Whether the input was begun in answer to a permission, and so says why it is refused."""
        is_permission = bool(self.prompt and self.prompt.kind == "permission")
        text = self._input.text
        is_answer = bool(text.strip()) and not (self._is_draft_older or self._is_command(text))
        return is_permission and is_answer and self.is_listening

    @property
    def letters(self) -> dict[str, str]:
        """The choices that a single key gives, by that key."""
        match self.prompt:
            case Prompt(kind="permission", choices=choices):
                return {key: choice for choice, key in _LETTERS.items() if choice in choices}
            case Prompt(kind="choice", choices=(no, yes)):
                return {"y": yes, "n": no}
        return {}

    def ignore_keys_briefly(self) -> None:
        self._listens_from = time.monotonic() + REACTION_SECONDS
        asyncio.get_running_loop().call_later(REACTION_SECONDS, self._screen.app.invalidate)
        self._screen.app.invalidate()

    def open_picker(self, picker: Picker, *, searching: bool = True) -> None:
        if searching:
            self._input.set_aside()
        self.picker = picker
        self.is_searching = searching

    def close_picker(self) -> None:
        if self.is_searching:
            self._input.take()
        self.picker = None
        self.is_searching = False
        self._input.bring_back()

    def type(self, letter: str) -> None:
        """Insert a letter. If it is a key for a choice and nothing follows it, it answers."""
        is_first = not self._input.text
        self._input.buffer.insert_text(letter)
        if is_first and self.is_listening and self._action(letter):
            self._lone_letter = asyncio.get_running_loop().call_later(ALONE_SECONDS, self.enter)

    @property
    def is_deciding(self) -> bool:
        """Whether the input is a single letter that is about to answer."""
        return self._lone_letter is not None

    def enter(self) -> bool:
        """Handle Enter. Return False if the input is a message for the agent instead."""
        text = self._input.text
        is_too_early = bool(self.prompt) and self._interrupted and not self.is_listening
        if self.is_deciding and (action := self._action(text)):
            self._input.take()
            action()
        elif self.prompt and self.takes_reason:
            self._reply(_reason_or_answer(self.prompt, self._input.take(remember=True).strip()))
        elif self.picker and (self.is_searching or not text):
            if not is_too_early:
                self._pick(self.picker.choose)
        elif self.prompt and self.takes_text and not self._is_command(text):
            if text.strip() and not is_too_early:
                self._reply(_option_or_text(self.prompt, self._input.take().strip()))
        else:
            return False
        return True

    def escape(self) -> None:
        """Close the picker, or give a prompt its safe answer."""
        if not self.prompt:
            self.close_picker()
            return
        needs_time_to_react = self._interrupted or self.prompt.kind == "permission"
        if self.is_listening or not needs_time_to_react:
            self._reply(self.prompt.choices[0])

    def delete(self) -> None:
        if self.picker and self.picker.delete:
            self._pick(self.picker.delete)

    def _is_command(self, text: str) -> bool:
        session = self._session()
        return text.startswith("/") and session.api.is_command(session.id, text)

    def _show(self, prompt: Prompt) -> None:
        screen = self._screen
        block = blocks.prompt(prompt)
        screen.print(block, gap=prompt.kind == "choice")
        if (height := len(rows(block, screen.width))) > screen.height - FOOTER_ROWS:
            screen.print(plain(f"scroll up: the block has {height} rows", "bold"), gap=False)
        screen.print_now()  # the time to react begins once it can be seen

    def _offer(self, prompt: Prompt) -> None:
        current = self._session().state().model
        searching = _is_list(prompt)
        options = [
            Option(each, each, "current" if each == current else "") for each in prompt.choices
        ]
        title = prompt.title if searching else ""
        self.open_picker(Picker(title, options, "chooses", self._reply), searching=searching)

    def _action(self, letter: str) -> Callable[[], None] | None:
        """Return what a letter does when it is typed alone, or None if it is only text."""
        if choice := self.letters.get(letter):
            return partial(self._reply, choice)
        if letter == "e" and self.prompt and self.prompt.editable_rule:
            return partial(
                self._input.prepend, with_addition(ALWAYS_ALLOW, self.prompt.editable_rule)
            )
        if letter == "d" and self.picker and self.picker.delete:
            return self.delete
        return None

    def _pick(self, act: Callable[[str], None]) -> None:
        if self.picker and (value := self.picker.selected):
            self.close_picker()
            act(value)

    def _reply(self, text: str) -> None:
        if self.prompt and self._answer and not self._answer.done():
            if not _is_list(self.prompt):
                self._screen.print(blocks.user_message(text), gap=False)
            self._answer.set_result(text)
            self._close(self.prompt)

    def _close(self, prompt: Prompt) -> None:
        if self.prompt is prompt:
            self.prompt = None
            self._text_changed()
            self.close_picker()
            self._screen.app.invalidate()

    def _text_changed(self) -> None:
        if self.prompt and self.prompt.kind == "permission" and not self.is_listening:
            self._is_draft_older = True  # it was begun before anyone could react
        if not self._input.text:
            self._is_draft_older = False
        if self._lone_letter:
            self._lone_letter.cancel()
            self._lone_letter = None
        if self.picker and self.is_searching:
            self.picker.narrow(self._input.text)


def _is_list(prompt: Prompt) -> bool:
    """Tell a choice among many, which can be searched, from a yes or no."""
    return prompt.kind == "choice" and len(prompt.choices) > 2


def _reason_or_answer(permission: Prompt, text: str) -> str:
    """Return the text if it is like `Always allow: RULE`, and else a refusal with it as reason."""
    _, addition = permission.split(text)
    return text if addition else with_addition(DENY, text)


def _option_or_text(question: Prompt, text: str) -> str:
    """Return the option that a number stands for, or else the text itself."""
    numbered = {str(number): option for number, option in enumerate(question.choices[1:], 1)}
    return text if text in question.choices else numbered.get(text, text)
