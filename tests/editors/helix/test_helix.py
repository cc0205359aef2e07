"""Real Helix beside ruff's server, configured by `nub setup helix` alone."""

import subprocess
import threading

import pytest

from tests.editors.helix.rig import Helix, helix_program
from tests.support import journey, languages
from tests.support.chat import streamed
from tests.support.endpoint import Reply, call
from tests.support.task import SOURCE
from tests.support.terminal import Terminal

pytestmark = [pytest.mark.real, pytest.mark.timeout(180)]


@pytest.fixture(autouse=True)
def _installed():
    helix_program()


def test_the_whole_agent(project):
    journey.prepare(project, "helix")
    with Helix(project, "calc.py") as helix:
        journey.fix_the_bug(helix, project)
        helix.visit("calc.py")
        assert "nub: Fix this" in helix.actions("Ruff (I001)")
        journey.revert_the_hunk(helix, project)
        journey.steer_deny_answer_and_cancel(helix, project)
        assert helix.screen().count(" .nub/chat/chat.md") == 1
        helix.command("quit-all!")
    journey.until_servers_have_ended(project)
    with Helix(project, "calc.py") as helix:
        journey.resume(helix, project)


def test_a_moved_buffer_follows_its_file_with_its_text(project):
    journey.prepare(project, "helix", with_task=False)
    with Helix(project, "calc.py") as helix:
        # The buffer must stay unsaved. An auto-save in flight would bring the old name back.
        helix.normal(":set auto-save.after-delay.enable false\r")
        helix.normal(":get auto-save.after-delay.enable\r")
        helix.expect(lambda: helix.screen().split()[-1] == "false", "auto-save to be off")
        journey.move_an_unsaved_buffer(helix, project)


def test_the_view_follows_a_long_answer_and_typing_is_kept(project):
    journey.prepare(project, "helix", with_task=False)
    gates = [threading.Event() for _ in range(3)]
    lines = [f"line {number} of {'a long answer ' * 5}ends\n" for number in range(90)]
    parts = (*lines[:30], gates[0], *lines[30:60], gates[1], *lines[60:], gates[2])
    project.endpoint.script(streamed(*parts), "Steered.", "Again.")
    with Helix(project, "calc.py", rows=30) as helix:
        helix.open_chat()
        helix.see_in_chat("# nub", "Ask for anything")
        helix.say("go")
        helix.see_in_chat("line 29 ", "ends", "type below")  # with no key pressed since
        helix.type("i")
        gates[0].set()
        for letter in "shorter, as in @ca":
            helix.type(letter)
        helix.see_in_chat("line 59 ")

        # More of the answer comes while Helix previews a completion that nub knows nothing of.
        helix.press("C-x")
        helix.see("@calc.py")
        helix.press("Tab")
        helix.see("as in @calc.py")
        gates[1].set()
        helix.see("outdated workspace edit")
        helix.type("\r please")
        helix.see_in_chat("line 89 ", "shorter, as in @calc.py please")
        helix.press("M-Enter")
        helix.see_in_chat("Queued: shorter, as in @calc.py please")
        gates[2].set()
        helix.see_in_chat("Steered.", "idle")
        helix.expect(lambda: "".join(lines) in helix.saved(".nub/chat/chat.md"), "all the lines")

        helix.say("/new")
        helix.see_in_chat("started a new session")
        helix.normal("%d")
        helix.see_in_chat("started a new session", "type below")

        helix.restart_nub()
        helix.say("after the restart")
        helix.see_in_chat("Again.")


def test_an_edit_lands_while_the_user_types_and_the_command_waits_for_the_save(project):
    journey.prepare(project, "helix", with_task=False)
    project.permit('bash = "auto"')
    project.write("app/pyproject.toml", "")  # Helix takes this folder for the file's root
    project.write("app/calc.py", SOURCE)
    gate = threading.Event()
    edit = call("edit", path="calc.py", old_string="a - b", new_string="a + b")
    project.endpoint.script(Reply("Soon", [edit], gate=gate), call("bash", command="cat calc.py"))
    project.endpoint.script("Done.")
    with Helix(project, "app/calc.py") as helix:
        helix.ask("go")
        helix.see_in_chat("Soon")
        helix.visit("app/calc.py")
        helix.prepend(journey.UNSAVED)
        gate.set()
        helix.see_in_chat("Save calc.py")
        assert project.read("app/calc.py") == SOURCE
        helix.normal()
        helix.see_in_chat("Done.", "idle")
        assert project.sent("tool")[1].startswith(f"{journey.UNSAVED}\n{SOURCE.replace('-', '+')}")
        helix.type("3gg k")
        helix.see("nub changed 1 line. Before")


def test_an_unsaved_change_is_finished_with_a_server_that_nub_starts(project):
    languages.commit_all(project, languages.PYTHON)
    assert project.nub("setup", "helix", "--yes").returncode == 0
    project.write(project.home / ".config/helix/config.toml", "")  # so that nothing is auto-saved
    languages.put_on_path(project.home / "late", "ty")
    project.endpoint.script(languages.mend_the_callers(".py"), "Finished.")
    with Helix(project, "calc.py") as helix:
        helix.normal("f);i, c")
        helix.see("add(a, b, c)")
        helix.act("nub: Finish my change")
        helix.see("ty server")
        helix.answer("Allow")
        helix.see_in_chat("Finished.", "idle")
        languages.check_finish_request(project, ".py")
        assert project.read("calc.py") == languages.PYTHON["calc.py"]
        helix.command("open bill.py:3")
        helix.see("add(3, 4, 0)")
        assert "nub: Revert this hunk" in helix.actions("nub: Keep")


def test_each_language_keeps_the_servers_that_this_helix_gives_it(project):
    def servers(language):
        report = subprocess.check_output([helix_program(), "--health", language], text=True)
        return [line.split()[1] for line in report.splitlines() if line.startswith("  ")]

    own = '[[language]]\nname = "odin"\nauto-format = false\n'
    path = project.write(project.home / ".config/helix/languages.toml", own)
    before = {language: servers(language) for language in ("odin", "python", "markdown")}
    assert project.nub("setup", "helix", "--yes").returncode == 0
    for language, others in before.items():
        assert others
        assert [each for each in servers(language) if each != "nub:"] == others
        assert "nub:" in servers(language)
    assert project.nub("setup", "helix", "--undo", "--yes").returncode == 0
    assert path.read_text() == own


def test_set_up_asks_for_each_part(project):
    with Terminal(project, "nub", "setup", "helix", rows=300) as terminal:
        for shown, answer in (("nub-chat", "y"), ("A-ret", "n"), ("after-delay", "y")):
            terminal.expect(
                lambda shown=shown: "Go on?" in terminal.screen().partition(shown)[2],
                f"{shown} and then the question",
            )
            terminal.type(f"{answer}\r")
        terminal.see("Restart Helix")
    config = project.read(project.home / ".config/helix/config.toml")
    assert ("after-delay" in config, "keys" in config) == (True, False)


def test_one_key_approves_a_plan(project):
    journey.prepare(project, "helix", with_task=False)
    project.write("a.py", "")
    project.endpoint.script("1. Tidy", "Carried out.")
    with Helix(project, "a.py") as helix:
        helix.ask("/plan tidy")
        helix.see_in_chat("the plan is in", "idle")
        helix.normal(" ny")
        helix.see_in_chat("Carried out.")
