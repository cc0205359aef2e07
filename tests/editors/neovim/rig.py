"""Real Neovim, driven by keystrokes. Its socket is only for looking at what they did."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from tests.support.terminal import Terminal
from tests.support.waiting import SECONDS, program

REPOSITORY = Path(__file__).parents[3]
PLUGIN = REPOSITORY / "editors/neovim"
LOAD_PLUGIN = f"vim.opt.runtimepath:append({json.dumps(str(PLUGIN))})"
IS_SETTLED = """(function()
  local server, state = require("nub.server"), require("nub.state")
  local reply = server.client:request_sync("nub/state", {}, 10000) or {}
  local fresh = server.decoded(reply.result)
  return fresh ~= nil and fresh.status == "idle" and vim.deep_equal(fresh, state.current)
end)()"""


def nvim_program():
    return program("nvim", "install Neovim 0.11 or later")


def documented(heading):
    """The first block of Lua under a heading of the manual."""
    section = (REPOSITORY / "docs/neovim.md").read_text().split(f"# {heading}\n")[1]
    return re.search(r"```lua\n(.*?)```", section, re.DOTALL)[1]


def configure(project, lua):
    project.write(project.home / ".config/nvim/init.lua", lua)


class Socket:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        self.path = Path(self._folder.name) / "nvim"

    def close(self):
        self._folder.cleanup()

    def remote(self, *arguments):
        command = [nvim_program(), "--clean", "--headless", "--server", self.path, *arguments]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, encoding="utf-8", timeout=SECONDS
        )

    def lua(self, expression):
        quoted = f"vim.json.encode({{ {expression} }})".replace("'", "''")
        return next(iter(json.loads(self.remote("--remote-expr", f"luaeval('{quoted}')"))), None)

    def lines(self, name):
        return self.lua(f"vim.fn.getbufline({json.dumps(name)}, 1, '$')")


class Neovim(Terminal):
    def __init__(self, project, *files, init="", load=LOAD_PLUGIN, **options):
        configure(project, f"{load}\n{init}")
        self._socket = Socket()
        self.lua, self.lines = self._socket.lua, self._socket.lines
        super().__init__(project, nvim_program(), "--listen", self._socket.path, *files, **options)

    def await_start(self):
        self.expect(lambda: self._socket.path.exists() and self.screen().strip(), "Neovim")

    def __exit__(self, *_):
        super().__exit__()
        self._socket.close()

    def normal(self, keys):
        self.press("C-\\", "C-n")
        self.type(keys)

    def command(self, line):
        self.normal(f":{line}\r")

    def say(self, text):
        """Through the input box, where the cursor then stays."""
        self.command("Nub open")
        self.type(f"{text}\r")

    def ask(self, text="go"):
        """From the current window."""
        self.command(f"Nub ask {text}")

    def pick(self, label):
        """In the built-in `vim.ui.select`."""
        self.see("Type number and <Enter>")
        pattern = rf"^(\d+): .*{re.escape(label)}"
        found = self.expect(lambda: re.findall(pattern, self.screen(), re.MULTILINE), label)
        self.type(f"{found[-1]}\r")

    def unsee(self, text):
        self.expect(lambda: text not in self.screen(), f"no {text!r} on the screen")

    def until(self, expression, value=True):
        self.expect(lambda: self.lua(expression) == value, f"{expression} to be {value!r}")

    def settle(self):
        """Wait until the turn is over and the plugin knows all of it, which no text shows."""
        self.expect(lambda: self.lua(IS_SETTLED), "the plugin to have the idle server's state")

    def see_answer(self, text):
        """A reply is on the screen before its turn has ended, so this waits for both."""
        self.see(text)
        self.settle()

    def holds(self, name, lines):
        self.expect(lambda: self.lines(name) == lines, f"{name} to hold {lines}")

    def highlights(self, text):
        """The groups on the first character of `text` in the chat."""
        row, line = next(each for each in enumerate(self.lines("nub://chat")) if text in each[1])
        column = line.encode().index(text.encode())
        marks = self.lua(f"vim.inspect_pos(vim.fn.bufnr('nub://chat'), {row}, {column}).extmarks")
        return {mark["opts"].get("hl_group") for mark in marks} - {None}

    @property
    def said(self):
        """The user's messages in the chat."""
        mark = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} "
        return [line[2:] for line in self.lines("nub://chat") if line.startswith(mark)]

    @property
    def messages(self):
        return self.lua("vim.fn.execute('messages')").strip().splitlines()

    @property
    def place(self):
        return tuple(self.lua("{ vim.fn.expand('%:.'), vim.fn.line('.') }"))
