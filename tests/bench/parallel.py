"""Background tasks, subagents and several sessions, seen from the server's pipe."""

import json
import statistics
import time
from pathlib import Path

from tests.bench.rig import Slow, fill, scratch, stream, text, tool, words
from tests.bench.server import Buffer, new_session, p99, turn, warm
from tests.bench.sizes import cpu_seconds
from tests.support.wire import Wire

SEVERAL = {"chat": True, "transcript": True, "sessions": True}


def prompt(wire, text):
    wire.write({"id": 0, "method": "nub/prompt", "params": {"text": text}})


def background_start(scale):
    with scratch() as project:
        fill(project, 10_000 * scale)
        wire = warm(project)
        delays, costs = [], []
        for _ in range(3):
            project.endpoint.play(text())
            start, cpu = time.perf_counter(), cpu_seconds(wire.process)
            prompt(wire, "/background go")
            wire.read(lambda message: "is ready" in str(message))
            delays.append(project.endpoint.arrived[0] - start)
            costs.append(cpu_seconds(wire.process) - cpu)
        label = f"`/background` to its first request, on {10_000 * scale:,} files, s"
        yield label, statistics.median(delays), None
        yield "the same to its end: CPU, s", statistics.median(costs), None


def subagents(scale):
    def seconds_for(count):
        arguments = json.dumps({"description": "look", "prompt": "look"})
        function = {"name": "task", "arguments": arguments}
        calls = [{"index": n, "id": f"c{n}", "function": function} for n in range(count)]
        script = [stream({"tool_calls": calls}), *[Slow(text(), 1)] * count, text()]
        start = time.perf_counter()
        turn(project, wire, *script)
        return time.perf_counter() - start

    with scratch() as project:
        wire = warm(project)
        seconds_for(1)
        four, one = ([seconds_for(count) for _ in range(3)] for count in (4, 1))
        label = "four subagents beside one, with a model that takes 1 s, s"
        yield label, statistics.median(four), statistics.median(one)


def eight_streams(scale):
    with scratch() as project:
        buffer = Buffer(project, 2_000, SEVERAL)
        # 200 words a second for each, as from a quick hosted model.
        project.endpoint.play(*[Slow(words(2_000), pause=0.005)] * 8)
        for _ in range(8):
            buffer.wire.request("nub/prompt", {"text": "/new"})
            time.sleep(0.05)
            buffer.wire.request("nub/prompt", {"text": "go"})
        delays = []
        for _ in range(500):
            time.sleep(0.005)
            delays.append(buffer.code_action()[0])
        assert len(buffer.wire.request("nub/state")["result"]["running"]) == 7
        yield "a code action while eight sessions stream, p99, ms", p99(delays), None


def idle_sessions(scale):
    def mebibytes():
        return int(Path(f"/proc/{wire.process.pid}/statm").read_text().split()[1]) * 4 / 1024

    count = 50 * scale
    with scratch() as project:
        project.write("f", "a line of text\n" * 20)
        wire = warm(project)
        ids = []
        for _ in range(count):
            new_session(wire)
            for _ in range(10):
                turn(project, wire, tool("read", path="f"), text("word " * 40))
            ids.append(project.session_file.stem)
        wire = Wire(project)
        wire.initialize(capabilities={"experimental": {"nub": SEVERAL}})
        wire.request("nub/state", {"sessionId": ids.pop()})
        before = mebibytes()
        for session_id in ids:
            wire.request("nub/transcript", {"sessionId": session_id})
        label = "memory for each further idle session of ten turns, MiB"
        yield label, (mebibytes() - before) / len(ids), None
