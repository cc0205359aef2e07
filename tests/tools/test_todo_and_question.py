"""`todo` and `question`."""

from tests.support.driver import SILENCE
from tests.support.endpoint import call


async def test_todos_are_shown_and_come_back_on_resume(nub, start_agent):
    items = [{"text": "a", "status": "done"}, {"content": "b", "status": "completed"}, "c"]
    assert (await nub.tool("todo", items=items)).text == "2 of 3 done"
    later = start_agent()
    later.session.switch(None)
    todos = later.session.state().todos
    assert todos == nub.all("todos")[0].items
    assert [(each.text, each.status) for each in todos][1:] == [("b", "done"), ("c", "pending")]


async def test_a_question_offers_skip_first(nub):
    nub.person.answers = ["blue"]
    result = await nub.tool("question", question="Which?", options=["red", "blue"])
    assert nub.person.asked[0].choices == ("Skip", "red", "blue")
    assert result.text == "the user answered: blue"
    assert "skipped" in (await nub.tool("question", question="Sure?")).text


async def test_an_empty_question_is_refused(nub):
    assert (await nub.tool("question", question=" ")).is_error
    assert nub.person.asked == []


async def test_typed_text_answers_it_even_if_it_looks_like_a_command(nub, endpoint, project):
    nub.person.answers = [SILENCE]
    endpoint.script(call("question", question="Which folder?"), "ok", "ok")
    nub.send("go")
    await nub.until("prompt")
    assert nub.session.state().summary == "question pending"
    nub.send("afterwards", "followUp")
    nub.send("/tmp")
    await nub.ended()
    assert project.sent("tool") == ["the user answered: /tmp"]
    assert project.sent("user") == ["go", "afterwards"]
