"""A scratch project, and the real `nub` command in it."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support import forked
from tests.support.waiting import SECONDS

BIN = Path(sysconfig.get_path("scripts"))


class Project:
    def __init__(self, root, home, endpoint):
        root.mkdir()
        self.root = root.resolve()
        self.home = home
        self.endpoint = endpoint
        self._processes = []
        self.configure()

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def peek(self, name):
        """For polling: some editors move a file away for a moment while they save it."""
        try:
            return self.read(name)
        except FileNotFoundError:
            return ""

    def configure(self, text="", *, caps=""):
        """The user's own configuration, which needs no trust."""
        table = f'[[endpoint]]\nname = "test"\nbase_url = "{self.endpoint.url}"\ncaps = {{{caps}}}'
        self.write(self.home / ".config/nub/config.toml", f'model = "scripted"\n{text}\n{table}\n')

    def permit(self, text):
        self.configure(f"[permissions]\n{text}")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.root, text=True)

    def nub(self, *arguments, cwd=None, cold=False, **options):
        """Run the command to its end. With `cold` or any option, Python too starts afresh."""
        command, cwd = [BIN / "nub", *arguments], cwd or self.root
        if sys.platform == "linux" and not (cold or options):
            return forked.run(command, cwd, timeout=50)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options["cwd"] = cwd
        options["timeout"] = max(50, SECONDS)
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    def spawn(self, *command, **options):
        """Ended, at the latest, with the test."""
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        self._processes.append(
            subprocess.Popen(command, **{"cwd": self.root, **streams, **options})
        )
        return self._processes[-1]

    def end_processes(self):
        for process in self._processes:
            with process:
                process.kill()

    @property
    def session_file(self):
        return max(
            self.root.glob(".nub/sessions/*.jsonl"), key=lambda path: path.stat().st_mtime_ns
        )

    @property
    def session_lines(self):
        return [json.loads(line) for line in self.session_file.read_bytes().split(b"\n")[:-1]]

    def sent(self, role=None, request=-1):
        """The texts of the messages in a request to the model."""
        messages = self.endpoint.requests[request]["messages"]
        return [each["content"] for each in messages if role in (None, each["role"])]
