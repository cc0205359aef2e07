import threading

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS, edit
from tests.support.endpoint import Reply, call

pytestmark = MARKS


def row(code, text):
    return code.page.get_by_role("tree", name="Tasks").get_by_role("treeitem").filter(has_text=text)


def press(entry, label, effect):
    entry.hover()
    entry.get_by_role("button", name=label, exact=True).click()
    expect(effect).to_be_visible()


def test_a_task_is_listed_and_applied_while_another_session_runs(code, project, endpoint):
    project.write("task.txt", "one\n")
    code.open("task.txt")
    endpoint.script(Reply("Half an answer.", gate=threading.Event()))
    code.send("the long job")
    code.shows("Half an answer.")
    code.run("nub: New Session")
    expect(row(code, "the long job")).to_contain_text("running")

    endpoint.script(edit("task.txt", "one", "ONE"), "Written.")
    code.send("/background shout")
    expect(row(code, "shout")).to_contain_text("ready")
    press(row(code, "shout"), "Apply", code.editor.filter(has_text="ONE"))
    code.until_idle()
    row(code, "the long job").click()
    code.shows("Half an answer.")
    code.run("nub: Undo the Last Turn's Changes")  # which must not wait in that session's queue
    expect(code.toasts).to_contain_text("a turn is running")
    code.run("nub: New Session")
    press(row(code, "the long job"), "Stop", code.log.filter(has_text='"the long job" was stopped'))
    code.run("nub: Keep All Changes")


def test_a_click_on_a_row_is_not_lost_when_another_row_changes(code, endpoint):
    gate = threading.Event()
    endpoint.script("Done.")
    code.send("/background the quick one")
    expect(row(code, "the quick one")).to_contain_text("ready")
    endpoint.script(Reply("Done.", gate=gate))
    code.send("/background the slow one")
    expect(row(code, "the slow one")).to_contain_text("running")
    row(code, "the quick one").hover()
    row(code, "the quick one").get_by_role("button", name="Drop", exact=True).hover()
    code.page.mouse.down()
    gate.set()
    expect(row(code, "the slow one")).to_contain_text("ready")
    code.page.mouse.up()
    code.dialog.get_by_role("button", name="Drop").click()
    expect(row(code, "the quick one")).to_be_hidden()
    press(row(code, "the slow one"), "Drop", code.dialog)
    code.dialog.get_by_role("button", name="Drop").click()
    expect(row(code, "the slow one")).to_be_hidden()


def test_a_subagents_session_opens_from_its_call(code):
    code.ask(call("task", description="survey", prompt="look around"), "The child's report.")
    code.chat.get_by_role("button", name="survey").click()
    code.chat.get_by_role("button", name="Open Its Session").click()
    code.shows("leads back")


def test_a_tasks_question_takes_no_message(code, project, endpoint):
    gate = threading.Event()
    endpoint.script(Reply(calls=[call("question", question="Which?")], gate=gate))
    code.send("/background ask me")
    code.until(lambda: endpoint.requests, "the task's request")
    code.input.fill("for this session")
    gate.set()
    expect(code.status).to_contain_text("question pending elsewhere")
    expect(code.card).to_contain_text("Which?")
    expect(code.input).to_have_attribute("placeholder", "Ask nub")
    endpoint.script("Heard.", "Done.")
    code.input.press("Enter")
    code.shows("Heard.")
    code.button("Skip").click()
    expect(row(code, "ask me")).to_contain_text("ready")
    press(row(code, "ask me"), "Drop", code.dialog)
    code.dialog.get_by_role("button", name="Drop").click()
    expect(row(code, "ask me")).to_be_hidden()
