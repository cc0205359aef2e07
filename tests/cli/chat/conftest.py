import contextlib

import pytest

from tests.support.terminal import Terminal


class Chat(Terminal):
    def send(self, text, key="Enter"):
        self.type(text)
        self.press(key)

    def ask(self, text, *replies):
        """A whole turn, whose last reply is a few words."""
        self._project.endpoint.script(*replies)
        self.send(text)
        self.see(replies[-1])
        self.until_idle()

    def until_idle(self):
        self.expect(lambda: self.status.startswith("test/"), "an idle status line")

    def has_status(self, text):
        self.expect(lambda: text in self.status, f"{text!r} in the status line")

    def gone(self, text):
        self.expect(lambda: text not in self.screen(), f"no {text!r} on the screen")

    def has_input(self, text):
        self.expect(lambda: self.footer[0] == f"> {text}".strip(), f"{text!r} in the input")

    def paste(self, text):
        self.tmux("set-buffer", text, ";", "paste-buffer", "-p")

    def resize(self, columns):
        self.tmux("resize-window", "-x", str(columns))
        rule = "─" * columns
        self.expect(lambda: rule in self.screen().split("\n"), "a rule of the new width")

    def ends_with(self, status):
        self.expect(lambda: self.exit_status == str(status), f"exit status {status}")

    @property
    def everything(self):
        return self.screen("-S", "-")

    @property
    def footer(self):
        """The rows under the last rule."""
        return self.screen().rpartition("─\n")[2].rstrip().split("\n")

    @property
    def status(self):
        return self.footer[-1]


@pytest.fixture
def start(project):
    with contextlib.ExitStack() as stack:

        def start(*command, ready="/help lists", **options):
            chat = stack.enter_context(Chat(project, *(command or ["nub"]), **options))
            chat.see(ready)
            return chat

        yield start


@pytest.fixture
def chat(start):
    return start()
