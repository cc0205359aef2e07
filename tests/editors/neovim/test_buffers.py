import gzip
import json
import sys
import time
from threading import Event

import pytest

from tests.support.edits import EDITS
from tests.support.endpoint import Reply, call
from tests.support.project import BIN

pytestmark = pytest.mark.real

RUFF = f"""
local ruff = {json.dumps(str(BIN / "ruff"))}
vim.lsp.config("ruff", {{ cmd = {{ ruff, "server" }}, filetypes = {{ "python" }} }})
vim.lsp.enable("ruff")
"""
PUSHING = """
vim.lsp.config("ruff", {
  before_init = function(params) params.capabilities.textDocument.diagnostic = nil end,
  on_init = function(client) client.server_capabilities.diagnosticProvider = nil end,
})
"""
# nub waits about a second for other servers, which a busy machine could take.
PATIENT_SERVER = (
    "from nub_lsp.tools.symbols import breakage; from nub_lsp.lsp.main import main; "
    "breakage.BEFORE_EDIT_SECONDS = 15; breakage.EDIT_SECONDS = 30; main([])"
)
PATIENT = f"vim.g.nub = {{ cmd = {{ {json.dumps(sys.executable)}, '-c', '{PATIENT_SERVER}' }} }}"
FORMATTER = """vim.cmd("autocmd BufWritePre * call setline(1, 'formatted')")"""


def edit(path, old="old", new="new"):
    return call("edit", path=path, old_string=old, new_string=new)


def finish(nvim):
    nvim.ask()
    nvim.see("Over.", seconds=50)
    nvim.settle()


@pytest.mark.parametrize("is_open", [True, False], ids=["open", "closed"])
def test_edits_keep_every_other_byte_the_mode_and_links(project, start, is_open):
    for name, (before, *_) in EDITS.items():
        project.write(name, before)
    project.write("go.sh", "old\n").chmod(0o755)
    project.write("private", "old\n").chmod(0o600)
    (project / "link").symlink_to(project.write("real", "old\n"))
    project.write("tabs", "if a:\n\tgo()\n")
    project.write("no-newline", "old")
    others = ["go.sh", "private", "link"]
    project.endpoint.script(
        [edit(name, old, new) for name, (_, old, new, _) in EDITS.items()],
        [*map(edit, others), edit("no-newline", new="new\n")],
        [edit("tabs", "    go()", "    stop()"), edit("latin-1", "n=2", "n=😀")],
        "Over.",
    )
    nvim = start(init=FORMATTER)
    if is_open:
        nvim.command("silent args * | silent argdo edit")
    finish(nvim)

    assert {name: (project / name).read_bytes() for name in EDITS} == {
        name: after for name, (*_, after) in EDITS.items()
    }
    assert [project.read(name) for name in ("go.sh", "private", "real", "no-newline")] == [
        "new\n"
    ] * 4
    assert [(project / name).stat().st_mode & 0o777 for name in others[:2]] == [0o755, 0o600]
    assert (project / "link").is_symlink()
    assert project.read("tabs") in ("if a:\n\tgo()\n", "if a:\n\tstop()\n")
    assert nvim.lua("vim.fn.execute('ls +')") == ""

    nvim.command("edit go.sh | undo")
    nvim.holds("go.sh", ["old"])


def test_a_moved_buffer_follows_its_file_and_stays_unsaved(project, start):
    project.write("pkg/a.txt", "old\n")
    project.endpoint.script(call("move", path="pkg", to="lib"), edit("lib/a.txt"), "Over.")
    nvim = start("pkg/a.txt")
    nvim.normal("Omine")
    finish(nvim)
    nvim.holds("lib/a.txt", ["mine", "new"])
    assert (project.read("lib/a.txt"), (project / "pkg").exists()) == ("old\n", False)
    nvim.command("wall")
    nvim.expect(lambda: project.peek("lib/a.txt") == "mine\nnew\n", "the save")


