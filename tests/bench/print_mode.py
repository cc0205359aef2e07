"""`nub -p` beside a bare httpx loop, and the commands that work on much at once."""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from tests.bench.rig import fill, grow_session, scratch, text, tool, words
from tests.support.project import BIN


def run(project, command, *script):
    """The start, the end, and the peak memory in MiB."""
    project.endpoint.play(*script)
    launcher = (sys.executable, "-I", "-S", Path(__file__).with_name("launcher.py"))
    process = project.spawn(*launcher, *command, stderr=subprocess.DEVNULL)
    figures = process.communicate()[0].split()
    assert process.returncode == 0, command
    return tuple(map(float, figures))


def once(project, command, steps, deltas):
    endpoint = project.endpoint
    start, _, _ = run(project, command, text())
    first = endpoint.arrived[0] - start
    _, _, memory = run(project, command, *steps, text())
    step = statistics.median(endpoint.gaps)
    _, end, _ = run(project, command, deltas)
    return first, step * 1000, memory, end - endpoint.answered[0]


def beside_a_bare_loop(scale):
    with scratch() as project:
        names = [project.write(f"f{n}", f"{n}\n" + "a line of text\n" * 10).name for n in range(50)]
        steps, deltas = [tool("read", path=name) for name in names], words(20_000 * scale)
        bare = (sys.executable, Path(__file__).with_name("bare_loop.py"), project.endpoint.url)
        commands = (bare, (BIN / "nub", "-p", "go"))
        runs = [[once(project, command, steps, deltas) for command in commands] for _ in range(7)]
        labels = (
            "start to first request, s",
            "one tool step of 50, ms",
            "peak memory, MiB",
            f"{20_000 * scale:,} deltas, to exit, s",
        )
        for index, label in enumerate(labels):
            theirs, ours = (statistics.median(each[who][index] for each in runs) for who in (0, 1))
            yield label, ours, theirs
        request = json.loads(project.endpoint.body)
        tools = json.dumps(request["tools"], separators=(",", ":"))
        yield "system prompt and tools, bytes", len(request["messages"][0]["content"] + tools), None


def resume(scale):
    with scratch() as project:
        project.write("f", "a line of text\n" * 20)
        run(project, (BIN / "nub", "-p", "go"), tool("read", path="f"), text("word " * 40))
        grow_session(project, 10_000 * scale)
        command = (BIN / "nub", "resume", "-p", "go")
        runs = [run(project, command, text()) for _ in range(5)]
        yield from _cost(f"resume of {10_000 * scale:,} nodes", runs)


def repository_map(scale):
    with scratch() as project:
        fill(project, 10_000 * scale)
        label, command = f"`nub map` on {10_000 * scale:,} files", (BIN / "nub", "map")
        yield from _cost(label, [run(project, command)])
        runs = []
        for number in range(5):
            project.write(f"p0/m{number}.py", "def changed(): pass\n")
            runs.append(run(project, command))
        yield from _cost(f"{label}, one changed", runs)


def _cost(label, runs):
    yield (
        f"{label}, start to exit, s",
        statistics.median(end - start for start, end, _ in runs),
        None,
    )
    yield f"{label}, peak memory, MiB", max(memory for *_, memory in runs), None
