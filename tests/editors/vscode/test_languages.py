"""nub asks the TypeScript server that is built into the editor."""

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS, edit
from tests.support import languages
from tests.support.endpoint import call

pytestmark = MARKS


def test_an_unsaved_change_is_finished_and_then_renamed_in_closed_files(code, project):
    languages.write_all(project, languages.TYPESCRIPT)
    code.open("calc.ts")
    for key in ("Control+Home", "End", "ArrowLeft", "ArrowLeft", "ArrowLeft"):
        code.keys.press(key)
    code.keys.type(", c: number")
    project.endpoint.script(languages.mend_the_callers(".ts"), "Carried through.")
    # A new diagnostic would cancel the request for the menu.
    expect(code.editor.locator(".squiggly-unnecessary, .squiggly-hint").first).to_be_attached()
    code.keys.press("Control+.")
    rows = code.page.locator(".action-widget .monaco-list-row")
    action = rows.filter(has_text="nub: Finish my change")
    expect(action).to_be_visible()
    expect(rows.filter(has_text="nub: Review uncommitted changes")).to_be_visible()
    while "focused" not in action.get_attribute("class"):
        code.keys.press("ArrowDown")
    code.keys.press("Enter")
    code.shows("Carried through.")
    code.until_idle()
    languages.check_finish_request(project, ".ts")
    assert project.read("calc.ts") == languages.TYPESCRIPT["calc.ts"]
    for name in ("bill.ts", "shop.ts"):
        expect(code.changes).to_contain_text(name)

    project.write("lamp.py", "def glow(): ...\n")
    code.ask(
        call("symbol", action="rename", name="add", path="calc.ts", new_name="plus"),
        call("symbol", action="references", name="plus", path="shop.ts", line=3),
        edit("calc.ts", ", c: number", ""),
        "Too early.",
        edit("calc.ts", "b: number", "b: number, c: number"),
        call("symbol", action="references", name="glow"),
    )
    _, references, _, _, unserved = project.sent("tool")[2:]
    assert 'console.log("😀é", plus(1, 2, 0));' in project.read("shop.ts")
    assert len(references.split("\n")) == 5, references
    assert "bill.ts:3: error: Expected 2 arguments, but got 3." in "\n".join(project.sent("user"))
    assert unserved.startswith("[no language server covers lamp.py.")
