"""Background tasks beside a client's session."""

import asyncio
import threading

import acp
import pytest

from tests.support.endpoint import Reply, call
from tests.support.waiting import until


async def test_a_tasks_prompts_are_its_own_and_can_be_answered(client, project):
    gate = threading.Event()
    first = Reply("Looking.", [call("bash", command="touch theirs")], gate=gate)
    await client.prompt("/background do it", first)
    await until(lambda: project.endpoint.requests, "the task's request")
    client.answers = ["Allow", "Allow", "Answer in the chat"]
    replies = (call("bash", command="sleep 600; touch ours"), call("question", question="Name?"))
    running = asyncio.create_task(client.prompt("go", *replies))
    await until(lambda: client.asked, "the session's own prompt")
    gate.set()
    await running  # a question in the chat ends the request, so that the user can type
    assert client.asked[1][0].title == "[task 1: do it] Allow bash?"
    await client.agent.cancel(session_id=client.id)
    await client.prompt("Bob", "Done.")
    await until(lambda: "is ready" in client.text(), "the task's end")
    assert project.sent("tool")[-1] == "the user answered: Bob"
    with pytest.raises(acp.RequestError, match="/tasks show"):
        await client.prompt("/tasks open 1")
