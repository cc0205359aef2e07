import threading

import pytest

from tests.support.endpoint import Raw, Reply, call
from tests.support.endpoint.chat import chunk
from tests.support.task import TASK, check_task, set_task

pytestmark = pytest.mark.real


def numbered(first, last):
    return chunk(content="".join(f"row {number}.\n\n" for number in range(first, last + 1)))


def test_the_main_job(project, start):
    set_task(project)
    nvim = start("calc.py")
    nvim.type("O# mine")
    nvim.command("Nub")
    nvim.type(f"{TASK}\r")
    nvim.see("g2 Allow")
    assert nvim.lines("calc.py") == ["# mine", "def add(a, b):", "    return a + b"]
    assert "a - b" in project.read("calc.py"), "unsaved text is saved only for a command"
    nvim.press("C-g", "2")
    nvim.see_answer("Fixed.")
    check_task(project)
    assert "The user is in calc.py" in project.sent("user")[0]
    assert "NubAddedSign" in nvim.highlights("+    return a + b")
    assert "NubRemovedSign" in nvim.highlights("-    return a - b")

    nvim.normal("q")
    nvim.until("#vim.api.nvim_list_wins()", 1)
    assert nvim.lua("vim.fn.maparg('K', 'n')") == ""
    nvim.normal("u")
    nvim.holds("calc.py", ["# mine", "def add(a, b):", "    return a - b"])


def test_the_answer_is_followed_unless_the_user_scrolled_up(project, start):
    gates = [threading.Event() for _ in range(3)]
    parts = [numbered(1, 50), gates[0], numbered(51, 100), gates[1], numbered(101, 150), gates[2]]
    project.endpoint.script(Raw([*parts, chunk("stop")]))
    nvim = start()
    nvim.say("go")
    nvim.see("row 50.")

    nvim.type("\x1b[<64;100;10M" * 3)  # the mouse wheel, over the chat
    nvim.unsee("row 50.")
    gates[0].set()
    nvim.expect(lambda: "row 100." in nvim.lines("nub://chat"), "more of the answer")
    nvim.type("typed")
    nvim.see("typed")
    assert "row 40." in nvim.screen()

    nvim.normal("\x17kGi")
    nvim.until("vim.bo.filetype", "nub-input")
    gates[1].set()
    nvim.see("row 150.")
    nvim.see("row 140.")


def test_markdown_is_highlighted_and_nothing_else_is_taken_for_it(project, start):
    project.write("notes.md", "```\n**kept** \x1b[31m\n")
    project.endpoint.script(
        Reply("```lua\nlocal left_open", [call("read", path="notes.md")]),
        "# Title\n\nSome **bold** text.",
    )
    nvim = start()
    nvim.say("%{nonsense(} **mine**")
    nvim.see("Some bold text.")
    assert "@markup.strong.markdown_inline" in nvim.highlights("bold")
    assert "@markup.heading.1.markdown" in nvim.highlights("Title")
    assert "@keyword.lua" in nvim.highlights("local")
    assert nvim.said == ["%{nonsense(} **mine**"]
    assert nvim.highlights("mine") == set()
    nvim.see("nub %{nonsense(}")
    nvim.normal("\x17kzR")
    nvim.see("**kept**")


def test_reasoning_and_calls_fold_and_a_command_shows_its_output_live(project, start):
    project.permit('bash = "auto"')
    project.write("slow.sh", "echo early; until [ -e go ]; do sleep 0.05; done; echo late")
    tasks = [{"text": "Plan it", "status": "done"}, {"text": "Build it", "status": "in_progress"}]
    calls = [call("todo", items=tasks), call("bash", command="sh slow.sh")]
    project.endpoint.script(Reply(reasoning="Pondering deeply", calls=calls), "Over.")
    nvim = start()
    nvim.say("go")
    nvim.see("early")
    nvim.see("☑ Plan it")
    nvim.see("◐ Build it")
    project.write("go", "")
    nvim.see("Over.")
    nvim.unsee("early")
    nvim.unsee("Pondering")

    nvim.normal("\x17k/thought\r\t")
    nvim.see("Pondering deeply")
    nvim.normal("/slow.sh\rza")
    nvim.see("late")
    nvim.normal("jzc")
    nvim.unsee("late")
    nvim.normal("zM")
    nvim.unsee("Pondering")


def test_a_retried_reply_leaves_nothing_of_the_first_try(project, start, gate):
    first_try = Raw([chunk(content="Void one.\n\nVoid two.")], cut=True)
    project.endpoint.script(first_try, Reply("Whole.", gate=gate))
    nvim = start()
    nvim.say("go")
    nvim.see("Whole.")
    assert [line for line in nvim.lines("nub://chat") if "starting the reply again" in line]
    nvim.unsee("Void")
    gate.set()
    nvim.expect(lambda: "again" not in "".join(nvim.lines("nub://chat")), "no notice")


