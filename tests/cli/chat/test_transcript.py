import re
from threading import Event

import pytest

from tests.support.endpoint import Failure, Raw, Reply, call
from tests.support.endpoint.chat import chunk

pytestmark = pytest.mark.real

WORDS = " ".join(f"word{number}" for number in range(60))


def words_in(text):
    return " ".join(re.findall(r"\bword\d+\b", text))


def test_markdown_streams_and_every_line_reaches_the_scrollback_once(chat, endpoint):
    code = [f"x{number} = {number}" for number in range(70)]
    text = "# Plan\n\nUse **Vec<T>** from [std](docs/std).\n\n```python\n" + "\n".join(code)
    pieces = [chunk(content=text[start : start + 9]) for start in range(0, len(text), 9)]
    rest = [chunk(content="\n```\n\n- the end"), chunk("stop")]
    endpoint.script(
        Raw([chunk(reasoning_content="pondering"), one := Event(), *pieces, two := Event(), *rest])
    )
    chat.send("go")
    chat.see("pondering")
    one.set()
    chat.see("x69 = 69")
    chat.has_status("running: ")
    assert "\nPlan\n\nUse Vec<T> from std (docs/std).\n\n  x0 = 0\n" in chat.everything
    two.set()
    chat.see("• the end")
    chat.until_idle()
    assert "\n".join(f"  {line}" for line in code) + "\n\n • the end" in chat.everything
    assert chat.everything.count("x69") == 1
    assert "pondering" not in chat.everything
    assert chat.tmux("display", "-p", "#{alternate_on}") == "0\n"


def test_text_is_wrapped_anew_after_a_resize(start, endpoint):
    chat = start("sh", "-c", "echo from the shell; exec nub", rows=50)
    endpoint.script(Reply(f"{WORDS}\n\nnext\n\n{WORDS}", gate=(gate := Event())))
    chat.send("go")
    chat.expect(lambda: chat.screen().count("word59") == 2, "both paragraphs")
    for columns in (50, 100):
        chat.resize(columns)
        chat.expect(lambda: words_in(chat.screen()) == f"{WORDS} {WORDS}", "each word once, whole")
        assert max(len(row) for row in chat.screen().split("\n") if "word" in row) > columns - 8
    gate.set()
    chat.until_idle()
    assert chat.everything.startswith("from the shell\nnub · test/scripted\n")
    assert words_in(chat.screen()) == f"{WORDS} {WORDS}"
    assert chat.screen().count("─\n") == 1


def test_calls_diffs_errors_and_todos(chat, project, endpoint):
    project.write("a.py", "old = 1\n")
    items = [{"text": "look", "status": "done"}, {"text": "mend", "status": "in_progress"}, "test"]
    chat.ask(
        "go",
        call("todo", items=items),
        [call("read", path="none.py"), call("read", path="a.py")],
        call("edit", path="a.py", old_string="old", new_string="new"),
        "mended",
    )
    assert "☑ look\n  ◐ mend\n  ☐ test\n→ read none.py\n→ read a.py\n" in chat.screen()
    assert "todos: 1/3" in chat.status
    endpoint.script(Failure(400, {"error": {"message": "out of order"}}))
    chat.send("again")
    chat.see("out of order")
    coloured = chat.screen("-e")
    for pattern in ("31m-old = 1", r"32m\+new = 1", "31m *✗ read none.py: ", r"31m\S*error: "):
        assert re.search(pattern, coloured), coloured


def test_shell_output_is_live(start, project, endpoint):
    chat = start("nub", "--yes")
    command = "seq 100; until [ -e go ]; do sleep 0.02; done; echo fin$((1+1))"
    endpoint.script(call("bash", command=command), "over")
    chat.send("go")
    chat.see("  99\n  100\n")
    chat.has_status("running: bash seq 100")
    project.write("go", "")
    chat.see("over")
    assert "  1\n  2\n  … 92 more lines\n" in chat.screen()
    assert "  100\n  fin2\n  [exit status 0]\n" in chat.screen()


def test_a_retried_reply_is_shown_once(chat, endpoint):
    endpoint.script(Raw([chunk(content="false start"), gate := Event()], cut=True), "whole reply")
    chat.send("go")
    chat.see("false start")
    gate.set()
    chat.see("whole reply")
    assert "starting the reply again" in chat.screen()
    chat.until_idle()
    assert "false start" not in chat.everything


def test_escape_sequences_and_markup_stay_text(chat, project, endpoint):
    attack = "\x1b]2;owned\x07\x1b[2J[red]"
    shown = r"\x1b]2;owned\x07\x1b[2J[red]"
    project.write("evil", f"file{attack}\n")
    endpoint.script(
        Reply(f"text{attack} &#x202e;", calls=[call("bash", command=f"cat evil #{attack}")]),
        call("write", path="new", content=f"diff{attack}\n"),
        call("todo", items=[f"todo{attack}"]),
        call("question", question=f"ask{attack}", options=[f"option{attack}"]),
    )
    project.permit('bash = "ask"')
    chat.send("go")
    chat.see("y: Allow")
    chat.press("y")
    chat.see("question pending")
    for place in ("text", "│ cat evil #", "+diff", "todo", "│ ask", "option"):
        assert place + shown in chat.everything
    assert "file[red]" in chat.everything  # a command's output loses its escape sequences
    assert r"\u202e" in chat.everything
    assert "owned" not in chat.tmux("display", "-p", "#{pane_title}")


async def test_a_resumed_session_shows_only_its_end(start, nub):
    for number in range(22):
        await nub.ask(f"question {number}.", f"answer {number}.")
    chat = start("nub", "resume", ready="answer 21.")
    assert "earlier messages are left out; /export writes them\n\n> question 2." in chat.everything
    assert "answer 1." not in chat.everything
