"""Typing latency in Neovim while a 20,000-delta answer streams into the chat beside the buffer.

A key's latency runs from writing it to Neovim's terminal until it is drawn there.
"""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import threading
import time
from pathlib import Path

from tests.editors.neovim.rig import LOAD_PLUGIN, configure, nvim_program
from tests.support.endpoint import Raw, ScriptedEndpoint
from tests.support.endpoint.chat import chunk
from tests.support.project import BIN, Project

DELTAS, DELTAS_PER_KEY, KEY_SECONDS = 20_000, 100, 0.05
LETTERS = "αβγδεζηθικλμνξοπρστυφχψω"  # nothing else on the screen is Greek
PARAGRAPH = "The **parser** reads `src/parse.py:12` and then " + "goes on " * 20 + "so.\n\n"
CODE = "```lua\n" + "local value = compute(1, 'two')\n" * 8 + "```\n\n"


def deltas():
    words = ((PARAGRAPH * 3 + CODE) * 200).split(" ")
    return [f"{word} " for word in words[:DELTAS]]


class Screen:
    def __init__(self, project):
        self.terminal, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 160, 0, 0))
        environ = {
            "HOME": str(project.home),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(
            [nvim_program(), "notes.txt"], cwd=project.root, env=environ, **streams
        )
        os.close(theirs)

    def read(self, seconds):
        is_ready = select.select([self.terminal], [], [], max(seconds, 0))[0]
        return os.read(self.terminal, 2**16) if is_ready else b""

    def time(self, keys, drawn):
        """In milliseconds."""
        start, seen = time.perf_counter(), b""
        os.write(self.terminal, keys.encode())
        while drawn.encode() not in seen:
            assert time.perf_counter() < start + 60, f"{drawn!r} was never drawn"
            seen = seen[-32:] + self.read(1)
        return (time.perf_counter() - start) * 1000

    def type_one(self, number):
        letter, next_key = LETTERS[number % len(LETTERS)], time.perf_counter() + KEY_SECONDS
        latency = self.time("\x7f" + letter, letter)  # in place of the last, so that it is new
        while (left := next_key - time.perf_counter()) > 0:
            self.read(left)
        return latency

    def close(self):
        os.close(self.terminal)
        self.process.terminate()
        self.process.wait()


def measure() -> dict[str, float]:
    words, parts, gates = deltas(), [chunk(content="Begun\n\n")], []
    for start in range(0, DELTAS, DELTAS_PER_KEY):
        gates.append(threading.Event())
        parts += [gates[-1], *(chunk(content=w) for w in words[start : start + DELTAS_PER_KEY])]
    last = threading.Event()
    parts += [last, chunk(content="\n```\n\nEnded"), chunk("stop")]

    # Neovim's own child may still be writing its state when the folder goes.
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with scratch as folder, ScriptedEndpoint() as endpoint:
        project = Project(Path(folder) / "project", Path(folder) / "home", endpoint)
        configure(project, LOAD_PLUGIN)
        endpoint.script(Raw(parts))
        screen = Screen(project)
        try:
            screen.time("", "notes.txt")
            screen.time(":Nub ask go\ri.", "Begun")
            idle = [screen.type_one(number) for number in range(2 * len(LETTERS))]
            streaming = []
            for number, gate in enumerate(gates):
                gate.set()
                streaming.append(screen.type_one(number))
            last.set()
            behind = screen.time("", "Ended")
        finally:
            screen.close()
    return {
        "a key while idle, median, ms": statistics.median(idle),
        "a key during 20,000 deltas, median, ms": statistics.median(streaming),
        "a key during 20,000 deltas, slowest, ms": max(streaming),
        "from the last delta until it is drawn, ms": behind,
    }
