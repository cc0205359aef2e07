"""Real Helix, driven by keystrokes. It has no socket, so the screen and the disk tell all."""

import os
import re

from tests.support.project import BIN
from tests.support.terminal import Terminal
from tests.support.waiting import program

CHAT = ".nub/chat/chat.md"
MENU_ROW = re.compile(r'(?<!["`])\b((?:nub|Ruff(?: \(\w+\))?): \S.*?)(?:  |│|$)', re.MULTILINE)


def helix_program():
    return program("hx", "install Helix 25.07 or later")


class Helix(Terminal):
    def __init__(self, project, *files, **options):
        # ruff can answer `initialize` while Helix is still opening the file. Helix then sends
        # `didOpen` before `initialized`, and ruff exits. So it starts once the file is drawn.
        self._drawn = drawn = project.home / "late/drawn"
        drawn.unlink(missing_ok=True)
        self._log = project.write(project.home / ".cache/helix/helix.log", "")
        script = f'#!/bin/sh\nuntil [ -e "{drawn}" ]; do sleep 0.02; done\nexec "{BIN}/ruff" "$@"\n'
        project.write(drawn.with_name("ruff"), script).chmod(0o755)
        environ = {"PATH": f"{drawn.parent}:{BIN}:{os.environ['PATH']}"}
        super().__init__(
            project, helix_program(), "-v", *files, environ=environ, **{"rows": 50} | options
        )

    def await_start(self):
        self.see("NOR")
        self._drawn.touch()
        self._await_servers(nub=1, ruff=1)

    def restart_nub(self):
        self.command("lsp-restart nub")
        self._await_servers(nub=2)

    def _await_servers(self, **starts):
        def have_started():
            log = self._log.read_text(errors="replace")
            asked = re.findall(r"(\w+) <- .*(?:workspace/configuration|registerCapability)", log)
            return all(asked.count(name) >= count for name, count in starts.items())

        self.expect(have_started, f"{' and '.join(starts)} to start")

    def normal(self, keys=""):
        """A key that follows Escape at once would be read as Alt and that key."""
        self.press("Escape")
        self.expect(lambda: "NOR" in self.screen() and not self._is_answered(), "normal mode")
        self.type("\x1b[27u" + keys)

    def command(self, line):
        self.normal(f":{line}\r")

    def prepend(self, line):
        self.normal(f"ggO{line}")
        self.see(line)

    def visit(self, name, line=1):
        self.normal("\x17h")
        self.expect(lambda: re.search(rf"NOR\s+\S?\s*{name}", self.screen()), f"to be in {name}")
        self.type(f"{line}gg")

    def saved(self, name):
        return self._project.peek(name)  # by auto-save

    def open_chat(self):
        self.normal(" nn")
        self.see_in_chat("type below")

    def ask(self, text):
        self.normal(f" na{text}\r")

    def draft(self, text):
        self.normal("\x17l")
        self.expect(lambda: re.search(rf"NOR\s+\S?\s*{CHAT}", self.screen()), "to be in the chat")
        self.type(f"geA{text}")

    def say(self, text):
        self.draft(text)
        self.expect(lambda: self.typed().startswith(text), f"{text!r} to be typed")
        self.press("M-Enter")
        self.expect(lambda: not self.typed(), "the input to be cleared")

    reply = say

    def stop(self):
        self.normal(" nx")

    def answer(self, title):
        self.act(f"nub: {title}")

    def actions(self, wanted):
        def listed():
            if any(wanted in title for title in self._menu()):
                return self._menu()
            self.normal(" a")
            self.expect(self._is_answered, "the code actions")
            return None

        return self.expect(listed, f"the code action {wanted!r}")

    def act(self, title):
        titles = self.actions(title)
        self.press(*["Down"] * next(n for n, each in enumerate(titles) if title in each), "Enter")
        self.expect(lambda: not self._menu(), "the menu to close")

    def chat(self):
        """The right-hand view's rows, without their numbers."""
        rows = (row.partition("│")[2] for row in self.screen().split("\n"))
        return "\n".join(re.sub(r"^.\s*(\d+|~)?\s?.?", "", row) for row in rows)

    def typed(self):
        return self.chat().partition("──\n")[2].split("\n")[0].strip()

    def see_in_chat(self, *texts):
        self.expect(lambda: all(text in self.chat() for text in texts), f"{texts} in the chat")

    def _is_answered(self):
        return self._menu() or "No co" in self.screen()

    def _menu(self):
        body = "\n".join(self.screen().split("\n")[:-3])
        return MENU_ROW.findall(body)
