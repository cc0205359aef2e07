import asyncio
import base64
import io
import threading

import acp
import pytest
from PIL import Image

from nub_lsp.config.layers import Flags
from tests.support.endpoint import Failure, Reply, call
from tests.support.task import TASK, TEST_COMMAND, check_task, set_task
from tests.support.waiting import until

LOOK = call("glob", pattern="*")


async def test_the_main_job_goes_on_in_the_terminal(client, project):
    set_task(project)
    client.answers = ["Allow"]
    result = await client.prompt(TASK)
    check_task(project)
    assert result.stop_reason == "end_turn"
    assert client.text() == "Fixed."
    assert [(each.kind, each.status) for each in client.calls] == [
        ("read", "completed"),
        ("edit", "completed"),
        ("execute", "completed"),
    ]
    _, edit, command = client.calls
    (diff,) = edit.content
    assert diff.path == edit.locations[0].path == str(project / "calc.py")
    assert (diff.old_text.count("a - b"), diff.new_text) == (1, project.read("calc.py"))
    ((asked, options),) = client.asked
    assert asked.tool_call_id == command.tool_call_id
    assert TEST_COMMAND in asked.content[0].content.text
    assert [option.kind for option in options] == ["allow_once", "allow_always", "reject_once"]

    assert project.nub("resume", client.id, "--yes", "-p", "/undo").returncode == 0
    assert "a - b" in project.read("calc.py")


async def test_reasoning_plans_usage_and_commands_arrive(client, project):
    project.configure(caps="max_context = 100000")
    project.write(".claude/commands/mend.md", "---\nargument-hint: [number]\n---\nFix it.")
    todo = call("todo", items=[{"text": "look", "status": "done"}])
    await client.prompt("go", Reply("Well.", [todo], reasoning="hm", cost=1), Reply("ok", cost=2))
    assert (client.text(), client.text("agent_thought_chunk")) == ("Well.ok", "hm")
    assert [(each.content, each.status) for each in client.all("plan")[0].entries] == [
        ("look", "completed")
    ]
    usage = client.all("usage_update")[-1]
    assert (usage.used, usage.size, usage.cost.amount) == (15, 100000, 3)
    offered = client.all("available_commands_update")[-1].available_commands
    by_name = {each.name: each for each in offered}
    assert ("undo" in by_name, "new" in by_name) == (True, False)
    assert by_name["mend"].input.root.hint == "[number]"
    await client.prompt("/cost")
    assert "$3.00" in client.text()
    with pytest.raises(acp.RequestError, match="your editor's own list"):
        await client.prompt("/new")
    await client.prompt("!touch x", "that is text")
    assert project.sent("user")[-1] == "!touch x"


async def test_zed_gets_a_commands_output_once_in_a_terminal(connect):
    client = await connect(flags=Flags(yes=True), _meta={"terminal_output": True})
    await client.new()
    await client.prompt("go", call("bash", command=r"printf 'a\033[31m\n'; exit 3"), "ok")
    extras = [each.field_meta for each in client.all("tool_call_update") if each.field_meta]
    shown = "".join(each["terminal_output"]["data"] for each in extras[:-1])
    assert (shown.count("\r\n"), "\x1b" in shown) == (1, False)
    assert shown.endswith("[exit status 3]")
    assert extras[-1]["terminal_exit"]["exit_code"] == 3
    await client.prompt("/run exit 4")
    extras = [each.field_meta for each in client.all("tool_call_update") if each.field_meta]
    assert extras[-1]["terminal_exit"]["exit_code"] == 4
    await client.prompt(r"/run printf '\033[31m%s\033[0m\n' 42")
    assert "42" in str(client.all("tool_call_update")[-3].field_meta["terminal_output"]["data"])
    assert client.text() == "ok"
    await client.prompt("/run seq 200000")  # a flood, whose end no terminal gets
    assert client.text().endswith("\n200000\n```")


async def test_a_heading_stands_outside_the_code_blocks(client):
    await client.prompt("/help")
    assert client.text().startswith("**Get work done:**\n\n```\n  /plan")
    await client.prompt("/run echo Output:")
    assert client.text().endswith("```\nOutput:\n```")


