"""One fault while two sessions, two subagents and a task run, or while a task is applied.

NUB_TEST_FAULTS sets how many runs.
"""

import os
import random
import resource
import threading
import time

import pytest

from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.waiting import processes_in, wait_until
from tests.support.wire import Wire

FAULTS = ("kill", "cancel", "full disk")
SEEDS = range(int(os.environ.get("NUB_TEST_FAULTS", len(FAULTS))))
WORKERS = ("session", "child-a", "child-b", "task")
OLD, NEW = (f"{word}\n" + "filler\n" * 3_000 for word in ("old", "new"))


def steps_of(worker):
    if worker == "parent":
        return [[call("task", description=name, prompt=name) for name in WORKERS[1:3]]]
    return [
        call("bash", command="setsid sleep 600 & sleep 0.03"),
        call("edit", path=worker, old_string="old", new_string="new"),
        call("bash", command="sleep 0.03"),
    ]


def fill_disk(process, room):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))


@pytest.mark.parametrize("seed", SEEDS)
async def test_nothing_is_lost_and_no_process_is_left(start_agent, project, endpoint, seed):
    chance, fault = random.Random(seed), FAULTS[seed % len(FAULTS)]
    point, reached, over = chance.randrange(3, 16), threading.Event(), threading.Event()

    def model(request):
        if len(endpoint.requests) >= point:
            reached.set()
        messages = request["messages"]
        steps = steps_of(messages[1]["content"].split()[0])
        step = sum(message["role"] == "assistant" for message in messages)
        return steps[step] if step < len(steps) and not over.is_set() else "done"

    for worker in WORKERS:
        project.write(worker, OLD)
    project.permit('bash = "auto"')
    endpoint.script(*[model] * 60)
    wire = Wire(project)
    wire.initialize(capabilities={"experimental": {"nub": {"chat": True, "sessions": True}}})
    for text in ("parent", "/background task", "/new", "session"):
        wire.request("nub/prompt", {"text": text})
    threading.Thread(target=wire.process.stdout.read, daemon=True).start()
    assert reached.wait(30)
    time.sleep(chance.random() * 0.06)
    if fault == "kill":
        wire.process.kill()
    elif fault == "full disk":
        fill_disk(wire.process, chance.choice([0, 8_000, 30_000]))
        time.sleep(chance.random() * 0.3)
    wire.process.stdin.close()  # which cancels all that runs
    wire.process.wait(30)
    over.set()

    wait_until(lambda: not processes_in(project.root.parent), "no process")
    assert {project.read(worker) for worker in WORKERS} <= {OLD, NEW}
    assert project.read("task") == OLD
    nub = start_agent(yes=True)
    for session in nub.api.sessions():
        nub.session.switch(session.id)
        assert await nub.ask("go on") == "done"  # the endpoint refuses a history that is not whole
        for _ in range(2):  # the first may only tell of a command that was never recorded
            await nub.attempt("/undo")
    assert {project.read(worker) for worker in WORKERS} == {OLD}
    for task in nub.session.state().tasks:
        assert task.status in ("ready", "failed")
        await nub.ask(f"/tasks drop {task.number}")
    assert list(project.home.glob(".local/state/nub/tasks/*/*/")) == []


@pytest.mark.parametrize("seed", SEEDS)
async def test_an_apply_is_whole_or_not_at_all(start_agent, project, endpoint, seed):
    chance, fault = random.Random(seed), FAULTS[seed % len(FAULTS)]
    names = [f"f{number:02}" for number in range(30)]
    for name in names:
        project.write(name, OLD + name)
    nub = start_agent(attended=False)
    await nub.ask("/background go", call("bash", command="sed -i s/old/new/ f*"), "done")

    def changed():
        return sum(project.read(name).startswith("new") for name in names)

    applying = project.spawn(BIN / "nub", "-p", "/tasks apply 1")
    point = chance.randrange(1, len(names))
    wait_until(lambda: changed() >= point, "a part of the apply")
    if fault == "full disk":
        fill_disk(applying, chance.choice([0, 30_000]))
    elif fault == "kill":
        applying.kill()
    else:
        applying.terminate()
    applying.wait(30)

    later = start_agent()
    (task,) = later.session.state().tasks
    if changed() not in (0, len(names)):
        assert fault != "cancel"
        assert "cut short" in task.line
    if task.status != "applied":
        await later.ask("/tasks apply 1")
    assert [project.read(name) for name in names] == [NEW + name for name in names]
