import json

from playwright.sync_api import expect

from tests.editors.vscode.rig import MARKS, edit
from tests.support.endpoint import call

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
    expect(rows).to_have_count(1)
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
    code.run("nub: Undo the Last Turn's Changes")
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
    choose("Attach File to Chat")
    expect(code.button("Remove a-menu.txt")).to_be_visible()


def test_the_list_outlasts_a_reload_and_a_rename_and_takes_a_double_click_once(
    code, project, tmp_path
):
    project.permit('bash = "auto"')
    for name in ("k1.txt", "k2.txt", "k3.txt", "k4.txt", "k5.txt"):
        project.write(name, f"before {name}\n")
    edits = [edit(name, "before", "after") for name in ("k1.txt", "k2.txt", "k3.txt")]
    code.ask(edits, call("bash", command="rm k4.txt; mv k5.txt k6.txt; echo new > k7.txt"))
    code.reload()
    code.hide_chat()
    code.page.get_by_role("treeitem", name="k3.txt").click()
    code.page.get_by_role("treeitem", name="k3.txt").press("F2")
    expect(code.page.locator(".explorer-item input")).to_be_focused()
    code.keys.type("k3b\n")
    code.show_chat()
    rows = code.changes.get_by_role("treeitem")
    expect(rows).to_contain_text(["k1.txt", "k2.txt", "k3b.txt", "k4.txtdeleted", "k6.txtfrom k5"])

    # The second half of a double click hits the next row. Sent together, no pause can part them.
    reverts = code.changes.get_by_role("button", name="Revert Changes in File", include_hidden=True)
    reverts.evaluate_all("([first, second]) => { first.click(); second.click(); }")
    code.until_file("k1.txt", "before k1.txt\n")
    expect(rows.first).to_contain_text("k2.txt")
    rows.first.click()
    lens = code.page.locator(".monaco-diff-editor .codelens-decoration a", has_text="Keep")
    expect(lens).to_be_visible()
    code.page.screenshot(path=tmp_path / "diff.png")
    lens.click()
    expect(rows.first).to_contain_text("k3b.txt")
    assert project.read("k2.txt") == "after k2.txt\n"

    code.run("nub: Revert All Changes")
    expect(code.card).to_contain_text("move back k6.txt")
    code.page.screenshot(path=tmp_path / "question.png")
    code.card.get_by_role("button", name="Revert").click()
    expect(code.changes).to_be_hidden()

    def names():
        return sorted(path.name for path in project.root.glob("k[3-7]*"))

    code.until(lambda: names() == ["k3b.txt", "k4.txt", "k5.txt"], "the files as they were")


def test_a_hunk_is_undone_and_redone_through_format_on_save(code, project):
    code.configure({"editor.formatOnSave": True})
    project.write("formatted.json", '{\n"a":1,\n"b":2\n}\n')
    code.open("formatted.json")
    code.ask(edit("formatted.json", '"a":1', '"a":[10,20]'))
    code.editor.click()
    code.keys.press("Control+s")
    code.until(lambda: '"b": 2' in project.peek("formatted.json"), "the formatter")
    code.run("nub: Undo the Last Turn's Changes")
    code.until_file("formatted.json", '{\n"a":1,\n    "b": 2\n}')
    code.shows("undid formatted.json")
    code.until_idle()
    code.run("nub: Redo the Undone Changes")
    expect(code.changes.get_by_role("treeitem")).to_contain_text(["formatted.json"])


def test_the_inline_key_works_in_an_untitled_buffer(code, endpoint):
    endpoint.script(edit("untitled:Untitled-1", "beta", "BETA"), "Shouted.")
    code.run("File: New Untitled Text File")
    expect(code.tab).to_contain_text("Untitled-1")
    code.editor.click()
    code.keys.type("beta")
    code.keys.press("Control+Alt+k")
    expect(code.picker).to_contain_text("Edit Untitled-1:1 with nub")
    code.keys.type("shout it\n")
    expect(code.editor).to_contain_text("BETA")
    code.editor.locator(".codelens-decoration a", has_text="Revert").click()
    expect(code.editor).to_contain_text("beta")
    code.run("View: Revert and Close Editor")


def test_a_notebooks_unsaved_cell_is_edited_and_saved_with_the_edit(
    code, project, endpoint, tmp_path
):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**cell, "source": [source]} for source in ("alpha = 1", "beta = 2")]
    whole = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 2}
    project.write("cells.ipynb", json.dumps(whole, indent=1))
    endpoint.script(edit("cells.ipynb", "beta", "BETA"), "Shouted.")
    code.hide_chat()
    code.page.get_by_role("treeitem", name="cells.ipynb").click()
    second = code.page.locator(".notebookOverlay .code-cell-row").nth(1)
    second.locator(".view-lines").click()
    code.keys.press("End")
    code.keys.type("345")
    code.keys.press("Control+Alt+k")
    expect(code.picker).to_contain_text("Edit cells.ipynb")
    code.keys.type("shout it\n")
    expect(second).to_contain_text("BETA")
    assert "4\tbeta = 2345" in project.sent("user")[-1]
    expect(second.locator(".codelens-decoration a", has_text="Keep")).to_be_visible()
    code.page.screenshot(path=tmp_path / "cell.png")
    code.keys.press("Control+s")
    code.until(lambda: "BETA = 2345" in project.peek("cells.ipynb"), "the save")
