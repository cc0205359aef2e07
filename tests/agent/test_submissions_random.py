"""Random prompts, steering, answers, cancels, errors and switches.

Every text is stored or handed back, exactly once. What a client draws from the events equals the
server's transcript, and so does a reopened one, but for what is transient.
"""

import asyncio
import itertools
import os
import random
import re
from collections import Counter, defaultdict

import pytest

from nub_lsp.agent.api import CurrentSession, Submission
from tests.support.driver import SILENCE
from tests.support.endpoint import Failure, Reply, call

STEPS = 60
REPLIES = (
    "ok",
    Reply("ok", reasoning="hm"),
    Reply("I will look.", [call("read", path="a.txt"), call("read", path="missing")]),
    call("question", question="Which?"),
    call("read", path="../outside"),
    call("write", path="b.txt", content="b"),
    Failure(400, {"error": {"message": "no good"}}),
)


class Client:
    """Keeps items as the protocol tells a client to, and notes what is handed back."""

    def __init__(self, api):
        self.api = api
        self.session = CurrentSession(api, with_others=True)
        self.session.subscribe(self._hear, of_all=True)
        self.returned = []
        self.released = []  # the ids of what is settled or handed back
        self.items = defaultdict(dict)

    def _hear(self, session_id, event):
        items = self.items[session_id]
        if event.type == "turnEnded":
            self.returned += event.returned
            self.released += event.returned_ids
        elif event.type == "settled":
            self.released.append(event.submission_id)
        elif event.type == "session":
            self.items[session_id] = {item.id: item for item in whole(self.api, session_id)}
        elif event.type == "itemText":
            item = items[event.id]
            items[event.id] = item.model_copy(update={"text": item.text + event.text})
        elif event.type == "item" and event.action == "remove":
            del items[event.item.id]
        elif event.type == "item":
            assert (event.item.id in items) == (event.action == "replace")
            items[event.item.id] = event.item


def whole(api, session_id):
    return api.transcript(session_id, limit=10_000)[0]


@pytest.mark.parametrize("seed", range(int(os.environ.get("NUB_TEST_SEEDS", 4))))
async def test_every_text_is_stored_or_handed_back_once(start_agent, project, endpoint, seed):
    chance, numbers = random.Random(seed), itertools.count()
    project.write("a.txt", "a")
    project.write("../outside", "")
    endpoint.script(*chance.choices(REPLIES, k=500), *["ok"] * 100)
    nub = start_agent()
    nub.person.answers = [SILENCE] * 1000
    api, client = nub.api, Client(nub.api)
    session, sent, held = client.session, [], []

    def new_text():
        sent.append(f"text-{next(numbers)}")
        return sent[-1]

    def submit(text, delivery="steer"):
        session.submit(submission := Submission(text), delivery)
        if api.holds(session.id, submission.id):
            held.append(submission.id)

    def send():
        mention = chance.choice(["", "", " @a.txt", " @../outside"])
        submit(new_text() + mention, chance.choice(["steer", "followUp"]))

    def answer():
        if prompt := api.pending_prompt:
            is_question = prompt.kind == "question"
            api.answer(prompt.id, new_text() if is_question else chance.choice(prompt.choices[:2]))

    def dequeue():
        for each in api.dequeue(session.id):
            client.returned.append(each.text)
            client.released.append(each.id)

    def command():
        submit(chance.choice(["/new", "/tree", "/queue", "/nonsense"]))

    def send_behind_new():
        submit("/new")
        send()

    def switch():
        if stored := api.sessions():
            session.switch(chance.choice(stored).id)

    def break_or_mend_the_configuration():
        project.configure(chance.choice(["", "", "nonsense = 1"]))

    actions = [send] * 6 + [answer] * 4 + [send_behind_new]
    actions += [session.cancel, dequeue, command, switch, break_or_mend_the_configuration]
    for _ in range(STEPS):
        chance.choice(actions)()
        await asyncio.sleep(chance.choice([0, 0, 0.002, 0.02]))
    api.cancel_all()
    await api.until_idle()

    files = project.root.glob(".nub/sessions/*.jsonl")
    lines = [line for path in files for line in path.read_text().split("\n")[1:]]
    accounted_for = re.findall(r"text-\d+", "\n".join([*lines, *client.returned]))
    assert Counter(accounted_for) == Counter(sent)
    assert Counter(each for each in client.released if each in held) == Counter(held)

    assert list(client.items[session.id].values()) == whole(api, session.id)
    later = start_agent().api
    for stored in later.sessions():
        live = [item for item in client.items[stored.id].values() if not item.transient]
        assert whole(later, stored.id) == live
