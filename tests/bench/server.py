"""The language server, seen from its pipe."""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.bench.rig import fill, grow_session, median, scratch, seconds, text, tool, words
from tests.support.project import BIN
from tests.support.wire import Wire

BARE = "from pygls.lsp.server import LanguageServer; LanguageServer('bare', '1').start_io()"


def warm(project, *script, features=None):
    (wire := Wire(project)).initialize(
        capabilities={"experimental": {"nub": features or {"chat": True}}}
    )
    turn(project, wire, *script or [text()])
    return wire


def is_end(message):
    return message.get("params", {}).get("type") == "turnEnded"


def turn(project, wire, *script, **params):
    """Seconds until the first request."""
    project.endpoint.play(*script)
    start = time.perf_counter()
    wire.write({"id": 0, "method": "nub/prompt", "params": {"text": "go", **params}})
    assert wire.read(is_end)["params"]["reason"] == "done"
    return project.endpoint.arrived[0] - start


def new_session(wire):
    wire.write({"id": 0, "method": "nub/prompt", "params": {"text": "/new"}})
    wire.read(is_end)


def start_up(scale):
    def once(project, *command):
        start = time.perf_counter()
        (wire := Wire(project, *command)).initialize(capabilities={})
        taken = time.perf_counter() - start
        wire.process.kill()
        return taken

    with scratch() as project:
        commands = ([BIN / "nub-lsp"], [sys.executable, "-c", BARE])
        runs = [[once(project, *command) for command in commands] for _ in range(9)]
        yield (
            "start to the `initialize` answer, s",
            *map(statistics.median, zip(*runs, strict=True)),
        )


def prompts(scale):
    with scratch() as project:
        project.write("f", "a line of text\n" * 20)
        warm(project, tool("read", path="f"), text("word " * 40))
        grow_session(project, 2_000 * scale)
        long = project.session_file.stem
        wire = warm(project)
        for label, params in (("", {}), (f" at {2_000 * scale:,} nodes", {"sessionId": long})):
            delays = [turn(project, wire, text(), **params) for _ in range(15)]
            yield f"prompt to request sent{label}, ms", statistics.median(delays) * 1000, None


