"""Real Emacs, driven by keystrokes. Its socket is only for looking at what they did."""

import base64
import contextlib
import json
import re
import subprocess
import tempfile
from pathlib import Path

from tests.support.terminal import Terminal
from tests.support.waiting import SECONDS, program

QUIET = """
(setq inhibit-startup-screen t
      ;; M-x seeks a shorter name in `while-no-input', where Emacs 30 keeps two keys of a burst.
      suggest-key-bindings nil
      native-comp-jit-compilation nil native-comp-enable-subr-trampolines nil)
"""
EGLOT = """
(with-eval-after-load 'eglot (add-to-list 'eglot-server-programs '(python-mode "ruff" "server")))
(add-hook 'python-mode-hook #'eglot-ensure)
"""


def emacs_program():
    return program("emacs", "install Emacs 30 or later")


def configure(project, printed, own=EGLOT):
    """The user's own set-up for ruff, and the line that `nub setup emacs` printed."""
    line = re.search(r"^\(load .*", printed, re.MULTILINE)[0]
    project.write(project.home / ".emacs.d/init.el", f"{QUIET}\n{own}\n{line}\n")


class Emacs(Terminal):
    def __init__(self, project, *files, **options):
        self._sockets = tempfile.TemporaryDirectory()  # a socket's path must be short
        self._socket = Path(self._sockets.name) / "emacs"
        self._ready = ready = self._socket.with_name("ready")  # the socket exists before it listens
        serve = f'(progn (setq server-name "{self._socket}") (server-start) (mkdir "{ready}"))'
        command = (emacs_program(), "-nw", "--no-site-file", *files, "--eval", serve)
        super().__init__(project, *command, **{"rows": 50, **options})

    def await_start(self):
        self.expect(self._ready.exists, "Emacs to start", 60)

    def __exit__(self, *_):
        super().__exit__()
        self._sockets.cleanup()

    def lisp(self, form):
        client = program("emacsclient", "install Emacs")
        encoded = f"(base64-encode-string (encode-coding-string (json-encode {form}) 'utf-8) t)"
        command = [client, "-s", self._socket, "-e", encoded]
        printed = subprocess.check_output(command, text=True, timeout=SECONDS)
        return json.loads(base64.b64decode(json.loads(printed)))

    def text(self, name):
        return self.lisp(
            f'(and (get-buffer "{name}") (with-current-buffer "{name}" (buffer-string)))'
        )

    def run(self, command):
        self.press("M-x")
        self.type(f"{command}\r")

    def prepend(self, line):
        self.press("M-<")
        self.type(f"{line}\r")
        self.see(line)

    def visit(self, name, line=1):
        if self.current != name:
            self.press("C-x", "o")
        self.expect(lambda: self.current == name, f"to be in {name}")
        self.type(f"\x1bgg{line}\r")

    @property
    def current(self):
        return self.lisp("(buffer-name (window-buffer))")

    def saved(self, name):
        return self._project.peek(name)  # nub saves what it edits in a clean buffer

    def open_chat(self):
        self.run("nub-chat")
        self.expect(lambda: self.current == "chat.md", "to be in the chat")

    def ask(self, text):
        self.run("nub-ask")
        self.see("Ask nub:")
        self.type(f"{text}\r")

    def draft(self, text):
        if self.current != "chat.md":
            self.open_chat()
        self.type(text)

    def say(self, text):
        self.draft(text)
        self.expect(lambda: self.typed() == text, f"{text!r} to be typed")
        self.press("C-c", "C-c")
        self.expect(lambda: not self.typed(), "the input to be cleared")

    def reply(self, text):
        self.see("(default Skip)")
        self.dismiss()
        self.say(text)

    def dismiss(self):
        """C-g is a signal, which may go to whatever is reading a server's output just then."""

        for _ in range(2):
            self.press("C-g")
            with contextlib.suppress(AssertionError):
                return self.expect(lambda: "(default " not in self.screen(), "no prompt", 5)
        return self.expect(lambda: "(default " not in self.screen(), "C-g to end the prompt")

    def stop(self):
        self.press("C-c", "C-k")

    def answer(self, title):
        self.see("(default ")
        self.type(title.replace(" ", "\x11 ") + "\r")

    def act(self, title):
        self.run("nub-code-actions")
        self.see("Action")
        self.answer(title)

    def typed(self):
        return self.text("chat.md").rpartition("──\n")[2].strip()

    def see_in_chat(self, *texts):
        def chat():
            return "\n".join(row.partition("|")[2] for row in self.screen().split("\n"))

        self.expect(lambda: all(text in chat() for text in texts), f"{texts} in the chat")