def test_a_failed_check_and_the_error_are_still_shown_after_a_restart(project, start):
    project.configure('[[check]]\npaths = ["*.txt"]\nrun = "echo $((6 * 7)) faults; false"')
    project.endpoint.script(call("write", path="a.txt", content="x"), "Done.", "I give up.")
    nvim = start(columns=160)
    nvim.say("go")
    nvim.see_answer("checks fail")
    live = nvim.lines("nub://chat")
    assert {"▸ check echo $((6 * 7)) faults; false ✗", "  42 faults"} <= set(live)
    nvim.command("Nub restart")
    nvim.see("switched to")  # the chat was emptied before this line, and is filled after it
    nvim.expect(lambda: nvim.lines("nub://chat")[: len(live)] == live, f"the lines {live}")


def test_reasoning_has_ended_once_the_answer_begins(project, start, gate):
    project.endpoint.script(Reply("Half", reasoning="Pondering", gate=gate))
    nvim = start()
    nvim.say("go")
    nvim.see("Half")
    assert "▸ thought" in nvim.lines("nub://chat")


def test_of_two_equal_messages_the_one_that_comes_back_has_its_own_attachment(project, start):
    for name in ("a.txt", "b.txt"):
        project.write(name, "text\n")
    project.endpoint.script(Reply("Held.", gate=threading.Event()))
    nvim = start()
    for name, shown in (("a.txt", "Held."), ("b.txt", "↳ steering: same")):
        nvim.command(f"Nub attach {name}")
        nvim.type("same\r")
        nvim.see(shown)
    nvim.press("C-c")
    nvim.holds("nub://input", ["same"])
    nvim.expect(lambda: [nvim.screen().count(f"+ {each}.txt") for each in "ab"] == [1, 1], "both")
    assert "  + a.txt" in nvim.lines("nub://chat")


def test_jumping_to_a_path_and_line(project, start):
    for name in ("src/a.py", "my notes.txt", "b.py"):
        project.write(name, "1\n2\n3\n4\n")
    project.endpoint.script(
        call("edit", path="b.py", old_string="3", new_string="three"),
        'See `src/a.py:3` and (my notes.txt:2).\n\nFile "b.py", line 4, in main\n\nNo gone.py:1',
    )
    nvim = start("b.py")
    nvim.say("go")
    nvim.see_answer("No gone.py:1")
    places = {
        "See": ("src/a.py", 3),
        "notes": ("my notes.txt", 2),
        "in main": ("b.py", 4),
        "+three": ("b.py", 3),
    }
    for text, place in places.items():
        nvim.normal(f"2\x17w/{text}\r\r")
        nvim.expect(lambda place=place: nvim.place == place, f"the cursor at {place}")
    nvim.normal("2\x17w/gone\rgf")
    nvim.see("names no file")


def test_one_key_steers_another_queues_and_another_cancels(project, start, gate):
    held = Reply("Third.", gate=threading.Event())
    project.endpoint.script(Reply("First.", gate=gate, usage=(2000, 500, 1500)), "Second.", held)
    project.configure(caps="max_context = 100000")
    nvim = start(init="vim.o.statusline = '%{v:lua.require(\"nub\").statusline()}'", columns=160)
    nvim.say("go")
    nvim.see("First.")
    nvim.type("afterwards")
    nvim.press("M-Enter")
    nvim.type("this way\r")
    nvim.see("↳ queued: afterwards")
    nvim.see("↳ steering: this way")
    nvim.see("nub: running, queued: 2")

    gate.set()
    nvim.see("Third.")
    assert project.sent("user", 1)[-1] == "this way"
    assert project.sent("user", 2)[-1] == "afterwards"

    nvim.type("two\nlines")
    nvim.press("M-Enter")
    nvim.type("draft")
    nvim.holds("nub://input", ["draft"])
    nvim.press("C-c")
    nvim.see("cancelled")
    nvim.holds("nub://input", ["two", "lines", "draft"])
    nvim.see("nub: idle · context: 2% · 2.5k tokens, 75% cached")


def test_a_queued_message_can_be_taken_back(project, start, gate):
    project.endpoint.script(Reply("First.", gate=gate))
    nvim = start()
    nvim.ask()
    nvim.command("Nub queue later")
    nvim.see("↳ queued: later")
    nvim.command("Nub dequeue")
    nvim.holds("nub://input", ["later"])
    nvim.unsee("↳ queued")


