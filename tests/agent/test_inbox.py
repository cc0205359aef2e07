"""What the user sends is stored or handed back, and a command is never taken for an answer."""

import threading

import pytest

from nub_lsp.agent.api import Submission
from tests.support.driver import SILENCE
from tests.support.endpoint import Reply, call


@pytest.fixture
async def asking(nub, endpoint):
    """The model's question is open."""
    nub.person.answers = [SILENCE]
    endpoint.script(call("question", question="Which?"))
    nub.send("go")
    await nub.until("prompt")
    return nub


async def test_steering_comes_back_from_a_cancel_at_its_own_prompt(nub, project, endpoint):
    project.write("../outside", "")
    nub.person.answers = [SILENCE]
    gate = threading.Event()
    endpoint.script(Reply("one", gate=gate))
    nub.send("go")
    await nub.until("text")
    nub.send("precious @../outside")
    gate.set()
    await nub.until("prompt")
    nub.session.cancel()
    assert (await nub.ended()).returned == ("precious @../outside",)


async def test_a_prompt_comes_back_if_another_process_has_the_session(nub, start_agent, endpoint):
    await nub.ask("one", "ok")
    terminal = start_agent()
    terminal.session.switch(None)
    endpoint.script(Reply("half", gate=threading.Event()))
    terminal.send("two")
    await terminal.until("text")
    end = await nub.attempt("precious")
    assert (end.reason, end.returned) == ("error", ("precious",))


async def test_a_skills_arguments_come_back_if_trust_is_refused(nub, project):
    project.write(".nub/skills/tidy/SKILL.md", "---\ndescription: Tidy up\n---\nTidy.")
    endpoint = f'[[endpoint]]\nname = "own"\nbase_url = "{project.endpoint.url}"'
    project.write(".nub/config.toml", endpoint)
    nub.person.answers = ["Deny"]
    end = await nub.attempt("/tidy a long description")
    assert (end.reason, end.returned) == ("error", ("/tidy a long description",))


async def test_a_known_command_is_no_answer(asking):
    asking.send("later", "followUp")
    asking.send("/queue remove all")
    await asking.until("notice")
    assert asking.session.state().summary == "question pending"


async def test_an_answer_keeps_its_attachments(asking, project, endpoint):
    endpoint.script("ok")
    asking.session.submit(Submission("this one", ("pasted words",)))
    await asking.ended()
    assert project.sent("tool") == ["the user answered: this one"]
    assert "pasted words" in project.sent("user")[-1]
