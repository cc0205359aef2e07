"""The keys that approve a plan, and open it for editing."""

from collections.abc import Callable

from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.platform.terminal import edit_in_terminal

HINTS = ("Ctrl+Y approves the plan", "Ctrl+O edits it")


def plan_bindings(
    session: CurrentSession, screen: Screen, input_box: InputBox, submit: Callable[[str], None]
) -> KeyBindings:
    keys = KeyBindings()
    awaits_approval = Condition(lambda: not input_box.text and session.state().plan is not None)

    @keys.add("c-y", filter=awaits_approval)
    def approve(_: KeyPressEvent) -> None:
        submit("/approve")

    @keys.add("c-o", filter=awaits_approval)
    def edit(_: KeyPressEvent) -> None:
        plan = session.state().plan or ""
        screen.forget()
        run_in_terminal(lambda: edit_in_terminal(plan), in_executor=True)

    return keys
