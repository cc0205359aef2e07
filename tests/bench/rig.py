"""A scratch project, and an endpoint that costs next to nothing and notes the time."""

import contextlib
import json
import os
import re
import socket
import statistics
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from tests.support.project import Project


def stream(*deltas):
    """The whole HTTP response, a chunk for each delta."""
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "stop"}]
    events = [f"data: {json.dumps({'choices': [each]})}\n\n".encode() for each in choices]
    events.append(b'data: {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}\n\n')
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(event), event) for event in (*events, b""))
    return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks


def text(content="ok"):
    return stream({"content": content})


def tool(name, /, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return stream({"tool_calls": [{"index": 0, "function": function}]})


def words(count):
    return stream(*({"content": f"w{n}{' ' if n % 12 else chr(10)}"} for n in range(count)))


class Slow(NamedTuple):
    """A response that begins after some seconds, and may pause between its events."""

    response: bytes
    seconds: float = 0
    pause: float = 0

    def send(self, connection):
        time.sleep(self.seconds)
        for piece in re.split(rb"(?<=\n\n\r\n)", self.response):
            connection.sendall(piece)
            time.sleep(self.pause)


class TimedEndpoint:
    def __init__(self):
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/v1"
        self.play()
        threading.Thread(target=self._accept, daemon=True).start()

    def play(self, *responses):
        self.follow(responses)

    def follow(self, responses):
        """Takes each response only when its request has come."""
        self._script, self.arrived, self.answered = iter(responses), [], []

    def _accept(self):
        while True:
            connection, _ = self._socket.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        with connection, connection.makefile("rb") as incoming, contextlib.suppress(OSError):
            while first := incoming.readline():
                headers = dict(
                    line.lower().split(b":", 1) for line in iter(incoming.readline, b"\r\n")
                )
                body = incoming.read(int(headers.get(b"content-length", 0)))
                if b"/chat/completions" not in first:
                    connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                    continue
                self.arrived.append(time.perf_counter())
                self.body = body
                response = next(self._script)
                self.answered.append(time.perf_counter())
                if isinstance(response, Slow):
                    response.send(connection)
                else:
                    connection.sendall(response)

    @property
    def gaps(self):
        """From each answer to the next request."""
        return [
            later - sooner for sooner, later in zip(self.answered, self.arrived[1:], strict=False)
        ]


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        home.mkdir()
        for name in [name for name in os.environ if name.startswith(("XDG_", "NUB_", "PYTHON"))]:
            del os.environ[name]
        os.environ["HOME"] = str(home)
        project = Project(Path(folder, "project"), home, TimedEndpoint())
        project.configure(
            'max_steps = 1000\n[permissions]\nbash = "auto"', caps="max_context = 1_000_000_000"
        )
        try:
            yield project
        finally:
            project.end_processes()


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median(work, runs=5):
    return statistics.median(seconds(work) for _ in range(runs))


def fill(project, count):
    """Source files of twenty functions each, a hundred to a folder."""
    for number in range(count):
        functions = (
            f"def f{number}_{n}(x):\n    return f{number // 2}_{n}(x) + 1\n" for n in range(20)
        )
        project.write(f"p{number // 100}/m{number}.py", "\n".join(functions))


def grow_session(project, nodes):
    """Repeats the turn in the session's file, until there are this many nodes."""
    header, setup, *turn = project.session_lines
    lines = [header, setup]
    while len(lines) <= nodes:
        for node in turn:
            text = json.dumps(node | {"id": f"n{len(lines)}", "parent": f"n{len(lines) - 1}"})
            lines.append(
                json.loads(
                    text.replace(turn[2]["message"]["callId"], f"c{(len(lines) - 2) // len(turn)}")
                )
            )
    project.session_file.write_text("".join(json.dumps(line) + "\n" for line in lines))
