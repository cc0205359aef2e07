"""Large files, long lines, long turns, and inputs past a limit. Times are CPU times."""

import json
import os
import subprocess
import time
from itertools import count, pairwise, product
from pathlib import Path

from nub_lsp.agent.turn.compaction import SYSTEM as SUMMARISER
from tests.bench.rig import scratch, text, tool
from tests.bench.server import is_end, warm
from tests.support.project import BIN

MB = 1_000_000
CAP_KIB = 600 * 1024
DID_CHANGE = "textDocument/didChange"
FRONT_ENDS = {"print mode": False, "a plugin": True}


def cpu_seconds(process):
    tasks = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def costs(project, is_server, *phases):
    """Plays phases of steps in one turn. Returns CPU, peak memory and session size after each."""
    readings = []

    def script():
        for steps in phases:
            yield from steps
            session = project.session_file.stat().st_size
            readings.append((cpu_seconds(process), peak_bytes(process), session))
        yield text()

    if is_server:
        wire = warm(project)
        process = wire.process
        project.endpoint.follow(script())
        wire.write({"id": 0, "method": "nub/prompt", "params": {"text": "go"}})
        assert wire.read(is_end)["params"]["reason"] == "done"
    else:
        project.endpoint.follow(script())
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = project.spawn(BIN / "nub", "-p", "go", **quiet)
        assert process.wait() == 0
    return readings


def edit(path, old, new, **more):
    return tool("edit", path=path, old_string=old, new_string=new, **more)


