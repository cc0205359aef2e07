"""`/undo` of many new files, beside the turn whose command made them."""

import os

from tests.bench.print_mode import run
from tests.bench.rig import scratch, text, tool
from tests.support.project import BIN


def undo_of_new_files(scale):
    count = 20_000 * scale
    command = f"mkdir made; for n in $(seq {count}); do echo $n > made/$n; done"
    with scratch() as project:
        making = tool("bash", command=command, timeout=600)
        start, end, _ = run(project, (BIN / "nub", "-p", "go"), making, text())
        assert len(os.listdir(project / "made")) == count
        turn_seconds = end - start
        start, end, memory = run(project, (BIN / "nub", "resume", "-p", "/undo", "--yes"))
        assert not (project / "made").exists()
        yield f"`/undo` of {count:,} new files, start to exit, s", end - start, turn_seconds
        yield f"`/undo` of {count:,} new files, peak memory, MiB", memory, None