def test_commands_and_files_are_completed(project, start):
    project.write("src/parser.py", "PARSED = 1\n")
    project.write(".claude/commands/mend.md", "---\nargument-hint: [number]\n---\nFix it.")
    project.endpoint.script("Seen.")
    nvim = start()
    nvim.command("Nub op\t")
    nvim.type("/men")
    nvim.see("[number] · Fix it.")
    nvim.type("\b\b\b\b")
    nvim.type("/hel")
    nvim.see("list the commands")
    nvim.type("\t\r\r")
    nvim.expect(lambda: "/undo" in nvim.lines("nub://chat"), "the list of commands")
    nvim.type("é see @pars")
    nvim.see("@src/parser.py")
    nvim.type("\t now\r")
    nvim.see("Seen.")
    assert project.sent("user")[0].startswith("é see @src/parser.py now")
    assert "PARSED = 1" in project.sent("user")[0]


def test_a_selection_a_file_or_a_scratch_buffer_is_attached(project, start):
    project.write("a.txt", "alpha\nbeta\ngamma\ndelta\n")
    project.endpoint.script("One.", "Two.", "Three.")
    nvim = start("a.txt", init='vim.keymap.set({ "n", "x" }, "ga", "<Plug>(nub-attach)")')
    nvim.normal("jVjga")
    nvim.see("+ a.txt:2-3")
    nvim.normal("1\x17wggOunsaved")
    nvim.say("these")
    nvim.see_answer("One.")
    sent = project.sent("user")[-1]
    assert [word for word in ("alpha", "beta", "gamma", "delta") if word in sent] == [
        "beta",
        "gamma",
    ]

    nvim.normal("1\x17wgawhole\r")
    nvim.see_answer("Two.")
    assert "unsaved" in project.sent("user")[-1]

    nvim.normal("1\x17w:new\riscribble")
    nvim.command(".Nub ask this")
    nvim.see("Three.")
    assert "scribble" in project.sent("user")[-1]


def test_the_chat_outlives_its_windows_and_buffers_and_does_not_keep_neovim_open(project, start):
    project.endpoint.script("Remembered.", "Again.")
    nvim = start()
    nvim.say("go")
    nvim.see("Remembered.")
    nvim.command("quit")
    nvim.until("#vim.api.nvim_list_wins()", 1)
    nvim.command("bwipeout nub://chat nub://input")
    nvim.say("more")
    nvim.see("Again.")
    nvim.see("Remembered.")
    nvim.normal("2\x17w:edit\r")
    assert nvim.said == ["go", "more"]
    nvim.normal("1\x17w:quit\r")
    nvim.expect(lambda: nvim.exit_status == "0", "Neovim to end")


@pytest.mark.parametrize("options", ["", "vim.opt.sessionoptions:append('localoptions')"])
def test_a_session_saved_over_the_chat_is_restored_without_it(project, start, options):
    def is_restored(nvim):
        nvim.until("vim.g.restored and #vim.api.nvim_list_wins()", 1)
        assert nvim.place == ("a.txt", 1)
        assert [line for line in nvim.messages if line.startswith("E")] == []
        nvim.expect(lambda: "nub://" not in nvim.lua("vim.fn.execute('ls')"), "no chat listed")

    project.write("a.txt", "text\n")
    project.write("Sessionx.vim", "let g:restored = 1")
    project.endpoint.script("One.", "Two.")
    nvim = start("a.txt", init=options)
    nvim.say("go")
    nvim.see("One.")
    nvim.type("draft")
    nvim.command("mksession | source Session.vim")
    is_restored(nvim)
    nvim.command("Nub")
    nvim.see("One.")
    assert nvim.lines("nub://input") == ["draft"]

    nvim = start("-S", init=options)
    is_restored(nvim)
    nvim.say("go")
    nvim.see("Two.")


def test_up_recalls_messages_and_rewind_hands_one_back(project, start):
    project.endpoint.script("Hello.")
    nvim = start()
    nvim.say("hi")
    nvim.see_answer("Hello.")
    nvim.type("!expr 40 + 2\r")
    nvim.see_answer("42")
    nvim.press("Up", "Up")
    nvim.holds("nub://input", ["hi"])
    nvim.press("Down", "Down")
    nvim.holds("nub://input", [""])
    nvim.type("/rewind \r")
    nvim.holds("nub://input", ["/run expr 40 + 2"])


def test_the_chat_keeps_its_share_of_the_screen_and_says_when_it_has_no_room(start):
    nvim = start()
    nvim.command("Nub open")
    nvim.see("idle")
    nvim.tmux("resize-window", "-x", "60")
    nvim.until("vim.fn.winwidth(0)", 24)
    nvim.command("Nub close")
    nvim.until("#vim.api.nvim_list_wins()", 1)
    nvim.tmux("resize-window", "-y", "4")
    nvim.until("vim.o.lines", 4)
    nvim.command("Nub open")
    nvim.see("no room for the chat")
    assert nvim.lua("#vim.api.nvim_list_wins()") == 1
