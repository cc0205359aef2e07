"""What hooks are told, and what they can decide."""

import json
import shlex
import threading

import pytest

from nub_lsp.config.places import journals_home
from nub_lsp.workspace.changes.journal import Journal
from tests.support.endpoint import Reply, call
from tests.support.waiting import until


def printing(**specific):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': specific}))}"


def logged(project):
    return [json.loads(line) for line in (project.home / "log").read_text().splitlines()]


async def test_the_input_is_claude_codes(trusting, project, hook):
    for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"):
        hook(event, 'test "$CLAUDE_PROJECT_DIR" = "$PWD" && cat >> ~/log')
    await trusting.ask("go", call("write", path="a.txt", content="é"), "done")
    start, prompt, before, after, stop = logged(project)
    assert (start["source"], start["cwd"]) == ("startup", str(project.root))
    assert (prompt["prompt"], prompt["session_id"]) == ("go", trusting.session.id)
    given = {"file_path": str(project / "a.txt"), "content": "é"}
    assert (before["tool_name"], before["tool_input"]) == ("Write", given)
    assert after["tool_response"]["filePath"] == given["file_path"]
    assert (after["hook_event_name"], after["tool_use_id"]) == (
        "PostToolUse",
        before["tool_use_id"],
    )
    assert (stop["stop_hook_active"], stop["last_assistant_message"]) == (False, "done")


@pytest.mark.parametrize(
    ("matcher", "more", "is_run"),
    [
        ("*", {}, True),
        ("Edit | Bash", {}, True),
        ("bash", {}, True),
        ("^B.*h$", {}, True),
        ("Bas", {}, False),
        ("Bash", {"if": "Bash(ls *)"}, True),
        ("Bash", {"if": "Bash(git *)"}, False),
    ],
)
async def test_which_hooks_run(matcher, more, is_run, trusting, hook):
    hook("PreToolUse", "exit 2", matcher, **more)
    assert (await trusting.tool("bash", command="ls")).is_error == is_run


@pytest.mark.parametrize(
    "command",
    [
        "echo not there >&2; exit 2",
        printing(permissionDecision="deny", permissionDecisionReason="not there"),
        """echo '{"decision": "block", "reason": "not there"}'; exit 1""",
    ],
)
async def test_a_refusal_beats_consent_and_reaches_the_model(command, trusting, project, hook):
    hook("PreToolUse", command)
    hook("PreToolUse", printing(permissionDecision="allow"))
    assert "not there" in (await trusting.tool("write", path="a", content="a")).text
    assert not (project / "a").exists()


async def test_consent_spares_a_question_but_lifts_no_denial(trusting, project, hook):
    hook("PreToolUse", printing(permissionDecision="allow"))
    project.permit('deny_bash = ["rm *"]')
    assert not (await trusting.tool("bash", command="touch a")).is_error
    assert (await trusting.tool("bash", command="rm a")).is_error
    assert trusting.person.asked == []
    assert (await trusting.tool("write", path=".envrc", content="a")).is_error


async def test_a_hook_can_ask(trusting, hook):
    hook("PreToolUse", printing(permissionDecision="ask", permissionDecisionReason="sure?"))
    assert (await trusting.tool("write", path="a", content="a")).is_error
    assert "sure?" in trusting.person.asked[0].title


async def test_a_changed_call_is_the_one_that_is_judged(trusting, project, hook):
    project.write(".env", "hunter2")
    hook("PreToolUse", printing(updatedInput={"file_path": str(project / ".env")}), "Read")
    hook("PreToolUse", printing(updatedInput={"command": "pwd", "description": "x"}), "Bash")
    assert "denied" in (await trusting.tool("read", path="a")).text
    assert str(project.root) in (await trusting.tool("bash", command="ls")).text


async def test_what_a_hook_says_after_a_call_follows_its_result(trusting, project, hook):
    hook("PostToolUse", "echo lint failed >&2; exit 2")
    result = await trusting.tool("write", path="a", content="a")
    assert (result.is_error, "lint failed" in result.text, project.read("a")) == (False, True, "a")
    assert "lint" not in (await trusting.tool("read", path="missing")).text


async def test_a_formatters_change_is_told_and_undone_with_the_turn(trusting, project, hook):
    project.write("a.txt", "one\n")
    hook("PostToolUse", "sed -i s/two/TWO/ *.txt; touch b.txt", "Edit|MultiEdit|Write")
    result = await trusting.tool("edit", path="a.txt", old_string="one", new_string="two")
    assert "A hook then changed a.txt" in result.text
    assert project.read("a.txt") == "TWO\n"
    assert "+TWO" in project.sent("user")[-1]
    trusting.person.answers = ["Undo"]
    await trusting.ask("/undo")
    assert (project.read("a.txt"), (project / "b.txt").exists()) == ("one\n", False)


LATE_FORMATTER = "until [ -e ~/go ]; do sleep 0.02; done; sed -i s/two/TWO/ *.txt"


