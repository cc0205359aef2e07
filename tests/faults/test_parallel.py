"""One fault while two sessions, two subagents and a task run, or while a task is applied."""

import random
import threading
import time

import pytest

from tests.faults.campaign import files_of, seeds, strike
from tests.faults.clients import Lsp, PrintMode
from tests.support.endpoint import call

FAULTS = ("kill", "full disk", "cancel")
WORKERS = ("session", "child-a", "child-b", "task")
OLD, NEW = (f"{word}\n" + "filler\n" * 1_000 for word in ("old", "new"))


class BusyEditor(Lsp):
    def until_done(self):
        while True:
            state = self.request("nub/state")
            statuses = {task["status"] for task in state["tasks"]}
            if state["status"] == "idle" and not (state["running"] or "running" in statuses):
                return
            time.sleep(0.05)

    def cancel(self):
        self.hang_up()  # which cancels all that runs


def steps_of(worker):
    if worker == "parent":
        return [[call("task", description=name, prompt=name) for name in WORKERS[1:3]]]
    return [
        call("bash", command="setsid sleep 600 &"),
        call("edit", path=worker, old_string="old", new_string="new"),
    ]


@pytest.mark.parametrize("seed", seeds(len(FAULTS)))
async def test_nothing_is_lost_and_no_process_is_left(
    start_agent, start_client, project, endpoint, record_property, seed
):
    chance = random.Random(seed)
    fault = FAULTS[seed % len(FAULTS)]
    over = threading.Event()

    def model(request):
        messages = request["messages"]
        steps = steps_of(messages[1]["content"].split()[0])
        step = sum(message["role"] == "assistant" for message in messages)
        return steps[step] if step < len(steps) and not over.is_set() else "done"

    for worker in WORKERS:
        project.write(worker, OLD)
    project.permit('bash = "auto"')
    endpoint.script(*[model] * 60)
    prompts = ["parent", "/background task", "/new", "session"]
    in_time = strike(start_client(BusyEditor, prompts, chance.randrange(200)), fault, chance)
    over.set()
    record_property("fault", fault if in_time else "too late")

    assert set(files_of(project).values()) <= {OLD, NEW}
    assert project.read("task") == OLD
    nub = start_agent(yes=True)
    for session in nub.api.sessions():
        nub.session.switch(session.id)
        assert await nub.ask("go on") == "done"  # the endpoint refuses a history that is not whole
        for _ in range(2):  # the first may only tell of a command that was never recorded
            await nub.attempt("/undo")
    assert files_of(project) == dict.fromkeys(WORKERS, OLD)
    for task in nub.session.state().tasks:
        assert task.status in ("ready", "failed")
        await nub.ask(f"/tasks drop {task.number}")
    assert list(project.home.glob(".local/state/nub/tasks/*/*/")) == []


@pytest.mark.parametrize("seed", seeds(len(FAULTS)))
async def test_an_apply_is_whole_or_not_at_all(
    start_agent, start_client, project, record_property, seed
):
    chance = random.Random(seed)
    fault = FAULTS[seed % len(FAULTS)]
    names = ("f1", "f2", "f3", "f4")
    for name in names:
        project.write(name, OLD + name)
    nub = start_agent(attended=False)
    await nub.ask("/background go", call("bash", command="sed -i s/old/new/ f*"), "done")

    applying = start_client(PrintMode, ["/tasks apply 1"], chance.randrange(70))
    in_time = strike(applying, fault, chance)
    record_property("fault", fault if in_time else "too late")

    later = start_agent()
    (task,) = later.session.state().tasks
    if 0 < sum(project.read(name).startswith("new") for name in names) < len(names):
        assert fault != "cancel"
        assert "cut short" in task.line
    if task.status != "applied":
        await later.ask("/tasks apply 1")
    assert files_of(project) == {name: NEW + name for name in names}
