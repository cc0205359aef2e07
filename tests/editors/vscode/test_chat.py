import re
import threading

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS
from tests.support.endpoint import Failure, Raw, Reply, call, sse
from tests.support.images import images_sent

pytestmark = MARKS


def delta(text, finish=None):
    return sse({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]})


def test_markdown_streams_in_with_highlighted_code_that_can_be_copied(code, endpoint):
    gate = threading.Event()
    endpoint.script(
        Raw(
            [
                delta("A **bold** start\n\n```python\ndef f():"),
                gate,
                delta("\n    return '<b>'\n```\n\nThe end.", "stop"),
                sse("[DONE]"),
            ]
        )
    )
    code.send("hello")
    expect(code.log.locator("strong")).to_have_text("bold")
    expect(code.log.locator(".hljs-keyword")).to_have_text("def")
    expect(code.status).to_contain_text("running")
    finished_block = code.log.locator("strong").element_handle()
    gate.set()
    code.shows("The end.")
    assert finished_block.evaluate("node => node.isConnected")  # so a selection in it would stay
    code.button("Copy code").click()
    expect(code.button("Copied")).to_be_visible()
    assert code.page.evaluate("navigator.clipboard.readText()") == "def f():\n    return '<b>'"
    expect(code.chat.get_by_role("status")).to_contain_text("The end.")


def test_reasoning_and_tool_calls_unfold_and_an_edit_shows_its_diff(code, project):
    project.write("fold.txt", "old line\n")
    thinking = Reply(
        reasoning="First look.\n\nThen change it.", calls=[call("read", path="fold.txt")]
    )
    code.ask(thinking, call("edit", path="fold.txt", old_string="old", new_string="new"))

    expect(code.log).not_to_contain_text("Then change it.")
    code.button("Reasoning").press("Enter")
    code.shows("Then change it.")
    read, edit = code.log.locator(".tool").all()
    expect(read).not_to_contain_text("old line")
    read.get_by_role("button").click()
    expect(read).to_contain_text("old line")
    expect(edit.locator(".removed")).to_have_text("-old line")
    expect(edit.locator(".added")).to_have_text("+new line")
    edit.get_by_role("button").click()
    expect(edit.locator(".added")).to_be_hidden()


def test_shell_output_is_live_and_stop_cancels_and_hands_back_the_queue(code, project, endpoint):
    project.permit('bash = "auto"')
    endpoint.script(call("bash", command=r"printf '\033[31m%s\033[0m\n' $((6 * 7)); sleep 300"))
    code.send("run it")
    expect(code.log.locator(".tool.running .block")).to_have_text(re.compile(r"\n42$"))
    code.send("and then this", "Alt+Enter")
    expect(code.status).to_contain_text("queued: 1")
    code.button("Stop").click()
    code.shows("cancelled")
    expect(code.input).to_have_value("and then this")


def test_enter_steers_alt_enter_queues_and_the_queue_can_be_edited(code, project, endpoint):
    gate = threading.Event()
    endpoint.script(Reply("Working.", gate=gate), "Steered.", "Followed up.")
    code.send("start")
    code.shows("Working.")
    for text in ("later", "never", "reword"):
        code.send(text, "Alt+Enter")
    code.send("now")
    queue = code.chat.get_by_role("list", name="Queued messages").get_by_role("listitem")
    expect(queue).to_have_text(["steeringnow", "queuedlater", "queuednever", "queuedreword"])
    queue.filter(has_text="never").get_by_role("button", name="Remove").dblclick()
    queue.filter(has_text="reword").get_by_role("button", name="Edit").click()
    expect(code.input).to_have_value("reword")
    expect(code.input).to_be_focused()
    code.keys.type("ed")
    expect(code.input).to_have_value("reworded")
    gate.set()
    expect(code.log.get_by_role("article")).to_have_text(
        ["start", "Working.", "now", "Steered.", "later", "Followed up."]
    )
    assert [text.split("\n")[0] for text in project.sent("user")] == ["start", "now", "later"]


