import re
import threading

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS, edit
from tests.editors.vscode.window import CHAT_FRAME
from tests.support.endpoint import Reply, call

pytestmark = MARKS

CLICK_AT_FIRST_SIGHT = """body => new MutationObserver((_, observer) => {
    const allow = body.querySelector(".card .primary");
    if (!allow) return;
    observer.disconnect();
    allow.click();
}).observe(body, {childList: true, subtree: true})"""


def test_a_card_shows_the_whole_command_and_is_answered_by_keyboard(code, project, endpoint):
    command = "".join(f"echo line {number} >> long.txt\n" for number in range(80))
    endpoint.script(call("bash", command=command), "Ran.")
    code.send("go")
    expect(code.card.locator("pre")).to_have_text(command)
    expect(code.card).to_contain_text("Scroll to read all of it")
    expect(code.status).to_contain_text("permission required")
    expect(code.chat.get_by_role("status")).to_contain_text("Allow bash?")
    expect(code.input).to_be_focused()
    expect(code.toasts).to_have_count(0)
    expect(code.button("Allow")).to_be_enabled()
    for _ in range(code.card.get_by_role("button").count() - 1):
        code.keys.press("Shift+Tab")
    expect(code.button("Allow")).to_be_focused()
    code.keys.press("Enter")
    code.shows("Ran.")
    expect(code.card).to_be_hidden()
    assert project.read("long.txt").count("\n") == 80


def test_a_card_shows_the_diff_and_takes_no_click_meant_for_another_thing(code, project, endpoint):
    project.permit('edit = "ask"')
    project.write("asked.txt", "old\n")
    endpoint.script(call("edit", path="asked.txt", old_string="old", new_string="new"), "Left.")
    code.chat.locator("body").evaluate(CLICK_AT_FIRST_SIGHT)
    code.send("go")
    expect(code.card).to_contain_text("asked.txt")
    expect(code.card.locator(".added")).to_have_text("+new")
    expect(code.card).not_to_contain_text("Scroll")
    code.button("Deny").click()
    code.shows("Left.")
    assert project.read("asked.txt") == "old\n"


def test_a_question_takes_an_option_or_free_text(code, project, endpoint):
    questions = [call("question", question=f"Which {n}?", options=["Red", "Blue"]) for n in "ab"]
    endpoint.script(*questions, "Noted.")
    code.send("go")
    code.button("Blue").click()
    expect(code.card).to_contain_text("Which b?")
    code.run("nub: Undo the Last Turn's Changes")  # which must not be taken for the answer
    expect(code.toasts).to_contain_text("a turn is running")
    code.card.get_by_label("Your own answer").fill("a pale green")
    code.keys.press("Enter")
    code.shows("Noted.")
    expect(code.input).to_have_value("")
    assert project.sent("tool") == ["the user answered: Blue", "the user answered: a pale green"]


def test_only_a_message_written_for_a_question_answers_it_and_no_text_is_lost(code, project):
    gate = threading.Event()
    first, second = (call("question", question=f"Which {n}?") for n in "ab")
    project.endpoint.script(Reply("Hm.", [first], gate=gate), second)
    code.send("go")
    code.shows("Hm.")
    code.input.fill("begun before")
    gate.set()
    expect(code.card).to_be_visible()
    code.input.press("Enter")
    expect(code.chat.locator(".composer")).to_contain_text("Answer the question first")
    code.input.press("Alt+Enter")
    expect(code.input).to_have_value("")
    code.send("this one")
    expect(code.card).to_contain_text("Which b?")
    assert project.sent("tool") == ["the user answered: this one"]

    code.card.get_by_label("Your own answer").fill("half an answer")
    code.button("Stop").click()
    expect(code.input).to_have_value(re.compile("(?=.*begun before).*half an answer", re.S))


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


