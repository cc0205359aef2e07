"""One fault at a seeded point of a turn. NUB_TEST_FAULTS sets how many runs."""

import random
import threading
from pathlib import Path

import pytest

from tests.faults.campaign import files_of, seeds, strike
from tests.faults.clients import Acp, Lsp, PrintMode
from tests.support.endpoint import Failure, Raw, call

FAULTS = ("kill", "full disk", "cancel", "vanishing client", "dropped stream")
FAULTS += ("kill", "full disk", "terminate")
CLIENTS = (PrintMode, Lsp, Acp)
FILLER = "".join(f"line {number}\n" for number in range(1000))
PATCH = """*** Begin Patch
*** Update File: patched
-patched
+PATCHED
*** Add File: new/added
+added
*** Update File: leaving
*** Move to: new/left
-leaving
+LEFT
*** Delete File: dropped
*** End Patch"""
EDITS = [
    call("edit", path="edited", old_string="edited", new_string="once"),
    call("edit", path="edited", old_string="once", new_string="twice"),
]
# Each has its reply, and what it makes of the files: their first line, or None if they go.
STEPS = (
    (EDITS, {"edited": "twice"}),
    ([call("write", path="made", content=f"made\n{FILLER}")], {"made": "made"}),
    ([call("bash", command="setsid sleep 600 &"), call("grep", pattern="edited")], {}),
    ([call("move", path="src/a", to="lib/a")], {"src/a": None, "lib/a": "src/a"}),
    (
        [call("move", path="pkg", to="moved")],
        {"pkg/a": None, "pkg/b": None, "moved/a": "pkg/a", "moved/b": "pkg/b"},
    ),
    ([call("delete", path="old")], {"old/a": None, "old/b": None}),
    (
        [call("apply_patch", input=PATCH)],
        {"patched": "PATCHED", "leaving": None, "new/left": "LEFT", "dropped": None},
    ),
)
NAMES = ("edited", "src/a", "pkg/a", "pkg/b", "old/a", "old/b", "patched", "leaving", "dropped")
BEFORE = {name: f"{name}\n{FILLER}" for name in NAMES}
WHOLE = {f"{word}\n{FILLER}" for word in (*NAMES, "once", "twice", "made", "PATCHED", "LEFT")}
WHOLE.add("added\n")
PERMISSIONS = '[permissions]\nbash = "auto"\n'
HOOK = '[[hook]]\nevent = "{}"\nrun = "setsid sleep 600 >/dev/null 2>&1 &"\n'
EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
BROKEN = Raw([b'data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"bash"'], cut=True)
POINTS = 60  # about as many operations as a run has
PLAN = f"1. Do it.\n{FILLER}"


@pytest.mark.parametrize("seed", seeds(len(FAULTS)))
async def test_the_session_goes_on_and_all_can_be_taken_back(
    start_agent, start_client, project, endpoint, record_property, seed
):
    chance = random.Random(seed)
    fault = FAULTS[seed % len(FAULTS)]
    kind = CLIENTS[seed % len(CLIENTS)]
    prompt = chance.choice(["go", "go", "go", "go", "/plan go", "/approve", "/retry"])
    steps = chance.sample(STEPS, 2)
    hook = HOOK.format(chance.choice(EVENTS)) if chance.random() < 0.25 else ""
    project.configure(PERMISSIONS + hook)
    for name, text in BEFORE.items():
        project.write(name, text)
    session = await prepare(start_agent, prompt)

    replies = [*(calls for calls, _ in steps), PLAN if prompt == "/plan go" else "done"]
    if fault == "dropped stream":
        replies.insert(chance.randrange(len(replies)), BROKEN)
    over = threading.Event()
    endpoint.script(*[lambda _: "resumed" if over.is_set() else replies.pop(0)] * 10)
    point = chance.randrange(POINTS if prompt != "/plan go" else POINTS // 3)
    in_time = strike(start_client(kind, [prompt], point, session), fault, chance)
    over.set()
    record_property("fault", fault if in_time or fault == "dropped stream" else "too late")

    files = files_of(project)
    assert [name for name, text in files.items() if text not in WHOLE] == []
    if prompt == "/plan go":
        assert files == BEFORE
    elif fault == "dropped stream":
        for _, changes in steps:
            assert {name: first_line(files, name) for name in changes} == changes

    project.configure(PERMISSIONS)
    nub = start_agent(yes=True)
    if nub.api.sessions():
        nub.session.switch(None)
    if plan := nub.session.state().plan:
        assert Path(plan).read_text() == PLAN
    if chance.random() < 0.5:
        end = await nub.attempt("/retry")
        assert end.reason == "done" or "nothing to retry" in end.error
    assert await nub.ask("go on") == "resumed"  # the endpoint refuses a history that is not whole
    undo = ["/undo", "/undo"]  # the first may only tell of a command that was never recorded
    # These can come between a change and its record for the review. The journal is written ahead.
    revert = ["/revert", *undo] if fault in ("kill", "full disk") else ["/revert"]
    await take_back(nub, project, chance.choice([undo, revert]))


async def prepare(start_agent, prompt):
    """Return the id of a session in which the prompt has something to go on with."""
    if prompt not in ("/approve", "/retry"):
        return None
    nub = start_agent()
    if prompt == "/approve":
        await nub.ask("/plan go", PLAN)
    else:
        await nub.attempt("go", Failure(400, {"error": {"message": "not now"}}))
    await nub.api.aclose()
    return nub.session.id


def first_line(files, name):
    return files[name].partition("\n")[0] if name in files else None


async def take_back(nub, project, commands):
    for command in commands:
        if files_of(project) != BEFORE:
            await nub.attempt(command)
    differing = {name for name, _ in files_of(project).items() ^ BEFORE.items()}
    said = "".join(event.text for event in nub.all("text"))
    assert not differing, f"{commands}: {said} {nub.all('turnEnded')[-1].error}"