def test_the_todos_are_shown(code):
    items = [{"text": "Look", "status": "done"}, {"text": "Mend", "status": "in_progress"}]
    code.ask(call("todo", items=items))
    todos = code.chat.get_by_role("region", name="Todos")
    expect(todos).to_contain_text("1 of 2 done")
    expect(
        todos.get_by_role("listitem").filter(has=code.chat.get_by_label("in progress"))
    ).to_have_text("Mend")


def test_paths_that_exist_open_at_their_line(code, project):
    project.write("src/place.py", "a\nb\nc\n")
    code.ask(
        Reply(
            "See `src/place.py:3`, src/place.py, [this](src/place.py#L2), not os.path.",
            [call("glob", pattern="*.x")],
        )
    )
    links = code.log.get_by_role("link")
    expect(links).to_have_text(["src/place.py:3", "src/place.py", "this"])
    links.first.click()
    expect(code.tab).to_contain_text("place.py")
    expect(code.page.locator(".statusbar")).to_contain_text("Ln 3, Col 1")
    links.last.press("Enter")
    expect(code.page.locator(".statusbar")).to_contain_text("Ln 2, Col 1")


def test_commands_and_files_are_completed(code, project, endpoint):
    project.write("deep/two words.txt", "the content\n")
    project.write(".claude/commands/mend.md", "---\nargument-hint: [number]\n---\nFix it.")
    options = code.chat.get_by_role("option")
    code.input.press_sequentially("/men")
    expect(options).to_contain_text(["[number] · Fix it."])
    code.input.fill("")
    code.input.press_sequentially("/hel")
    expect(options).to_contain_text(["/help"])
    code.keys.press("Tab")
    expect(code.input).to_have_value("/help ")
    code.keys.press("Enter")
    expect(code.log.get_by_role("cell", name="/sessions")).to_be_visible()

    endpoint.script("Read it.")
    code.input.press_sequentially("read @two")
    expect(options).to_have_count(1)
    code.keys.press("Enter")
    expect(code.input).to_have_value('read @"deep/two words.txt" ')
    code.keys.press("Enter")
    code.shows("Read it.")
    assert "the content" in project.sent("user")[-1]


def test_the_selection_and_the_current_file_are_attached_only_when_chosen(code, project):
    project.write("poem.txt", "alpha\nbeta\ngamma\n")
    code.open("poem.txt")
    expect(code.button("Attach poem.txt")).to_be_visible()
    code.ask()
    assert "poem.txt" in project.sent("user")[-1]
    assert "alpha" not in project.sent("user")[-1]

    code.button("Attach poem.txt").click()
    expect(code.button("Remove poem.txt")).to_be_visible()
    code.ask()
    assert "alpha" in project.sent("user")[-1]

    code.open("poem.txt")
    code.select_lines(2, 1)
    code.keys.press("Control+Alt+l")
    expect(code.button("Remove poem.txt:2")).to_be_visible()
    expect(code.input).to_be_focused()
    code.ask()
    assert re.findall("alpha|beta|gamma", project.sent("user")[-1]) == ["beta"]
    expect(code.log.locator(".chip")).to_have_text(["poem.txt", "poem.txt, line 2"])


def test_a_pasted_image_reaches_the_model(code, project):
    project.configure(caps="images = true")
    code.paste_image(12)
    code.ask()
    assert [image.size for image in images_sent(project)] == [(12, 7)]


def test_a_retry_takes_back_its_text_and_an_error_is_explained(code, endpoint):
    gate = threading.Event()
    endpoint.script(
        Raw([delta("Half a th")], cut=True),
        Reply("Whole.", gate=gate),
        Failure(400, {"error": {"message": "no such luck"}}),
    )
    code.send("one")
    code.shows("Whole.")
    code.shows("starting the reply again")
    expect(code.log).not_to_contain_text("Half a th")
    gate.set()
    code.until_idle()
    expect(code.log).not_to_contain_text("starting the reply again")
    code.send("two")
    expect(code.log.locator(".error")).to_contain_text("no such luck")


