"""The keys that approve a plan, and open it for editing."""

import os
import shlex
import subprocess
from collections.abc import Callable

from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.platform.shells import shell_argv

DEFAULT_EDITOR = "vi"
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
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or DEFAULT_EDITOR
        argv = shell_argv(f"{editor} {shlex.quote(session.state().plan or '')}")
        screen.forget()
        run_in_terminal(lambda: subprocess.call(argv), in_executor=True)

    return keys
