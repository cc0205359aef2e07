"""One fault at a seeded point of a task of several steps. NUB_TEST_FAULTS sets how many runs."""

import os
import random
import resource
import signal
import threading
import time

import pytest

from tests.support.endpoint import Raw, call
from tests.support.project import BIN
from tests.support.waiting import processes_in, wait_until
from tests.support.wire import Wire

FAULTS = ("kill", "cancel", "dropped stream", "full disk", "vanishing editor")
VERSIONS = [f"{word}\n" + "filler\n" * 30_000 for word in ("one", "two", "three")]
STEPS = (
    call("read", path="f", limit=1),
    call("edit", path="f", old_string="one", new_string="two"),
    call("bash", command="setsid sleep 600 & sleep 0.03"),
    [call("write", path="made", content=VERSIONS[0][:30_000]), call("grep", pattern="two")],
    call("edit", path="f", old_string="two", new_string="three"),
    "done",
)
BROKEN = Raw([b'data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"bash"'], cut=True)


@pytest.mark.parametrize("seed", range(int(os.environ.get("NUB_TEST_FAULTS", len(FAULTS)))))
async def test_the_session_goes_on_with_whole_files_and_no_process(nub, project, endpoint, seed):
    chance, fault = random.Random(seed), FAULTS[seed % len(FAULTS)]
    point, reached, over = chance.randrange(len(STEPS)), threading.Event(), threading.Event()
    steps = iter([*STEPS[:point], *[BROKEN] * (fault == "dropped stream"), *STEPS[point:]])

    def model(request):
        if len(endpoint.requests) > point:
            reached.set()
        return "resumed" if over.is_set() else next(steps)

    project.write("f", VERSIONS[0])
    endpoint.script(*[model] * 20)
    if fault == "vanishing editor":
        project.permit('bash = "auto"')
        (wire := Wire(project)).initialize()
        wire.request("nub/prompt", {"text": "go"})
        running = wire.process
    else:
        running = project.spawn(BIN / "nub", "-p", "go")
    assert reached.wait(30)
    time.sleep(chance.random() * 0.06)
    if fault == "vanishing editor":
        running.stdout.close()
        running.stdin.close()
    elif fault == "full disk":
        room = project.session_file.stat().st_size + chance.choice([0, 100, 40_000])
        resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (room, room))
    elif fault != "dropped stream":
        running.send_signal(signal.SIGKILL if fault == "kill" else signal.SIGINT)
    running.wait(30)
    over.set()

    assert b"Traceback" not in (running.stderr.read() if running.stderr else b"")
    wait_until(lambda: not processes_in(project.root), "no process")
    for path in filter(os.path.isfile, project.root.iterdir()):
        assert path.read_text() in (*VERSIONS, VERSIONS[0][:30_000])
    if fault == "dropped stream":
        assert project.read("f") == VERSIONS[2]
    nub.session.switch(None)
    assert await nub.ask("go on") == "resumed"  # the endpoint refuses any history that is not whole