def test_the_view_follows_the_end_until_the_user_scrolls_away(code, endpoint):
    gate = threading.Event()
    lines = "".join(f"Line {number}.\n\n" for number in range(80))
    endpoint.script(Raw([delta(lines), gate, delta("Last.", "stop"), sse("[DONE]")]))
    code.send("long")
    expect(code.log.get_by_text("Line 79.")).to_be_in_viewport()
    code.log.press("Home")
    expect(code.log.get_by_text("Line 0.")).to_be_in_viewport()
    gate.set()
    code.shows("Last.")
    expect(code.log.get_by_text("Line 0.")).to_be_in_viewport()
    code.button("Scroll to the end").click()
    expect(code.log.get_by_text("Last.")).to_be_in_viewport()


def test_it_goes_on_while_hidden(code, endpoint):
    gate = threading.Event()
    endpoint.script(Raw([delta("Before, "), gate, delta("after.", "stop"), sse("[DONE]")]))
    code.send("go")
    code.shows("Before,")
    code.input.fill("a draft")
    code.hide_chat()
    gate.set()
    code.toasts.filter(has_text="Before, after.").get_by_role("button", name="Open Chat").click()
    code.shows("Before, after.")
    expect(code.input).to_have_value("a draft")


def test_it_survives_a_reload_and_pages_through_a_long_history(code, project):
    project.write("kept.txt", "one\n")
    edit = Reply(
        "Early words.", [call("edit", path="kept.txt", old_string="one", new_string="two")]
    )
    code.ask(edit, text="the first")
    code.ask([call("todo", items=[f"step {number}"]) for number in range(100)], text="the second")
    project.endpoint.script(Reply("Cut short", gate=threading.Event()))
    code.send("the third")
    code.shows("Cut short")
    code.send("was queued", "Alt+Enter")
    code.input.fill("a draft")
    code.until_kept("a draft")

    code.reload()
    code.shows("the third")
    expect(code.input).to_have_value("a draft\n\nwas queued")
    expect(code.log).not_to_contain_text("the first")
    code.button("Show earlier messages").click()
    expect(code.log.get_by_role("article", name="You")).to_have_text(
        ["the first", "the second", "the third"]
    )
    expect(code.log.locator(".added")).to_have_text("+two")
    code.ask()
    assert project.sent("user")[0].startswith("the first")


def test_text_from_a_model_stays_text(code, project, endpoint):
    picture = f"{endpoint.origin}/picture.png"
    text = f"""<img src="{picture}"> <script>document.title = "ran"</script> <b>bold</b>

![picture]({picture}) [run](command:workbench.action.files.newUntitledFile)
[js](javascript:alert(1)) [open](vscode://file/x) <command:nub.chat.stop> a\u202eb
c&#x202e;d <{picture}#%E2%80%AE>"""
    code.ask(Reply(text, [call("<i>tool</i>", path="<b>x</b>")]), text="<u>mine</u>")
    for literal in ("<b>bold</b>", "<u>mine</u>", "<i>tool</i>", "[run](command:", r"a\u202eb"):
        code.shows(literal)
    assert "\u202e" not in code.log.inner_html()
    expect(code.log.locator("img, script, b, u")).to_have_count(0)
    targets = code.log.locator("a").evaluate_all("all => all.map(a => a.href || a.dataset.path)")
    assert set(targets) == {picture, f"{picture}#%E2%80%AE"}

    # Should anything get past the renderer, the policy stops it.
    stopped = code.log.evaluate(
        """(log, url) => new Promise(resolve => {
            const stopped = new Set();
            document.addEventListener("securitypolicyviolation", event => {
                if (stopped.add(event.effectiveDirective).size === 2) resolve([...stopped].sort());
            });
            document.createElement("div").innerHTML = `<img src="${url}" onerror="1">`;
        })""",
        picture,
    )
    assert stopped == ["img-src", "script-src-attr"]
    assert "/picture.png" not in endpoint.lookups