class Buffer:
    """A large open file that holds twenty of nub's hunks."""

    def __init__(self, project, lines, features=None):
        path = project.write(
            "big.py", "".join(f"value_{n} = {n}  # and a remark\n" for n in range(lines))
        )
        marks = range(1, lines, lines // 20)
        edits = [
            tool("edit", path="big.py", old_string=f"value_{n} =", new_string=f"other_{n} =")
            for n in marks
        ]
        self.wire = warm(project, *edits, text(), features=features)
        self.document, self.line = {"uri": path.as_uri(), "version": 1}, lines // 3
        self.wire.notify(
            "textDocument/didOpen", textDocument=self.document | {"text": path.read_text()}
        )
        assert len(self.wire.request("nub/state")["result"]["changes"][0]["hunks"]) == 20

    def type(self):
        place = {"line": self.line, "character": 3}
        change = {"range": {"start": place, "end": place}, "text": "x"}
        self.wire.notify(
            "textDocument/didChange", textDocument=self.document, contentChanges=[change]
        )

    def code_action(self):
        """Seconds for one, after a keystroke; and whether the turn ended meanwhile."""
        self.type()
        place, seen = {"line": self.line, "character": 0}, []
        params = {"textDocument": self.document, "range": {"start": place, "end": place}}
        start = time.perf_counter()
        self.wire.write({"id": 1, "method": "textDocument/codeAction", "params": params})
        self.wire.read(lambda message: seen.append(message) or message.get("id") == 1)
        return time.perf_counter() - start, any(map(is_end, seen))


def keystrokes(scale):
    with scratch() as project:
        buffer = Buffer(project, 50_000 * scale)

        def burst():
            for _ in range(1000):
                buffer.type()
            buffer.wire.request("nub/dequeue")

        yield f"one keystroke in {50_000 * scale:,} lines with 20 marks, ms", median(burst), None
        delays = [buffer.code_action()[0] for _ in range(300)]
        yield "a code action there, after a keystroke, p99, ms", p99(delays), None


def many_changes(scale):
    with scratch() as project:
        fill(project, files := min(5_000 * scale, 45_000))
        buffer = Buffer(project, 2_000)
        delays = [buffer.code_action()[0] for _ in range(300)]
        before = p99(delays)
        command = "find . -name '*.py' -path './*/*' -print0 | xargs -0 sed -i '1i # changed'"
        project.endpoint.play(tool("bash", command=command, timeout=600), text())
        buffer.wire.request("nub/prompt", {"text": "go"})
        for moment, is_running in (("while a command puts", True), ("with", False)):
            delays = []
            while is_running or len(delays) < 300:
                time.sleep(0.01)
                delay, has_ended = buffer.code_action()
                delays.append(delay)
                is_running &= not has_ended
            yield (
                f"a code action {moment} {files:,} files under review, p99, ms",
                p99(delays),
                before,
            )
        assert len(buffer.wire.request("nub/state")["result"]["changes"]) >= files


def code_actions(scale):
    with scratch() as project:
        buffer = Buffer(project, 2_000)
        checkpoints = [tool("bash", command=f"true {n}") for n in range(20)]

        def command():
            turn(project, buffer.wire, *checkpoints, text())
            return statistics.median(project.endpoint.gaps) * 1000

        alone = command()
        fill(project, files := min(10_000 * scale, 45_000))  # more are not covered
        yield f"a warm checkpoint of {files:,} files, ms", (command() - alone) / 2, None
        searches = [
            tool(name, pattern=f"*{n}*" if name == "glob" else f"f{n}_1")
            for n in range(20)
            for name in ("grep", "glob")
        ]
        for label, script in (
            ("streaming", [words(100_000)]),
            ("searches", [*searches, text()]),
            ("checkpoints", [*checkpoints, text()]),
        ):
            new_session(buffer.wire)
            project.endpoint.play(*script)
            buffer.wire.request("nub/prompt", {"text": "go"})
            delays, has_ended = [], False
            while not has_ended:
                time.sleep(0.005)
                delay, has_ended = buffer.code_action()
                delays.append(delay)
            yield f"a code action during {label}, p99, ms", p99(delays), None


def searches(scale):
    with scratch() as project:
        fill(project, 100_000 * scale)
        wire, ripgrep = warm(project), shutil.which("rg") or sys.exit("this needs ripgrep")
        for name, pattern, arguments in (
            ("grep", r"def f4242_7\(", ["-n"]),
            ("glob", "m4242*.py", ["--files", "-g"]),
        ):
            ours, theirs, command = [], [], [ripgrep, *arguments, pattern, "."]
            for _ in range(7):
                theirs.append(seconds(lambda: subprocess.check_output(command, cwd=project.root)))  # noqa: B023
                turn(project, wire, tool(name, pattern=pattern), text())
                ours += project.endpoint.gaps
            assert b"m4242.py" in project.endpoint.body
            yield (
                f"`{name}` on {100_000 * scale:,} files, s",
                *map(statistics.median, (ours, theirs)),
            )


def idling(scale):
    def status(wire):
        fields = Path(f"/proc/{wire.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) * 10, int(fields[21]) * 4 / 1024

    with scratch() as project:
        project.write("f", "a line of text\n" * 20)
        wire, sizes = warm(project), []
        for number in range(1_000 * scale + 100):
            if number % 50 == 0:  # a session's own nodes are held in memory, as they must be
                sizes.append(status(wire)[1])
                new_session(wire)
            turn(project, wire, tool("read", path="f"), text())
        yield f"memory grown over {1_000 * scale:,} turns, MiB", status(wire)[1] - sizes[2], None
        before = status(wire)[0]
        time.sleep(10)
        yield "CPU in 10 idle seconds, ms", status(wire)[0] - before, None


def p99(delays):
    return sorted(delays)[int(len(delays) * 0.99)] * 1000
