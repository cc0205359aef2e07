import threading

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS, edit
from tests.support.edits import EDITS
from tests.support.endpoint import Reply, call

pytestmark = MARKS

# The rig has the editor read these as Latin-1.
SUFFIXES = {"latin-1": ".ini", "latin-1-accent": ".ini"}
ON_SAVE = {
    "editor.formatOnSave": True,
    "files.insertFinalNewline": True,
    "files.trimFinalNewlines": True,
    "files.trimTrailingWhitespace": True,
}


@pytest.mark.parametrize("state", ["closed", "open"])
def test_the_edits_that_broke_other_agents(code, project, state):
    rows = {f"{state}/{name}{SUFFIXES.get(name, '.txt')}": row for name, row in EDITS.items()}
    rows[f"{state}/tabs.txt"] = (b"if a:\n\tgo()\n", "\tgo()", "\tstop()", b"if a:\n\tstop()\n")
    modes = {f"{state}/go.sh": 0o755, f"{state}/private.txt": 0o600}
    rows |= dict.fromkeys([*modes, f"{state}/link.txt"], (b"a\n", "a", "b", b"b\n"))
    project.write(f"{state}/real.txt", "")
    (project / state / "link.txt").symlink_to("real.txt")
    for name, (before, *_) in rows.items():
        project.write(name, before).chmod(modes.get(name, 0o644))
    if state == "open":
        code.ask(text="name them", last=" ".join(rows))
        for name in rows:  # quicker than Go to File
            code.log.get_by_role("link", name=name, exact=True).click()
            expect(code.tab).to_contain_text(name.removeprefix("open/"))

    code.ask([edit(name, old, new) for name, (_, old, new, _) in rows.items()])
    wanted = {name: row[-1] for name, row in rows.items()}
    assert {name: (project / name).read_bytes() for name in rows} == wanted
    assert {name: (project / name).stat().st_mode & 0o777 for name in modes} == modes
    assert (project / state / "link.txt").is_symlink()
    expect(code.page.locator(".tab.dirty")).to_have_count(0)


def test_the_editors_wrong_guess_at_an_encoding_damages_no_file(code, project):
    path = project.write("misread.txt", b"caf\xe9\nn=1\n")
    project.write("accent.ini", "café n=1\n")
    project.write("ascii.ini", "n=1\n")
    code.open("misread.txt")
    code.ask([edit(name, "n=1", "n=é") for name in ("misread.txt", "accent.ini", "ascii.ini")])
    code.shows("reopen it with its own encoding")
    assert path.read_bytes() == b"caf\xe9\nn=1\n"
    assert [project.read("accent.ini"), project.read("ascii.ini")] == ["café n=é\n", "n=é\n"]
    expect(code.page.locator(".tab.dirty")).to_have_count(0)


def test_mixed_line_endings_stay_on_disk_and_the_reloaded_buffer_can_undo(code, project):
    project.write("behind/mixed.txt", "a\r\nb\nc\r\n")
    (project / "mixed.txt").symlink_to("behind/mixed.txt")  # no watcher sees through a link
    code.open("mixed.txt")
    code.ask(edit("mixed.txt", "c", "x"))
    assert project.read("mixed.txt") == "a\r\nb\nx\r\n"
    expect(code.editor.locator(".view-line")).to_have_text(["a", "b", "x", ""])
    code.open("mixed.txt")
    code.keys.press("Control+z")
    expect(code.editor.locator(".view-line")).to_have_text(["a", "b", "c", ""])


def test_a_moved_buffer_follows_its_file_and_stays_unsaved(code, project):
    project.write("from/moving.txt", "one\ntwo\n")
    code.open("from/moving.txt")
    code.keys.type("mine ")
    code.ask([call("move", path="from", to="to"), edit("to/moving.txt", "two", "theirs")])
    expect(code.editor.locator(".view-line")).to_have_text(["mine one", "theirs", ""])
    assert (project.read("to/moving.txt"), (project / "from").exists()) == ("one\ntwo\n", False)