def large_files(scale):
    size = 5 * MB * scale
    row = "{:09},some name,pending,12.50\n"
    read, change = tool("read", path="f", limit=5), edit("f", "old", "new")
    settle = edit("f", "pending", "settled", replace_all=True)
    miss, grep = edit("f", "absent", "x"), tool("grep", pattern="new", path="f")
    words = ("old", "new", "newer", "newest", "last")
    four_edits = [edit("f", *each) for each in pairwise(words)]
    patch = "*** Begin Patch\n*** Update File: f\n@@\n-old\n+new\n*** End Patch"

    def rows():
        return "".join(map(row.format, range(size // len(row.format(0)))))

    def short_lines():
        return "ab\n" * (size // 6) + "old\n" + "ab\n" * (size // 6)

    def one_line():
        return "x" * (size // 2) + "old" + "x" * (size // 2)

    cases = {
        "`replace_all` on every row": (rows, [settle]),
        "the same below a heading, with CRLF": (
            lambda: f"heading\n{rows()}".replace("\n", "\r\n"),
            [settle],
        ),
        "read and edit of short lines": (short_lines, [read, change]),
        "a patch to short lines": (short_lines, [tool("apply_patch", input=patch)]),
        "read and edit of one line": (one_line, [read, change]),
        "read, edit, a missed edit and grep of one line": (
            one_line,
            [read, change, miss, grep],
        ),
        "four edits of one line": (one_line, four_edits),
        "the same with a last newline": (lambda: one_line() + "\n", four_edits),
    }
    warming = [edit("small", "a", "c"), tool("grep", pattern="c", path="small")]
    for (name, (content, steps)), front_end in product(cases.items(), FRONT_ENDS):
        with scratch() as project:
            project.write("small", "a\nb\n")
            original = project.write("f", content()).read_bytes()
            before, after = costs(project, FRONT_ENDS[front_end], warming, steps)
            assert (project / "f").read_bytes() != original
            cpu, memory, session = (now - then for then, now in zip(before, after, strict=True))
            label = f"{name}, {size // MB} MB, {front_end}"
            yield f"{label}: CPU, s", cpu, None
            yield f"{label}: memory grown, MB", memory / MB, size / MB
            yield f"{label}: session grown, KB", session / 1000, None


def long_output(scale):
    size = 20 * MB * scale
    commands = {
        "short lines": f"yes 1234567 | head -c {size}",
        "one line": f"head -c {size} /dev/zero | tr '\\0' x",
    }
    for (kind, command), front_end in product(commands.items(), FRONT_ENDS):
        with scratch() as project:
            warming, steps = (
                [tool("bash", command="yes | head -1")],
                [tool("bash", command=command)],
            )
            before, after = costs(project, FRONT_ENDS[front_end], warming, steps)
            assert b"bytes cut" in project.endpoint.body
            label = f"a command's output of {kind}, {size // MB} MB, {front_end}"
            yield f"{label}: memory grown, MB", (after[1] - before[1]) / MB, size / MB


def open_files(scale):
    size = 5 * MB * scale

    def around_one_place(filler):
        side = filler * (size // len(filler) // 2)
        return f"{side}old{side}"

    many_places = "".join(f"old {number}\n{'x' * (size // 60)}\n" for number in range(60))
    cases = {
        "lines": (around_one_place("a line of some forty characters, or so\n"), ""),
        "one line": (around_one_place("x"), ""),
        "60 places": (many_places, ""),
        "60 places, after a race with typing,": (many_places, "mine\n"),
    }
    for kind, (content, typed) in cases.items():
        with scratch() as project:
            label = f"open, read and edit of {kind} in a buffer, {size // MB} MB: memory grown, MB"
            yield label, memory_to_edit_buffer(project, content, typed) / MB, size / MB


def memory_to_edit_buffer(project, content, typed):
    """Counted from before the editor sends the file. What is `typed` makes it drop one edit."""
    uri, versions = project.write("f", content).as_uri(), count(1)
    project.write("small", "a\nb\n")
    wire = warm(project, edit("small", "a", "c"), text())
    before = peak_bytes(wire.process)

    def next_version():
        return {"uri": uri, "version": next(versions)}

    def report(span, new):
        changes = [{"range": span, "text": new}]
        wire.notify(DID_CHANGE, textDocument=next_version(), contentChanges=changes)

    def next_edit():
        return wire.read(lambda message: message.get("method") == "workspace/applyEdit")

    wire.notify("textDocument/didOpen", textDocument=next_version() | {"text": content})
    change = edit("f", "old", "new", replace_all=True)
    project.endpoint.play(tool("read", path="f", limit=5), change, text())
    wire.write({"id": 0, "method": "nub/prompt", "params": {"text": "go"}})
    if typed:
        dropped, top = next_edit(), {"line": 0, "character": 0}
        report({"start": top, "end": top}, typed)
        wire.write({"id": dropped["id"], "result": {"applied": True}})
    asked = next_edit()
    for each in reversed(asked["params"]["edit"]["documentChanges"][0]["edits"]):
        report(each["range"], each["newText"])
    wire.write({"id": asked["id"], "result": {"applied": True}})
    assert wire.read(is_end)["params"]["reason"] == "done"
    assert b"edited f" in project.endpoint.body
    return peak_bytes(wire.process) - before


def long_line_keys(scale):
    cases = {
        "an ASCII line": ("x", []),
        "an accented line": ("é", []),
        "a line under review": ('{"a": [1, 2]},', [edit("f", "old", "new")]),
    }
    for kind, (filler, steps) in cases.items():
        with scratch() as project:
            path = project.write("f", "old" + filler * (5 * MB * scale // len(filler.encode())))
            wire = warm(project, *steps, text())
            document, line = {"uri": path.as_uri(), "version": 1}, project.read("f")
            wire.notify("textDocument/didOpen", textDocument=document | {"text": line})
            wire.request("nub/dequeue")
            place = {"line": 0, "character": len(line) // 2}
            changes = [{"range": {"start": place, "end": place}, "text": "y"}]
            for pace, keys, pause in (("", 50, 0), (", with a pause after it", 10, 0.6)):
                cpu = cpu_seconds(wire.process)
                for _ in range(keys):
                    wire.notify(DID_CHANGE, textDocument=document, contentChanges=changes)
                    time.sleep(pause)  # in which the marks are moved
                wire.request("nub/dequeue")
                each = (cpu_seconds(wire.process) - cpu) * 1000 / keys
                yield f"a key in {kind} of {5 * scale} MB{pace}: CPU, ms", each, None


def late_steps(scale):
    """Reads and edits alternate. The window fills and is compacted, as a real model's would be."""
    early, late, timed = 500, 5_000 * scale, 500

    def steps(project, numbers):
        for number in numbers:
            while SUMMARISER.encode()[:40] in project.endpoint.body:
                yield text("a summary")
            name = project.write(f"f{number}", "value 0\n").name
            yield edit(name, "value", f"value {number}") if number % 2 else tool("read", path=name)

    for front_end in FRONT_ENDS:
        with scratch() as project:
            project.configure("max_steps = 1_000_000", caps="max_context = 16_000")
            bounds = pairwise((0, early, early + timed, late, late + timed))
            phases = [steps(project, range(*each)) for each in bounds]
            cpu = [reading[0] for reading in costs(project, FRONT_ENDS[front_end], *phases)]
            sooner, later = ((cpu[n + 1] - cpu[n]) * 1000 / timed for n in (0, 2))
            label = f"a step after {late:,} beside one after {early}, {front_end}"
            yield f"{label}: CPU, ms", later, sooner


def past_limits(scale):
    """Each run has 600 MiB of address space, and must end with the expected words."""
    lines, huge = "a\n" * 12 * MB, 2**30 * scale
    cells = json.dumps({"cells": [{"cell_type": "code", "source": ""}] * 800_000})
    cases = {
        "5 lines of 12 million": ("f", lines, tool("read", path="f", limit=5), "lines 1-5 of"),
        "an edit with 20 million matches": ("f", "a" * 20 * MB, edit("f", "a", "b"), "20000000"),
        "a vast pattern": ("f", "a", tool("grep", pattern="(a{60000}){60000}"), "too large"),
        "a notebook of 800,000 cells": ("n.ipynb", cells, tool("read", path="n.ipynb"), "has over"),
        "a huge file": ("f", huge, tool("read", path="f"), "is over"),
    }
    for name in ("AGENTS.md", ".nub/skills/s/SKILL.md", ".mcp.json", ".nub/config.toml"):
        cases[f"a huge `{name}`"] = (name, huge, text(), "is over")
    for name in ("glob", "grep"):
        search = tool(name, pattern="x")
        cases[f"`{name}` with a huge `a/b/.gitignore`"] = (
            "a/b/.gitignore",
            huge,
            search,
            "is over",
        )
    for label, (name, content, step, expected) in cases.items():
        with scratch() as project:
            if isinstance(content, int):
                os.truncate(project.write(name, ""), content)
            else:
                project.write(name, content)
            project.endpoint.play(step, text())
            project.endpoint.body = b""
            capped = ("sh", "-c", f'ulimit -v {CAP_KIB}; exec "$0" -p go', BIN / "nub")
            process = project.spawn(*capped, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            said = f"{process.stderr.read()}{project.endpoint.body}"
            usage = os.wait4(process.pid, 0)[2]
            assert expected in said, (label, said[:500])
            yield f"{label}, under the cap: CPU, s", usage.ru_utime + usage.ru_stime, None
