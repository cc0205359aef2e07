from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS
from tests.support.endpoint import call

pytestmark = MARKS


def test_a_card_shows_the_whole_command_and_is_answered_by_keyboard(code, project, endpoint):
    command = "".join(f"echo line {number} >> long.txt\n" for number in range(80))
    endpoint.script(call("bash", command=command), "Ran.")
    code.send("go")
    expect(code.card.locator("pre")).to_have_text(command)
    expect(code.status).to_contain_text("permission required")
    expect(code.chat.get_by_role("status")).to_contain_text("Allow bash?")
    expect(code.input).to_be_focused()
    expect(code.toasts).to_have_count(0)
    for _ in range(code.card.get_by_role("button").count() - 1):
        code.keys.press("Shift+Tab")
    expect(code.button("Allow")).to_be_focused()
    code.keys.press("Enter")
    code.shows("Ran.")
    expect(code.card).to_be_hidden()
    assert project.read("long.txt").count("\n") == 80


def test_a_card_shows_the_diff_and_deny_changes_nothing(code, project, endpoint):
    project.permit('edit = "ask"')
    project.write("asked.txt", "old\n")
    endpoint.script(call("edit", path="asked.txt", old_string="old", new_string="new"), "Left.")
    code.send("go")
    expect(code.card).to_contain_text("asked.txt")
    expect(code.card.locator(".added")).to_have_text("+new")
    code.button("Deny").click()
    code.shows("Left.")
    assert project.read("asked.txt") == "old\n"


def test_a_question_takes_an_option_or_free_text(code, project, endpoint):
    questions = [call("question", question=f"Which {n}?", options=["Red", "Blue"]) for n in "ab"]
    endpoint.script(*questions, "Noted.")
    code.send("go")
    code.button("Blue").click()
    expect(code.card).to_contain_text("Which b?")
    code.run("nub: New Session")  # which must not be taken for the answer
    expect(code.toasts).to_contain_text("a turn is running")
    code.card.get_by_label("Your own answer").fill("a pale green")
    code.keys.press("Enter")
    code.shows("Noted.")
    assert project.sent("tool") == ["the user answered: Blue", "the user answered: a pale green"]


def test_a_hidden_view_asks_by_notification(code, project, endpoint):
    endpoint.script(*(call("bash", command=f"touch {name}") for name in ("yes", "no")), "Over.")
    code.send("go")
    expect(code.card).to_be_visible()
    code.hide_chat()
    code.toasts.filter(has_text="touch yes").get_by_role("button", name="Allow", exact=True).click()
    second = code.toasts.filter(has_text="touch no")
    second.hover()
    second.get_by_role("button", name="Clear Notification").click()
    expect(code.toasts).to_contain_text(["Over."])
    assert (project / "yes").exists()
    assert "the user refused" in project.sent("tool")[-1]


def test_a_notification_holds_no_link_and_approves_nothing_that_it_cannot_show(code, endpoint):
    link = "[here](command:workbench.action.files.newUntitledFile)"
    endpoint.script(
        call("bash", command=f"touch '{link}'"), call("bash", command="touch a\ntouch b"), link
    )
    code.send("go")
    expect(code.card).to_be_visible()
    code.hide_chat()
    for text, buttons in (
        ("touch '[here]", ["Deny", "Open Chat"]),
        ("touch a", ["Deny", "Open Chat"]),
        ("nub: [here]", ["Open Chat"]),
    ):
        toast = code.toasts.filter(has_text=text)
        expect(toast.locator(".monaco-button")).to_have_text(buttons)
        expect(toast.locator(".notification-list-item-message a")).to_have_count(0)
        toast.locator(".monaco-button").first.click()