def test_a_prompt_left_unanswered_in_the_chat_comes_as_a_notification_again(code, endpoint):
    endpoint.script(call("question", question="Which?"))
    code.send("go")
    for _ in range(2):
        expect(code.card).to_be_visible()
        code.hide_chat()
        code.toasts.get_by_role("button", name="Open Chat").click()
        expect(code.page.locator(CHAT_FRAME)).to_be_visible()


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


def test_an_answer_may_replace_an_older_draft_and_is_shown_with_its_file(code, project):
    project.write("my notes.txt", "NOTED\n")
    gate = threading.Event()
    project.endpoint.script(Reply("Hm.", [call("question", question="Which?")], gate=gate), "Ok.")
    code.send("go")
    code.shows("Hm.")
    code.input.fill("begun before")
    gate.set()
    expect(code.card).to_be_visible()
    code.input.select_text()  # VS Code carries out Ctrl+A in a view only some keys later
    code.keys.type("as in @my notes.txt, please\n")
    code.shows("Ok.")
    expect(code.log.locator(".answer")).to_contain_text("as in @my notes.txt, please")
    expect(code.log.locator(".chip")).to_have_text(["my notes.txt"])


def test_a_small_window_keeps_the_buttons_in_sight(code, project, endpoint, tmp_path):
    project.write("small.txt", "old\n")
    endpoint.script(call("todo", items=["one", "two"]), edit("small.txt", "old", "new"))
    steps = "".join(f"- **Step {number}** of a long list\n" for number in range(40))
    question = call("question", question=f"Shall I?\n\n{steps}", options=["Yes", "No"])
    endpoint.script(question, call("bash", command="touch a\n" * 40))
    code.send("go")
    expect(code.card.locator("strong").first).to_have_text("Step 0")
    for number in range(6):
        code.send(f"queued {number}", "Alt+Enter")
    expect(code.status).to_contain_text("queued: 6")
    code.input.fill("a long draft\n" * 20)
    usual = code.page.viewport_size
    code.page.set_viewport_size({"width": 900, "height": 560})
    try:
        for names in (("Skip", "No", "Yes"), ("Allow", "Deny")):
            for name in (*names, "Stop"):
                expect(code.button(name)).to_be_in_viewport(ratio=1)
            code.page.screenshot(path=tmp_path / f"{names[0]}.png")
            code.button(names[-1]).click()
    finally:
        code.page.set_viewport_size(usual)


def test_a_question_as_a_notification_does_not_highlight_skip(code, endpoint):
    endpoint.script(call("question", question="Which?", options=["Red", "Blue"]))
    code.send("go")
    expect(code.card).to_be_visible()
    code.hide_chat()
    expect(code.toasts.locator(".monaco-button")).to_have_text(["Red", "Blue", "Open Chat", "Skip"])


def test_a_plan_is_approved_a_refusal_says_why_and_a_rule_is_changed(code, project, endpoint):
    commands = [call("bash", command=f"mkdir {name}") for name in ("no", "yes1", "yes2")]
    endpoint.script("1. Tidy", *commands, "Carried out.")
    code.send("/plan tidy")
    expect(code.page.locator(".monaco-editor .view-lines", has_text="Tidy")).to_be_visible()
    usual = code.page.viewport_size
    code.page.set_viewport_size({"width": 900, "height": 440})
    code.until(lambda: code.chat.locator("main").bounding_box()["height"] < 380, "a low view")
    expect(code.log.get_by_text("the plan is in")).to_be_in_viewport()
    code.page.set_viewport_size(usual)
    code.button("Approve").click()
    code.chat.get_by_label("Your reason").fill("not there")
    code.keys.press("Enter")
    expect(code.card).to_contain_text("mkdir yes1")
    code.button("Change the rule").click()
    code.chat.get_by_label("Rule", exact=True).fill("mkdir yes*")
    code.button("Always allow").click()
    code.shows("Carried out.")
    assert project.sent("tool")[0].endswith("said: not there")
    assert (project / "yes2").is_dir()
    code.send("/permissions")
    code.shows("mkdir yes*")