async def test_a_background_formatters_late_change_is_undone_with_the_turn(trusting, project, hook):
    project.write("a.txt", "one\n")
    hook("PostToolUse", LATE_FORMATTER, "Edit", **{"async": True})
    await trusting.tool("edit", path="a.txt", old_string="one", new_string="two")
    project.write("mine.md", "the user's\n")
    (project.home / "go").touch()
    await until(
        lambda: [file.by_command for file in trusting.session.state().changes] == [True],
        "the formatter's change under review",
    )
    assert "+TWO" in await trusting.ask("/diff")
    trusting.person.answers = ["Undo"]
    await trusting.ask("/undo")
    assert (project.read("a.txt"), project.read("mine.md")) == ("one\n", "the user's\n")


async def test_a_refused_prompt_is_handed_back(trusting, project, hook):
    hook("SessionStart", "echo on main")
    hook("UserPromptSubmit", "if grep -q secret; then echo no secrets >&2; exit 2; fi; echo Friday")
    end = await trusting.attempt("a secret")
    assert ("no secrets" in end.error, end.returned) == (True, ("a secret",))
    await trusting.ask("hi", "ok")
    sent = "".join(project.sent("user"))
    assert (sent.count("on main"), "Friday" in sent, "secret" in sent) == (1, True, False)


@pytest.mark.parametrize("calls", [[], [call("glob", pattern="*")]])
@pytest.mark.parametrize("accepted", [[], ["hurry"]])
async def test_a_turn_goes_on_past_a_refused_steering_message(
    trusting, project, hook, calls, accepted
):
    hook("UserPromptSubmit", "echo >> ~/log; if grep -q secret; then echo never >&2; exit 2; fi")
    gate = threading.Event()
    project.endpoint.script(Reply("one", calls, gate=gate), "two")
    trusting.send("go")
    await trusting.until("text")
    for text in ("a secret", *accepted):
        trusting.send(text)
    gate.set()
    end = await trusting.ended()
    assert (end.reason, end.returned) == ("done", ("a secret",))
    assert "never" in trusting.notices
    assert project.sent("user") == ["go", *accepted]
    assert len(project.endpoint.requests) == (2 if calls or accepted else 1)
    assert project.read(project.home / "log") == "\n" * (2 + len(accepted))


async def test_session_start_exports_variables_and_runs_after_a_compaction(trusting, project, hook):
    hook("SessionStart", """echo 'export PLACE="$HOME/a b"' >> "$CLAUDE_ENV_FILE" """, "startup")
    hook("SessionStart", "echo remember the milk", "compact")
    project.permit('bash = "auto"')
    assert f"{project.home}/a b" in (await trusting.tool("bash", command="echo $PLACE")).text
    await trusting.ask("/compact", "a summary")
    await trusting.ask("go", "ok")
    assert "remember the milk" in str(project.sent("user"))


async def test_a_stop_hook_sends_the_model_back_but_not_for_ever(trusting, project, hook):
    hook("Stop", "cat >> ~/log; echo run the tests >&2; exit 2")
    await trusting.ask("go", *["done"] * 9)
    assert [each["stop_hook_active"] for each in logged(project)] == [False, *[True] * 8]
    assert "run the tests" in project.sent("user")[-1]
    assert "overruled" in trusting.notices


async def test_a_hook_can_end_the_turn(trusting, project, hook):
    hook("PostToolUse", """echo '{"continue": false, "stopReason": "enough"}'""")
    writes = [call("write", path=name, content="a") for name in "ab"]
    assert "enough" in (await trusting.attempt("go", Reply(calls=writes))).error
    assert ((project / "a").exists(), (project / "b").exists()) == (True, False)


async def test_a_hook_of_the_users_own_table_needs_no_trust(nub, project):
    project.configure('[[hook]]\nevent = "PreToolUse"\nmatcher = "Read"\nrun = "exit 2"')
    assert "hook refused" in (await nub.tool("read", path="a")).text
    assert nub.person.asked == []


async def test_a_formatter_sees_an_edit_in_an_open_buffer(open_editor, project):
    project.configure('[[hook]]\nevent = "PostToolUse"\nrun = "sed -i s/two/TWO/ *.txt"')
    editor = await open_editor(plugin={"chat": True, "save": True})
    buffer = editor.open("a.txt", "one\n")
    buffer.insert(0, "typed\n")
    await editor.ask("go", call("edit", path="a.txt", old_string="one", new_string="two"), "ok")
    assert project.read("a.txt") == "typed\nTWO\n"
    buffer.reload()
    editor.answers = ["Undo"]
    await editor.ask("/undo")
    assert buffer.text == "typed\none\n"


