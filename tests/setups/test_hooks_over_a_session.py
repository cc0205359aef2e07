"""Hooks when a message is sent again, taken back or undone, and in a new session."""

import pytest

from tests.support.endpoint import Failure, call


@pytest.mark.parametrize("first", [["hi"], ["hi", "/rewind"], ["/broken"]])
async def test_the_start_hooks_words_outlast_a_first_message(first, trusting, project, hook):
    hook("SessionStart", "echo the milk")
    project.write(".claude/commands/broken.md", "!`ls missing`")
    if "hi" in first:
        project.endpoint.script(Failure(400, "bad"))
    for text in first:
        await trusting.attempt(text)
    await trusting.ask("hi", "ok")
    assert str(project.sent("user")).count("the milk") == 1


async def test_a_retry_after_a_restart_has_the_start_hooks_variables(start_agent, project, hook):
    hook("SessionStart", 'echo export PLACE=here >> "$CLAUDE_ENV_FILE"')
    first = start_agent(trust=True)
    await first.attempt("hi", Failure(400, "bad"))
    second = start_agent(trust=True, yes=True)
    await second.ask(f"/sessions {first.session.id}")
    await second.ask("/retry", call("bash", command="echo $PLACE"), "ok")
    assert project.sent("tool")[-1].startswith("here")


async def test_clear_is_a_source_of_its_own_and_keeps_the_variables(trusting, project, hook):
    hook("SessionStart", 'echo export PLACE=here >> "$CLAUDE_ENV_FILE"', "startup")
    hook("SessionStart", "echo cleared", "clear")
    project.permit('bash = "auto"')
    await trusting.ask("hi", "ok")
    await trusting.ask("/clear")
    assert (await trusting.tool("bash", command="echo $PLACE")).text.startswith("here")
    assert "cleared" in str(project.sent("user"))


@pytest.mark.parametrize("command", ["/undo", "/rewind --files"])
async def test_every_hooks_change_is_undone_with_the_turn(command, trusting, project, hook):
    project.write("a.txt", "one\n")
    hook("UserPromptSubmit", "touch prompted")
    hook("Stop", "sed -i s/two/TWO/ *.txt")
    await trusting.tool("edit", path="a.txt", old_string="one", new_string="two")
    assert project.read("a.txt") == "TWO\n"
    trusting.person.answers = ["Undo"]
    await trusting.ask(command)
    assert (project.read("a.txt"), (project / "prompted").exists()) == ("one\n", False)