def test_a_write_without_a_last_newline_is_saved(project, start):
    project.write("a.txt", "old\n")
    steps = call("read", path="a.txt"), call("write", path="a.txt", content="new")
    project.endpoint.script(*steps, "Over.")
    finish(start("a.txt"))
    assert project.read("a.txt").strip() == "new"


def test_a_closed_file_that_neovim_would_convert_is_written_directly(project, start):
    project.write(".editorconfig", "root = true\n[*]\nend_of_line = crlf\n")
    project.write("a.txt", "one\nold\n")
    project.endpoint.script(edit("a.txt"), "Over.")
    finish(start())
    assert project.read("a.txt") == "one\nnew\n"


def test_a_compressed_file_is_not_saved_as_plain_text(project, start):
    project.permit('bash = "auto"')
    path = project.write("a.txt.gz", packed := gzip.compress(b"old\n"))
    project.endpoint.script([edit("a.txt.gz"), call("bash", command="true")], "Over.")
    nvim = start("a.txt.gz")
    nvim.ask()
    nvim.expect(lambda: "Save a.txt.gz" in nvim.screen() or "Over." in nvim.screen(), "the edit")
    assert path.read_bytes() == packed


def test_a_buffer_is_followed_through_a_change_of_name(project, start):
    project.write("a.txt", "old\n")
    project.endpoint.script("Hello.", edit("b.txt", "mine", "yours"), "Over.")
    nvim = start("a.txt")
    nvim.ask()
    nvim.see_answer("Hello.")
    nvim.command("saveas b.txt")
    nvim.type("omine")
    finish(nvim)
    assert (nvim.lines("b.txt"), project.read("a.txt")) == (["old", "yours"], "old\n")


def test_an_edit_during_typing_is_an_undo_step_of_its_own(project, start, gate):
    project.write("a.txt", "old\nkept\n\n")
    whole = call("write", path="a.txt", content="new\nmore\nkept\n\n")
    project.endpoint.script(call("read", path="a.txt"), Reply("Now.", [whole], gate=gate), "Over.")
    nvim = start("a.txt")
    nvim.ask()
    nvim.see("Now.")
    nvim.type("Gibefore")
    nvim.see("before")
    gate.set()
    nvim.see("Over.")
    nvim.type(" after")
    nvim.holds("a.txt", ["new", "more", "kept", "before after"])
    nvim.normal("u")
    nvim.holds("a.txt", ["new", "more", "kept", "before"])
    nvim.normal("u")
    nvim.holds("a.txt", ["old", "kept", "before"])


@pytest.mark.parametrize("new_lines", [False, True], ids=["in one line", "moving the edit"])
def test_no_keystroke_is_lost_while_edits_arrive(project, start, new_lines):
    project.write("a.txt", "\n\nend\n")
    project.endpoint.script(*(edit("a.txt", "end", f"x{n}\nend") for n in range(4)), "Over.")
    nvim, typed = start("a.txt"), []
    nvim.ask()
    nvim.type("i")

    def type_on():
        typed.append("\n" if new_lines and len(typed) % 5 == 4 else f"{len(typed)},")
        nvim.type(typed[-1])
        return "Over." in nvim.screen()

    nvim.expect(type_on, "the end of the turn", seconds=50)
    # An edit whose place keeps moving may be given up, but the model must then hear so.
    results = enumerate(project.sent("tool"))
    landed = [f"x{n}" for n, result in results if result.startswith("edited")]
    assert len(landed) == 4 or (new_lines and landed)
    nvim.holds("a.txt", [*"".join(typed).split("\n"), "", *landed, "end"])


