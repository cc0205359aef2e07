import pytest

from tests.support.driver import SILENCE
from tests.support.editor import EDITORS
from tests.support.task import SOURCE, TASK, check_task, set_task
from tests.support.waiting import until


@pytest.mark.parametrize("name", EDITORS)
async def test_read_change_and_run_the_tests(open_editor, project, name):
    set_task(project)
    editor = await open_editor(name, own_process=name == "vscode")
    buffer = editor.open("calc.py")
    buffer.insert(0, "# 😀 unsaved\n")
    editor.answers = ["Allow", SILENCE]

    await editor.execute("nub.ask", TASK)
    if not editor.habits.prompts:
        await until(lambda: "check.py" in str(editor.diagnostics(buffer)), "the prompt")
        await editor.choose("nub: Allow", buffer)
    await until(lambda: "Save calc.py" in str(editor.received), "the request to save")
    assert buffer.text == "# 😀 unsaved\n" + SOURCE.replace("-", "+")
    assert project.read("calc.py") == SOURCE
    buffer.save()

    await until(lambda: "nub: Fixed." in str(editor.heard("window/showMessage")), "the answer")
    check_task(project)
    assert "unsaved" in project.sent("tool")[0]
    assert "The user is in calc.py." in project.sent("user")[0]
    assert editor.heard("nub/event") == []


async def test_a_plugin_saves_so_that_nobody_is_asked_to(open_editor, project):
    set_task(project)
    editor = await open_editor(plugin={"chat": True, "save": True})
    editor.open("calc.py").insert(0, "# unsaved\n")
    other = editor.open("other.py", "")
    other.insert(0, "not nub's to save")
    editor.answers = ["Allow"]
    await editor.ask(TASK)
    check_task(project)
    assert len(editor.heard("window/showMessageRequest")) == 1
    assert project.read("other.py") == ""
    assert editor.heard("window/showMessage") == []