def test_an_edit_lands_beside_unsaved_text_and_is_one_step_of_undo(code, project):
    project.write("unsaved.txt", "one\ntwo\n")
    code.open("unsaved.txt")
    code.keys.type("mine ")
    code.ask(edit("unsaved.txt", "two", "theirs"))
    expect(code.editor.locator(".view-line")).to_have_text(["mine one", "theirs", ""])
    assert project.read("unsaved.txt") == "one\ntwo\n"
    code.open("unsaved.txt")
    code.keys.press("Control+z")
    expect(code.editor.locator(".view-line")).to_have_text(["mine one", "two", ""])


def test_typing_after_a_read_survives_a_whole_write_and_a_command_sees_both(code, project):
    project.permit('bash = "auto"')
    project.write("both.txt", "a\nb\nc\nd\n")
    code.open("both.txt")
    gate = threading.Event()
    write = Reply("Writing.", [call("write", path="both.txt", content="A\nb\nc\nd\n")], gate=gate)
    project.endpoint.script(
        call("read", path="both.txt"), write, call("bash", command="cat both.txt"), "Over."
    )
    code.send("go")
    code.shows("Writing.")
    code.open("both.txt")
    code.keys.press("Control+End")
    code.keys.type("mine")
    expect(code.editor).to_contain_text("mine")
    gate.set()
    code.shows("Over.")
    assert project.sent("tool")[-1].startswith("A\nb\nc\nd\nmine")


def test_saving_runs_no_formatter_and_leaves_other_files_alone(code, project):
    code.configure(ON_SAVE)
    names = ["closed.json", "behind.json", "active.json"]
    for name in [*names, "mine.json"]:
        project.write(name, '{"a":1,   "b":2}  \n\n\n')
    code.open("mine.json")
    code.keys.type(" ")
    code.open("behind.json")
    code.open("active.json")
    code.ask([edit(name, "1", "3") for name in names])
    assert [project.read(name) for name in names] == ['{"a":3,   "b":2}  \n\n\n'] * 3
    expect(code.page.locator(".tab.dirty")).to_have_text(["mine.json"])
    expect(code.tab).to_contain_text("active.json")

    code.open("behind.json")  # it has its language back, so the user's own save does format it
    code.keys.type(" ")
    code.keys.press("Control+s")
    code.until_file("behind.json", '{\n    "a": 3,\n    "b": 2\n}\n')


def test_a_stale_buffer_is_reloaded_before_it_is_edited(code, project):
    project.permit('bash = "auto"')
    project.write("unwatched/stale.txt", "old\n")
    code.open("unwatched/stale.txt")
    code.open(project.write("front.txt", "").name)
    code.ask(
        call("bash", command="echo formatted > unwatched/stale.txt"),
        edit("unwatched/stale.txt", "formatted", "edited"),
    )
    assert project.read("unwatched/stale.txt") == "edited\n"


def test_the_model_hears_what_other_language_servers_find(code, project):
    project.write("broken.json", '{"a": 1 "b": 2}\n')
    code.open("broken.json")
    expect(code.editor.locator(".squiggly-error")).to_be_visible()
    code.ask(call("diagnostics"))
    assert "broken.json:1" in project.sent("tool")[-1]
    assert "Expected comma" in project.sent("tool")[-1]


def test_a_formatter_hook_between_two_edits_reaches_the_buffer(code, project):
    project.configure('[[hook]]\nevent = "PostToolUse"\nrun = "sed -i s/new/NEW/ hooked.*"')
    project.write("hooked.txt", "one\ntwo\n")
    code.open("hooked.txt")
    code.keys.type("mine ")
    code.ask([edit("hooked.txt", old, "new") for old in ("one", "two")])
    expect(code.editor.locator(".view-line")).to_have_text(["mine NEW", "NEW", ""])
    expect(code.page.locator(".tab.dirty")).to_have_count(0)
