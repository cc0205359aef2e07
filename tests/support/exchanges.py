"""Conversations with the server and with print mode, written down as plain JSON.

`tests/data/released/exchanges.json` is what commit 617eb7e said in them. It is never regenerated.
"""

import json
import os
import re
import threading

from pygls.exceptions import JsonRpcException

from tests.support.driver import SILENCE
from tests.support.endpoint import Failure, Reply, call
from tests.support.waiting import until

PLUGIN = {"chat": True, "save": True}
CHANGING_VALUES = {
    r"\d{8}-\d{6}-[0-9a-f]{4}": "SESSION",
    r"\d{4}-\d\d-\d\dT[\d:+]+": "TIME",
    r"127\.0\.0\.1:\d+": "ENDPOINT",
    r"check-[0-9a-f]{8}": "CHECK",
    r'(?<="tokens": )\d+': "0",  # an estimate, which depends on the scratch folder's name
    r'(?<="id": ")[0-9a-f]{6,8}(?=")': "ID",
}


class Exchange:
    """Plays a released plugin, and notes each reply and event."""

    def __init__(self, editor):
        self.editor = editor
        self.project = editor.project
        self._replies = []

    async def request(self, name, **params):
        try:
            result = await self.editor.request(f"nub/{name}", **params)
        except JsonRpcException as error:
            result = {"errorCode": error.code, "error": error.message}
        self._replies.append({name: result})
        return result

    async def turn(self, text, *replies, **params):
        self._replies.append({"prompt": await self.editor.send(text, *replies, **params)})
        await self.editor.ended()

    async def until_text(self, text):
        def streamed():
            return "".join(event["text"] for event in self.editor.events("text"))

        await until(lambda: streamed() == text, f"the text {text}")

    def written_down(self):
        events = _with_deltas_joined(self.editor.heard("nub/event"))
        return _without_changing_values({"replies": self._replies, "events": events}, self.project)


async def edit_and_review(exchange):
    buffer = exchange.editor.open("a.txt", "one\ntwo\n")
    await exchange.turn(
        "change it",
        Reply("I will look.", [call("read", path="a.txt")], reasoning="hm"),
        call("edit", path="a.txt", old_string="two", new_string="2"),
        call("todo", items=[{"text": "look", "status": "done"}]),
        "Done.",
        attachments=[{"uri": buffer.uri}, {"text": "pasted"}],
    )
    for name in ("state", "history", "sessions", "tree"):
        await exchange.request(name)
    await exchange.request("history", limit=2)
    await exchange.request("original", uri=buffer.uri)
    await exchange.request("review", action="keep")
    await exchange.request("state")


async def permission_and_question(exchange):
    exchange.editor.answers = ["Deny", SILENCE]
    await exchange.editor.send(
        "go",
        call("bash", command="touch made"),
        call("question", question="Which?", options=["this", "that"]),
        "Thanks.",
    )
    await until(lambda: len(exchange.editor.events("prompt")) == 3, "the question")
    state = await exchange.request("state")
    await exchange.request("answer", promptId="stale", answer="this")
    await exchange.request("answer", promptId=state["prompt"]["id"], answer="neither")
    await exchange.editor.ended()


async def queue_and_cancel(exchange):
    gate = threading.Event()
    await exchange.editor.send("first", Reply("Half", gate=gate))
    await exchange.until_text("Half")
    await exchange.request("prompt", text="steer")
    await exchange.request("prompt", text="later", delivery="followUp")
    await exchange.request("prompt", text="last", delivery="followUp")
    await exchange.request("dequeue", id="2")
    await exchange.request("state")
    await exchange.request("cancel")
    await exchange.editor.ended()
    gate.set()
    await exchange.request("history")


async def steering(exchange):
    gate = threading.Event()
    await exchange.editor.send("first", Reply("One.", gate=gate), "Two.")
    await exchange.until_text("One.")
    await exchange.request("prompt", text="steer")
    gate.set()
    await exchange.editor.ended()


async def switching(exchange):
    await exchange.turn("first", "One.")
    first = (await exchange.request("state"))["session"]["id"]
    await exchange.turn("/new")
    await exchange.request("history")
    await exchange.turn("second", "Two.")
    await exchange.turn(f"/sessions {first}")
    await exchange.request("history")
    await exchange.turn("/rewind")
    await exchange.turn("/profile plan")
    await exchange.request("state")
    await exchange.turn("/new")
    await exchange.turn("again", "Three.", sessionId=first)
    await exchange.request("history")


async def mistakes(exchange):
    await exchange.request("prompt", text=" ")
    await exchange.request("prompt")
    await exchange.request("history", before="n99")
    await exchange.request("cancel")
    await exchange.request("complete", text="/rew")
    await exchange.turn("/undoo")
    await exchange.turn("go", Failure(400, {"error": {"message": "no good"}}))


async def failing_check(exchange):
    exchange.project.configure(
        '[permissions]\nbash = "auto"\n[[check]]\npaths = ["*.txt"]\nrun = "exit 1"'
    )
    await exchange.turn("go", call("write", path="a.txt", content="a\n"), "Done.", "I cannot.")


EDITOR_SCENARIOS = [
    edit_and_review,
    permission_and_question,
    queue_and_cancel,
    steering,
    switching,
    mistakes,
    failing_check,
]


def print_mode(project):
    """Return the exit codes and the output of a task and of commands that read its session."""
    project.write("a.txt", "one\n")
    edit = call("edit", path="a.txt", old_string="one", new_string="1")
    project.endpoint.script(edit, "Done.", call("read", path="a.txt"), "Read.")
    task = project.nub("-p", "--json", "change it")
    plain = project.nub("resume", "-p", "read it")
    tree = project.nub("tree", "--json").stdout
    said = {
        "codes": [task.returncode, plain.returncode, project.nub("-p", "/undoo").returncode],
        "events": _with_deltas_joined(map(json.loads, task.stdout.splitlines())),
        "stdout": plain.stdout,
        "stderr": plain.stderr,
        "sessions": json.loads(project.nub("sessions", "--json").stdout),
        "tree": json.loads(tree[tree.index("[") :]),  # the first release put an event before it
    }
    return _without_changing_values(said, project)


def _with_deltas_joined(events):
    """Where a stream is cut into deltas is chance, and so is each event's number."""
    joined = []
    for event in events:
        event = {**event, "seq": "NUMBER" if isinstance(event["seq"], int) else None}
        is_delta = event["type"] in ("text", "reasoning", "toolOutput")
        if is_delta and joined and {**joined[-1], "text": ""} == {**event, "text": ""}:
            joined[-1]["text"] += event["text"]
        else:
            joined.append(event)
    return joined


def _without_changing_values(said, project):
    root, separator = (json.dumps(each).strip('"') for each in (str(project.root), os.sep))
    text = json.dumps(said).replace(root + separator, "PROJECT/").replace(root, "PROJECT")
    for pattern, name in CHANGING_VALUES.items():
        text = re.sub(pattern, name, text)
    return json.loads(text)