def test_an_edit_does_not_upset_a_command_that_is_half_typed(project, start):
    project.write("a.txt", "end\n1\n2\n3\n4\n5\n6\n")
    nvim = start("a.txt")
    halves = [
        ("/1\rVj", "d", "V"),
        ("/3\rgh", "three", "s"),
        ("/4\rd", "d", "no"),
        (":%s/5/fi", "ve\r", "c"),  # its preview keeps changes from language servers
    ]
    for number, (before, after, mode) in enumerate(halves):
        above = edit("a.txt", "end", "top\nend")
        reply = Reply(f"Now {number}.", [above], gate=(gate := Event()))
        project.endpoint.script(reply, f"Over {number}.")
        nvim.ask()
        nvim.see(f"Now {number}.")
        nvim.type(before)
        nvim.until("vim.fn.mode(1)", mode)
        gate.set()
        nvim.until("#vim.fn.matchbufline('nub://chat', 'edit a.txt', 1, '$')", number + 1)
        time.sleep(0.3)  # an edit that waits gives no sign
        nvim.type(after)
        nvim.see_answer(f"Over {number}.")
    assert nvim.lines("a.txt") == [*["top"] * 4, "end", "three", "five", "6"]
    assert all(result.startswith("edited") for result in project.sent("tool"))


def test_a_buffer_follows_what_a_command_wrote(project, start):
    project.permit('bash = "auto"')
    project.write("a.txt", "first\n")
    project.endpoint.script(
        call("bash", command="echo old > a.txt; echo made > b.txt"), edit("a.txt"), "Over."
    )
    nvim = start("-o", "a.txt", "b.txt", init="vim.o.autoread = false")
    finish(nvim)
    assert (nvim.lines("a.txt"), project.read("a.txt")) == (["new"], "new\n")
    nvim.holds("b.txt", ["made"])


def test_a_file_that_changed_under_unsaved_text_is_not_overwritten(project, start, gate):
    project.permit('bash = "auto"')
    project.write("a.txt", "old\n")
    command = Reply("Next.", [call("bash", command="true")], gate=gate)
    project.endpoint.script(edit("a.txt"), command, "Over.")
    nvim = start("a.txt")
    nvim.type("omine")
    nvim.ask()
    nvim.see("Next.")
    project.write("a.txt", "theirs\n")
    gate.set()
    nvim.see("Save a.txt")
    assert (nvim.lines("a.txt"), project.read("a.txt")) == (["new", "mine"], "theirs\n")


@pytest.mark.parametrize(
    ("shown", "init"),
    [("a.py", ""), ("a.py", PUSHING), ("b.py", "")],
    ids=["pulled", "pushed", "closed"],
)
def test_an_error_that_ruff_reports_after_an_edit_reaches_the_model(project, start, shown, init):
    project.write("a.py", "value = 1\n")
    project.write("b.py", "")
    project.endpoint.script(edit("a.py", "1", "missing_name"), "Over.")
    nvim = start(shown, init=RUFF + init + PATIENT)
    nvim.until("#vim.lsp.get_clients({ name = 'ruff' })", 1)
    finish(nvim)
    assert "Undefined name `missing_name`" in project.sent("tool")[0]


def test_another_servers_diagnostic_can_be_handed_to_nub(project, start):
    project.write("a.py", "value = missing_name\n")
    project.endpoint.script("Over.")
    nvim = start("a.py", init=RUFF + "require('nub').setup({ autostart = true })")
    nvim.until("#vim.diagnostic.get(0) == 1 and #vim.lsp.get_clients({ bufnr = 0 })", 2)
    nvim.normal("gra")
    nvim.pick("nub: Fix this")
    nvim.expect(lambda: project.endpoint.requests, "a request")
    assert "Undefined name `missing_name`" in project.sent("user")[0]


def test_a_formatter_hook_between_two_edits_reaches_the_buffer_and_is_undone(project, start):
    project.configure('[[hook]]\nevent = "PostToolUse"\nrun = "sed -i s/new/NEW/ *.txt"')
    project.write("a.txt", "one\ntwo\n")
    project.endpoint.script([edit("a.txt", "one"), edit("a.txt", "two")], "Over.")
    nvim = start("a.txt")
    nvim.normal("Otyped")
    finish(nvim)
    nvim.holds("a.txt", ["typed", "NEW", "NEW"])
    nvim.ask("/undo")
    nvim.pick("Undo")
    nvim.holds("a.txt", ["typed", "one", "two"])