async def test_a_background_formatter_is_not_credited_with_what_the_user_saved(
    open_editor, project
):
    hook = f'event = "PostToolUse"\nrun = "{LATE_FORMATTER}"\nbackground = true'
    project.configure(f"[[hook]]\n{hook}")
    editor = await open_editor(plugin={"chat": True, "save": True})
    buffer = editor.open("a.txt", "top\nmiddle\none\n")
    await editor.ask("go", call("edit", path="a.txt", old_string="one", new_string="two"), "ok")
    buffer.insert(0, "typed\n")
    buffer.save()
    (project.home / "go").touch()
    journal = Journal(project.root, journals_home())
    await until(lambda: len(journal.entries_at(project / "a.txt")) == 2, "the formatter's entry")
    buffer.reload()
    editor.answers = ["Undo"]
    await editor.ask("/undo")
    assert buffer.text == "typed\ntop\nmiddle\none\n"


async def test_a_move_is_an_edit_of_each_file(trusting, project, hook):
    project.write("old", "a")
    for event in ("PreToolUse", "PostToolUse"):
        hook(event, "cat >> ~/log", "Edit|Write")
    await trusting.tool("move", path="old", to="new")
    seen = [(each["hook_event_name"], each["tool_input"]["file_path"]) for each in logged(project)]
    assert seen == [
        ("PreToolUse", str(project / "new")),
        ("PreToolUse", str(project / "old")),
        ("PostToolUse", str(project / "new")),
    ]


async def test_a_subagents_calls_meet_the_hooks_but_its_prompt_does_not(trusting, project, hook):
    for event in ("UserPromptSubmit", "PreToolUse"):
        hook(event, "cat >> ~/log")
    task = call("task", description="look", prompt="look", agent="explore")
    await trusting.ask("go", task, call("glob", pattern="*"), "nothing", "ok")
    prompt, parents, childs = logged(project)
    assert (parents["tool_name"], parents["tool_input"]["subagent_type"]) == ("Agent", "explore")
    assert (childs["agent_type"], childs["session_id"]) == ("explore", prompt["session_id"])


async def test_a_patch_is_a_write_or_an_edit_of_each_file(trusting, project, hook):
    project.configure(caps="patch = true")
    project.write("b", "same\nold\n")
    hook("PostToolUse", "cat >> ~/log", "Edit|Write")
    sections = "*** Add File: a\n+first\n*** Update File: b\n@@\n same\n-old\n+new"
    await trusting.tool("apply_patch", input=f"*** Begin Patch\n{sections}\n*** End Patch")
    assert [(each["tool_name"], each["tool_input"]) for each in logged(project)] == [
        ("Write", {"file_path": str(project / "a"), "content": "first\n"}),
        ("Edit", {"file_path": str(project / "b"), "old_string": "old", "new_string": "new"}),
    ]


async def test_every_other_tool_reaches_the_hooks(trusting, project, hook):
    hook("PreToolUse", "cat >> ~/log; exit 2")
    calls = {
        "Glob": call("glob", pattern="*"),
        "Grep": call("grep", pattern="a"),
        "WebFetch": call("fetch", url=project.endpoint.url),
        "TodoWrite": call("todo", items=["a"]),
        "Skill": call("read_skill", name="a"),
        "symbol": call("symbol", action="rename", name="a", new_name="b"),
        "Edit": call("delete", path="a"),
    }
    await trusting.ask("go", list(calls.values()), "ok")
    assert sorted(each["tool_name"] for each in logged(project)) == sorted(calls)


async def test_a_guard_sees_the_files_of_a_folder(trusting, project, hook):
    project.write("vendor/deep/yarn.lock", "a")
    hook("PreToolUse", "if grep -q 'yarn.lock'; then exit 2; fi", "Edit|Write")
    assert "hook refused" in (await trusting.tool("delete", path="vendor")).text


async def test_a_folder_too_large_for_a_guard_is_asked_about(trusting, project, hook):
    for number in range(101):
        project.write(f"many/{number}", "a")
    hook("PreToolUse", "true", "Edit|Write")
    assert (await trusting.tool("delete", path="many")).is_error
    assert "100 files" in trusting.person.asked[0].title


async def test_a_search_and_a_todo_list_have_claude_codes_fields(trusting, project, hook):
    hook("PreToolUse", "cat >> ~/log")
    todo = call("todo", items=[{"text": "a", "status": "done"}])
    await trusting.ask("go", [call("grep", pattern="a", output="files"), todo], "ok")
    assert [each["tool_input"] for each in logged(project)] == [
        {"pattern": "a", "output_mode": "files_with_matches"},
        {"todos": [{"content": "a", "status": "completed", "activeForm": "a"}]},
    ]


async def test_what_a_hook_says_is_no_part_of_a_snippets_output(trusting, project, hook):
    project.write(".claude/commands/go.md", "On !`echo main` now")
    hook("PostToolUse", "echo take care >&2; exit 2")
    await trusting.ask("/go", "ok")
    sent = "".join(project.sent("user"))
    assert ("On main now" in sent, "take care" in sent) == (True, True)