async def test_each_ending_has_its_stop_reason(connect):
    client = await connect("nub-lsp", "acp", "--max-steps", "1")
    await client.new()
    running = asyncio.create_task(client.prompt("go", Reply("half", gate=threading.Event())))
    await until(lambda: client.text() == "half", "text")
    await client.agent.cancel(session_id=client.id)
    assert (await running).stop_reason == "cancelled"
    for reply, reason in [
        (LOOK, "max_turn_requests"),
        (Reply("cut", finish="length"), "max_tokens"),
        (Reply("no", finish="content_filter"), "refusal"),
    ]:
        assert (await client.prompt("go", reply)).stop_reason == reason
    with pytest.raises(acp.RequestError, match="no good"):
        await client.prompt("go", Failure(400, {"error": {"message": "no good"}}))


async def test_a_dismissal_denies_and_a_question_takes_an_option_or_a_message(client, project):
    question = call("question", question="Which?", options=["red", "blue"])
    touch = call("bash", command="touch x")
    await client.prompt("go", touch, "denied")
    client.answers = ["blue", "Answer in the chat"]
    assert (await client.prompt("go", question, question)).stop_reason == "end_turn"
    assert client.text().endswith("Which?")
    await client.prompt("/cost")
    await client.prompt("green", "thanks")
    denied, *answers = project.sent("tool")
    assert answers == ["the user answered: blue", "the user answered: green"]
    assert ("denied" in denied, (project / "x").exists()) == (True, False)


async def test_a_run_with_nobody_there_skips_questions(connect, project):
    client = await connect("nub", "acp", "--no-questions")
    await client.new()
    await client.prompt("go", call("question", question="Which?"), "I assumed.")
    assert (client.text(), "skipped" in project.sent("tool")[0]) == ("I assumed.", True)


async def test_a_choice_is_shown_as_a_call_that_ends(client):
    client.answers = ["high"]
    await client.prompt("/effort")
    assert [(each.title, each.status) for each in client.calls] == [
        ("Choose an effort (now default)", "completed")
    ]
    assert client.all("config_option_update")[-1].config_options[-1].current_value == "high"


async def test_a_client_with_forms_gets_a_question_as_one(connect, project):
    client = await connect(elicitation={"form": {}})
    await client.new()
    client.answers = [{"option": "red", "answer": "but dark"}]
    await client.prompt("go", call("question", question="Which?", options=["red"]), "ok")
    assert project.sent("tool") == ["the user answered: red: but dark"]


async def test_files_selections_and_images_are_attached_unless_denied(client, project):
    project.permit('deny_paths = ["secret.txt"]')
    whole = project.write("a b.txt", "whole\n")
    part = project.write("part.txt", "one\ntwo\nthree\n")
    secret = project.write("secret.txt", "hush\n")
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "PNG")
    embedded = [
        (f"{part.as_uri()}#L2:2", "two\n"),
        (secret.as_uri(), "hush\n"),
        ("zed:///x", "note"),
    ]
    blocks = [
        {"type": "resource_link", "name": "a b.txt", "uri": whole.as_uri()},
        *({"type": "resource", "resource": {"uri": uri, "text": text}} for uri, text in embedded),
        {
            "type": "image",
            "mimeType": "image/png",
            "data": base64.b64encode(picture.getvalue()).decode(),
        },
    ]
    await client.prompt("see", "seen", blocks=blocks)
    sent = str(project.sent("user"))
    assert all(text in sent for text in ("see a b.txt", "whole", "two", "note", "image_url"))
    assert not any(text in sent for text in ("three", "hush"))


async def test_a_limit_is_told_once_with_the_message_that_it_left_unsent(connect):
    client = await connect(flags=Flags(max_steps=1))
    await client.new()
    gate = threading.Event()
    first = asyncio.create_task(client.prompt("go", Reply("one", [LOOK], gate=gate)))
    await until(client.text, "text")
    second = asyncio.create_task(client.prompt("also this"))
    await client.agent.list_sessions()
    await client.agent.list_sessions()
    gate.set()
    assert [(await each).stop_reason for each in (first, second)] == ["max_turn_requests"] * 2
    assert client.text().count("step limit") == 1
    assert "**not sent:** also this" in client.text()


async def test_a_plan_is_approved_as_its_buffer_reads(client, project):
    await client.prompt("/plan tidy", call("write", path="made", content=""), "1. Tidy")
    (plan,) = project.root.glob(".nub/plans/*.md")
    assert plan.name in client.text()
    assert not (project / "made").exists()
    client.buffers[plan.name] = "1. Tidy, my way\n"
    await client.prompt("/approve", "done")
    assert "Tidy, my way" in project.sent("user")[-1]
