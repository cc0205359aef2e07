"""Large files, long lines, long turns, and inputs past a limit. Times are CPU times."""

import os
import subprocess
from pathlib import Path

from tests.bench.rig import scratch, text, tool
from tests.bench.server import turn, warm
from tests.support.project import BIN

MB = 1_000_000
CAP_KIB = 600 * 1024


def cpu_seconds(wire):
    tasks = Path(f"/proc/{wire.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def peak_bytes(wire):
    status = Path(f"/proc/{wire.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def edit(path, old, new, **more):
    return tool("edit", path=path, old_string=old, new_string=new, **more)


def warmed_by_an_edit(project):
    project.write("small", "a\nb\n")
    return warm(project, edit("small", "a", "c"), tool("grep", pattern="c", path="small"), text())


def large_files(scale):
    size = 5 * MB * scale
    row = "{:09},some name,pending,12.50\n"
    read, change = tool("read", path="f", limit=5), edit("f", "old", "new")
    miss, grep = edit("f", "absent", "x"), tool("grep", pattern="new", path="f")
    cases = {
        "`replace_all` on every row": (
            lambda: "".join(map(row.format, range(size // len(row.format(0))))),
            [edit("f", "pending", "settled", replace_all=True)],
        ),
        "read, edit and grep of short lines": (
            lambda: "ab\n" * (size // 6) + "old\n" + "ab\n" * (size // 6),
            [read, change, grep],
        ),
        "read, edit, a missed edit and grep of one line": (
            lambda: "x" * (size // 2) + "old" + "x" * (size // 2),
            [read, change, miss, grep],
        ),
    }
    for name, (content, steps) in cases.items():
        with scratch() as project:
            wire = warmed_by_an_edit(project)
            before = project.write("f", content()).read_bytes()
            cpu, peak, session = cpu_seconds(wire), peak_bytes(wire), project.session_file.stat()
            turn(project, wire, *steps, text())
            assert (project / "f").read_bytes() != before
            label = f"{name}, {size // MB} MB"
            yield f"{label}: CPU, s", cpu_seconds(wire) - cpu, None
            yield f"{label}: memory grown, MB", (peak_bytes(wire) - peak) / MB, size / MB
            grown = project.session_file.stat().st_size - session.st_size
            yield f"{label}: session grown, KB", grown / 1000, None


def long_line_keys(scale):
    for kind, letter in (("ASCII", "x"), ("accented", "é")):
        with scratch() as project:
            line = letter * (5 * MB * scale // len(letter.encode()))
            document = {"uri": project.write("f", line).as_uri(), "version": 1}
            wire = warm(project)
            wire.notify("textDocument/didOpen", textDocument=document | {"text": line})
            wire.request("nub/dequeue")
            place = {"line": 0, "character": len(line) // 2}
            changes = [{"range": {"start": place, "end": place}, "text": "y"}]
            cpu = cpu_seconds(wire)
            for _ in range(50):
                wire.notify("textDocument/didChange", textDocument=document, contentChanges=changes)
            wire.request("nub/dequeue")
            each = (cpu_seconds(wire) - cpu) * 1000 / 50
            yield f"a key in an {kind} line of {5 * scale} MB: CPU, ms", each, None


def late_steps(scale):
    """Every request holds the whole history, so the steps are also timed on a few files."""
    early, late, timed = 500, 5_000 * scale, 400

    def step_costs(name_of):
        def steps(numbers):
            for n in numbers:
                name = name_of(n)
                if not (project / name).exists():
                    project.write(name, "value 0\n")
                yield edit(name, "value", f"value {n}") if n % 2 else tool("read", path=name)

        with scratch() as project:
            project.configure("max_steps = 1_000_000", caps="max_context = 1_000_000_000")
            wire, done = warm(project), 0
            for count in (early, late):
                turn(project, wire, *steps(range(done, count)), text())
                cpu, done = cpu_seconds(wire), count + timed
                turn(project, wire, *steps(range(count, done)), text())
                yield (cpu_seconds(wire) - cpu) * 1000 / timed

    for label, name_of in (("different files", "f{}".format), ("50 files", lambda n: f"f{n % 50}")):
        sooner, later = step_costs(name_of)
        yield f"a step after {late:,} on {label}, beside one after {early}: CPU, ms", later, sooner


def past_limits(scale):
    """Each run has 600 MiB of address space, and must end with the expected words."""
    lines, huge = "a\n" * 12 * MB, 2**30 * scale
    cases = {
        "5 lines of 12 million": ("f", lines, tool("read", path="f", limit=5), "lines 1-5 of"),
        "an edit with 20 million matches": ("f", "a" * 20 * MB, edit("f", "a", "b"), "20000000"),
        "a vast pattern": ("f", "a", tool("grep", pattern="(a{60000}){60000}"), "too large"),
        "a huge file": ("f", huge, tool("read", path="f"), "is over"),
    }
    for name in ("AGENTS.md", ".nub/skills/s/SKILL.md", ".mcp.json", ".nub/config.toml"):
        cases[f"a huge `{name}`"] = (name, huge, text(), "is over")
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
