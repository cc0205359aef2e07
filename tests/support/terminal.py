"""A terminal program in a tmux of its own, driven by keystrokes and watched on its screen."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.project import BIN
from tests.support.waiting import SECONDS, program


class Terminal:
    """A context manager. The program has the test's fresh home, and `nub` on its PATH."""

    def __init__(self, project, *command, columns=120, rows=36, environ=None):
        self._tmux = program("tmux", "install tmux")
        self._project = project
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        self._environ = {**os.environ, "PATH": path, "LANG": "C.UTF-8", **(environ or {})}
        self.tmux(
            *("start-server", ";", "set", "-s", "escape-time", "0", ";"),
            *("set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";"),
            *("new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", str(project.root)),
            f"exec {shlex.join(map(str, command))}",
        )
        self.pid = int(self.tmux("display", "-p", "#{pane_pid}"))

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self.await_start()
            on_failure.pop_all()
        return self

    def await_start(self):
        """For a program that takes no keys at first."""

    def __exit__(self, *_):
        if self.exit_status is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.tmux("kill-server")
        self._folder.cleanup()

    def tmux(self, *arguments):
        socket = Path(self._folder.name) / "socket"
        command = [self._tmux, "-u", "-f", os.devnull, "-S", socket, *arguments]
        return subprocess.check_output(command, env=self._environ, encoding="utf-8")

    def type(self, text):
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in text.encode()))

    def press(self, *keys):
        """By tmux's names, such as Enter, Escape, C-c and M-x."""
        self.tmux("send-keys", *keys)

    def screen(self, *options):
        """With `-e`, in colour; with `-S -`, from the start of the scrollback."""
        return self.tmux("capture-pane", "-p", *options)

    @property
    def exit_status(self):
        # tmux 3.3 can miss a SIGCHLD, and reaps at the next. It can miss this one too, hence -b.
        self.tmux("run-shell", "-b", "true")
        return self.tmux("display", "-p", "#{pane_dead_status}").strip() or None

    def see(self, text, seconds=SECONDS):
        self.expect(lambda: text in self.screen(), f"{text!r} on the screen", seconds)

    def expect(self, condition, expectation, seconds=SECONDS):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            if time.monotonic() > deadline:
                saved = self._project.root.with_name("screen.txt")
                saved.write_text(screen := self.screen())
                raise AssertionError(f"Expected {expectation}. The screen, in {saved}:\n{screen}")
            time.sleep(0.03)
        return found
