from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS
from tests.support.endpoint import Reply, call

pytestmark = MARKS


def press_on(option, name):
    option.hover()
    option.get_by_role("button", name=name).click()


def test_sessions_are_switched_and_deleted_after_a_confirmation(code, project):
    code.ask(text="about $(trash) pears")
    pears = project.session_file
    code.run("nub: New Session")
    code.shows("What shall we work on?")
    code.ask(text="about plums")
    plums = project.session_file

    code.run("nub: Sessions…")
    code.option("about $(trash) pears").click()
    expect(code.log.get_by_role("article", name="You")).to_have_text(["about $(trash) pears"])
    for answer, outcome in (("Cancel", "nothing was deleted"), ("Delete", "deleted session")):
        assert plums.exists()
        code.run("nub: Sessions…")
        press_on(code.option("about plums"), "Delete Session")
        code.dialog.get_by_role("button", name=answer).click()
        code.shows(outcome)
        code.until_idle()
    assert not plums.exists()
    assert pears.exists()


def test_the_tree_rewinds_the_chat_and_the_files_only_when_asked(code, project):
    project.write("rewound.txt", "old\n")
    code.ask(text="first")
    code.ask(call("edit", path="rewound.txt", old_string="old", new_string="new"), text="second")
    messages = code.log.get_by_role("article", name="You")

    code.run("nub: Session Tree…")
    code.option("Finished 0.").click()
    expect(messages).to_have_text(["first"])
    assert project.read("rewound.txt") == "new\n"
    code.run("nub: Session Tree…")
    code.option("Finished 1.").click()
    expect(messages).to_have_text(["first", "second"])

    code.run("nub: Session Tree…")
    press_on(code.option("Finished 0."), "Rewind the Files Too")
    code.until_file("rewound.txt", "old\n")
    expect(messages).to_have_text(["first"])

    code.run("nub: Session Tree…")
    code.option("Take back: first").click()
    expect(code.input).to_have_value("first")


def test_the_model_picker_and_the_status_bar(code, endpoint):
    endpoint.pages["/v1/models"] = {"data": [{"id": "scripted"}, {"id": "other"}]}
    code.chat.get_by_title("Choose a model").click()
    code.option("test/other").click()
    expect(code.button("test/other")).to_be_enabled()
    endpoint.script(Reply("Hello.", usage=(12_000, 300, 9_000)))
    code.send("hi")
    expect(code.status).to_have_text("nub: idle · context: 12300 tokens · 12.3k tokens, 75% cached")
    assert endpoint.requests[-1]["model"] == "other"
