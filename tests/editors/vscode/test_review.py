from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS, edit

pytestmark = MARKS

MARKED = ".view-overlays [class*=TextEditorDecorationType]"


def test_changes_are_marked_and_kept_or_reverted_by_their_lenses(code, project):
    project.write("hunks.txt", "one\n2\n3\n4\nfive\n")
    code.open("hunks.txt")
    code.ask([edit("hunks.txt", "one", "ONE"), edit("hunks.txt", "five", "FIVE")])
    lenses = code.editor.locator(".codelens-decoration a")
    expect(code.editor.locator(MARKED)).to_have_count(2)
    expect(lenses.filter(has_text="Keep")).to_have_count(2)
    lenses.filter(has_text="Keep").first.click()
    expect(code.editor.locator(MARKED)).to_have_count(1)
    expect(lenses.filter(has_text="Revert")).to_have_count(1)
    lenses.filter(has_text="Revert").click()
    code.until_file("hunks.txt", "ONE\n2\n3\n4\nfive\n")
    expect(code.editor.locator(MARKED)).to_have_count(0)
    expect(code.changes).to_be_hidden()


def test_the_list_of_changes_opens_the_diff_editor_and_reviews_whole_files(code, project):
    names = ["listed/a.txt", "listed/b.txt", "listed/c.txt"]
    for name in names:
        project.write(name, "before\n")
    code.ask([edit(name, "before", "after\nmore") for name in names])
    rows = code.changes.get_by_role("treeitem")
    expect(rows).to_contain_text(["a.txt+2 \N{MINUS SIGN}1", "b.txt", "c.txt"])
    rows.first.click()
    diff = code.page.locator(".monaco-diff-editor")
    expect(diff.locator(".editor.original")).to_contain_text("before")
    expect(diff.locator(".editor.modified")).to_contain_text("after")
    code.page.locator(".editor-actions").get_by_role("button", name="Keep Changes in File").click()
    expect(rows).to_have_count(2)

    rows.first.hover()
    rows.first.get_by_role("button", name="Revert Changes in File").click()
    code.until_file("listed/b.txt", "before\n")
    code.run("nub: Revert All Changes")
    code.dialog.get_by_role("button", name="Revert").click()
    code.until_file("listed/c.txt", "before\n")
    assert project.read("listed/a.txt") == "after\nmore\n"


def test_the_inline_key_edits_the_selection_and_undo_takes_it_back(code, project, endpoint):
    project.write("inline.txt", "alpha\nbeta\n")
    endpoint.script(edit("inline.txt", "beta", "BETA"), "Shouted.")
    code.open("inline.txt")
    code.select_lines(2, 1)
    code.keys.press("Control+Alt+k")
    expect(code.picker).to_contain_text("Edit inline.txt:2 with nub")
    code.keys.type("shout it\n")
    code.shows("Shouted.")
    assert project.read("inline.txt") == "alpha\nBETA\n"
    assert "shout it" in project.sent("user")[-1]
    assert "beta" in project.sent("user")[-1]
    expect(code.page.locator(".editor-instance .monaco-editor.focused")).to_be_visible()
    code.until_idle()
    code.send("/diff ")
    expect(code.log.locator(".added", has_text="+BETA")).to_have_count(2)
    code.until_idle()
    code.run("nub: Undo the Last Turn's Edits")
    code.until_file("inline.txt", "alpha\nbeta\n")


def test_the_context_menus(code, project, endpoint):
    def choose(name):
        item = code.page.get_by_role("menuitem", name=name)
        item.hover()
        code.keys.press("Enter")

    project.write("a-menu.txt", "some code\n")
    endpoint.script("Explained.")
    code.open("a-menu.txt")
    code.hide_chat()
    code.editor.click()
    code.select_lines(1, 1)
    code.keys.press("Shift+F10")
    code.page.get_by_role("menuitem", name="nub", exact=True).hover()
    choose("Explain, Fix, Document or Test")
    code.option("Explain").click()
    code.shows("Explained.")
    assert "some code" in project.sent("user")[-1]

    code.hide_chat()
    code.page.get_by_role("treeitem", name="a-menu.txt").click(button="right")
    choose("Add File to Chat")
    expect(code.button("Remove a-menu.txt")).to_be_visible()
