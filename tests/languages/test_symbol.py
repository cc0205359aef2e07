import json

import pytest

from tests.support.endpoint import call
from tests.support.languages import PYTHON, server_entry, starts, use_word_server
from tests.support.waiting import processes_in

REFERENCES = [
    "bill.py:1:from calc import add",
    "bill.py:3:total = add(3, 4)",
    "calc.py:1:def add(a, b):",
    "shop.py:1:from calc import add",
    "shop.py:3:print('😀é', add(1, 2)) # add them",
]
FROM_SYNTAX = "This is from the syntax trees"


async def symbol(nub, action="references", name="add", **arguments):
    return (await nub.tool("symbol", action=action, name=name, **arguments)).text


def renamed(text):
    return text.replace("add(", "plus(").replace("import add", "import plus")


def files(project):
    return {name: project.read(name) for name in PYTHON}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_a_name_after_an_emoji_is_found_and_renamed(nub, project, encoding):
    use_word_server(project, f"encoding={encoding}")
    here = {"path": "shop.py", "line": 3}
    assert (await symbol(nub, **here)).split("\n") == REFERENCES
    assert await symbol(nub, "definition", **here) == "calc.py:1:def add(a, b):"
    assert await symbol(nub, "search", "ad") == "calc.py:1:def add(a, b):"
    report = await symbol(nub, "rename", new_name="plus", **here)
    assert files(project) == {name: renamed(text) for name, text in PYTHON.items()}
    assert report.endswith("another meaning:\nshop.py:3:print('😀é', plus(1, 2)) # add them")
    await nub.ask("/undo")
    assert (files(project), starts(project)) == (PYTHON, 1)


async def test_a_rename_keeps_line_endings_and_a_byte_order_mark(nub, project):
    use_word_server(project)
    project.write("bill.py", "\ufefffrom calc import add\r\nadd(3, 4)")
    await symbol(nub, "rename", new_name="plus")
    assert project.read("bill.py") == "\ufefffrom calc import plus\r\nplus(3, 4)"


async def test_a_file_that_the_server_cannot_read_by_itself_is_not_left_out(nub, project):
    use_word_server(project)
    text = "# coding: latin-1\nfrom calc import add\nprint('café', add(3, 4))\n"
    (project / "bill.py").write_bytes(text.encode("latin-1"))
    assert "bill.py:3:" in await symbol(nub)
    await symbol(nub, "rename", new_name="plus")
    assert (project / "bill.py").read_bytes() == renamed(text).encode("latin-1")


async def test_a_changed_entry_takes_the_place_of_the_server_that_runs(nub, project):
    use_word_server(project, "answer=[]")
    assert (await symbol(nub)).startswith("nothing found")
    use_word_server(project)
    assert (await symbol(nub)).split("\n") == REFERENCES
    assert (project.home / "methods").read_text().split().count("shutdown") == 1


async def test_without_a_server_the_syntax_trees_answer_and_a_rename_is_refused(nub, project):
    project.write("notes.py", "# add\nword = 'add'\n")
    note, *found = (await symbol(nub)).split("\n")
    assert note.startswith(f"[no language server covers calc.py. {FROM_SYNTAX}")
    assert sorted(found) == REFERENCES
    for action, name in (("definition", "add"), ("search", "AD")):
        assert (await symbol(nub, action, name)).endswith("alone.]\ncalc.py:1:def add(a, b):")
    assert "no language server" in await symbol(nub, "rename", new_name="plus")
    assert files(project) == PYTHON


async def test_a_name_with_several_definitions_is_picked_by_its_class_or_its_line(nub, project):
    use_word_server(project)
    project.write("cart.py", "class Cart:\n    def add(self, x): ...\n")
    for action in ("definition", "rename"):
        listing = await symbol(nub, action, new_name="plus")
        assert "pick one:\ncalc.py:1:def add(a, b):\ncart.py:2:def add(self, x)" in listing
    assert files(project) == PYTHON
    assert "[for the add at cart.py:2]" in await symbol(nub)
    assert "[for the" not in await symbol(nub, name="Cart.add")
    assert "nothing found: minus is not in" in await symbol(nub, name="minus")


@pytest.mark.parametrize(
    ("habits", "start"),
    [
        (["answer=[]"], "nothing found: words knows no references to add"),
        (["answer=null"], "nothing found"),
        (["answer=[]", "indexing"], f"[words is still indexing. {FROM_SYNTAX}"),
        (["answer=7"], "[words gave an answer that makes no sense"),
        (['answer=[{"uri": "ROOT/calc.py", "range": {"start": -1}}]'], "[words gave an answer"),
        (["crash=initialize"], "[words has stopped (error: out of luck)"),
        (["crash=references|rename"], "[words has stopped (error: out of luck)"),
        (["garble=references|rename"], "[words has stopped"),
    ],
)
async def test_a_bad_server_costs_a_note(nub, project, impatient, habits, start):
    use_word_server(project, *habits)
    assert (await symbol(nub)).startswith(start)
    assert "nothing was renamed" in await symbol(nub, "rename", new_name="plus")
    assert files(project) == PYTHON


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"name": "a"}, "no definition of a; give `path` and `line`"),
        ({"path": "calc.py", "line": 30}, "the nearest is\ncalc.py:1:def add"),
        ({"new_name": "two words"}, "one word"),
        ({"new_name": "a-b"}, "would be a syntax error"),
        ({"name": "total", "new_name": "rest"}, "is already defined:\nbill.py:4:rest = 1"),
        ({"name": "Torch.glow"}, "in Torch; give `path` and `line` to pick one:\nlamp.py:2:"),
        ({"path": "clac.py"}, "does not exist"),
    ],
)
async def test_a_rename_does_not_guess(nub, project, arguments, reason):
    use_word_server(project)
    project.write("lamp.py", "class Lamp:\n    def glow(self): ...\n")
    project.write("bill.py", PYTHON["bill.py"] + "rest = 1\n")
    before = files(project)
    assert reason in await symbol(nub, "rename", **{"new_name": "plus"} | arguments)
    assert files(project) == before


async def test_a_slow_server_is_used_again_once_it_answers(nub, project, monkeypatch):
    use_word_server(project)
    await symbol(nub)
    hang = project.write(project.home / "hang", "")
    with monkeypatch.context() as patch:
        patch.setattr("nub_lsp.tools.symbols.servers.ANSWER_SECONDS", 0.2)
        assert (await symbol(nub)).startswith("[the language server did not answer")
    hang.unlink()
    assert ((await symbol(nub)).split("\n"), starts(project)) == (REFERENCES, 1)


async def test_a_server_that_keeps_crashing_is_given_up(nub, project):
    use_word_server(project, "crash=textDocument/references")
    for _ in range(5):
        assert FROM_SYNTAX in await symbol(nub)
    assert starts(project) == 3


async def test_a_missing_program_is_named(nub, project):
    entry = '[[language_server]]\nname = "x"\ncommand = "no-such-ls"\npaths = ["*.py"]'
    project.configure(f'[permissions]\nbash = "auto"\n{entry}')
    assert "no-such-ls" in (await symbol(nub)).split("\n")[0]


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def edits(*spans):
    in_calc = [{"range": span(0, 4, 7), "newText": "plus"}]
    in_shop = [{"range": each, "newText": "plus"} for each in spans]
    return {"changes": {"ROOT/calc.py": in_calc, "ROOT/shop.py": in_shop}}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (edits(span(90, 0, 3)), "makes no sense"),
        (edits(span(2, 8, 11)), "makes no sense"),  # in the middle of the emoji
        (edits(span(0, 17, 20), span(0, 18, 20)), "makes no sense"),
        (edits(span(0, 0, 3)), "outdated text of shop.py"),
        ({"documentChanges": [{"kind": "delete", "uri": "ROOT/calc.py"}]}, "use the move tool"),
        ({"changes": {"jar:a": [{"range": span(0, 0, 0), "newText": ""}]}}, "no local file"),
    ],
)
async def test_a_rename_that_does_not_fit_changes_nothing(nub, project, answer, reason):
    use_word_server(project, f"answer={json.dumps(answer)}")
    assert reason in await symbol(nub, "rename", new_name="plus")
    assert files(project) == PYTHON


@pytest.mark.parametrize(
    ("permissions", "reason"),
    [
        ('deny_paths = ["shop.py"]', "shop.py is a denied path"),
        ('write = "deny"', "permission denied"),
        ('write = "ask"', "the user refused"),
        ("", "outside the project"),
    ],
)
async def test_a_rename_that_may_not_reach_a_file_changes_none(nub, project, permissions, reason):
    outside = project.write(project.home / "outside.py", "add(5, 6)\n")
    habits = [] if permissions else [f"also={outside}"]
    use_word_server(project, *habits, permissions=f'bash = "auto"\n{permissions}')
    assert reason in await symbol(nub, "rename", new_name="plus")
    assert (files(project), outside.read_text()) == (PYTHON, "add(5, 6)\n")


async def test_a_rename_is_shown_whole_and_refused_if_its_lines_change_meanwhile(nub, project):
    use_word_server(project, permissions='bash = "auto"\nedit = "ask"')

    async def type_and_allow(prompt):
        assert all(f"+++ b/{name}" in prompt.detail for name in PYTHON)
        project.write("shop.py", "from calc import add  # mine\n")
        return "Allow"

    nub.person.ask = type_and_allow
    assert "the user has just changed" in await symbol(nub, "rename", new_name="plus")
    assert files(project) == PYTHON | {"shop.py": "from calc import add  # mine\n"}


async def test_denied_files_and_libraries_show_no_text(nub, project):
    outside = project.write(project.home / "outside.py", "add('secret')\n")
    use_word_server(project, f"also={outside}", permissions='bash="auto"\ndeny_paths=["shop.py"]')
    listing = await symbol(nub)
    assert {f"{outside}:1", "[and 2 places in denied files]"} <= set(listing.split("\n"))
    assert "shop.py" not in listing


async def test_where_grep_is_denied_so_is_symbol(nub, project):
    project.permit('grep = "deny"')
    assert (await symbol(nub)).startswith("permission denied")


async def test_starting_is_a_command_that_is_asked_about_once(nub, project):
    project.configure(server_entry())
    both = [call("symbol", action=each, name="add") for each in ("references", "definition")]
    await nub.ask("go", both, "ok")
    assert (len(nub.person.asked), starts(project)) == (1, 0)
    assert all(FROM_SYNTAX in result for result in project.sent("tool"))
    nub.person.answers = ["Allow"]
    await nub.ask("again", both, "ok")
    assert (len(nub.person.asked), starts(project)) == (2, 1)
    assert "word_server.py" in nub.person.asked[1].detail


@pytest.mark.parametrize("permissions", ['bash = "deny"', 'deny_bash = ["*word_server*"]'])
async def test_a_denied_command_is_not_started(start_agent, project, permissions):
    use_word_server(project, permissions=permissions)
    assert FROM_SYNTAX in await symbol(start_agent(yes=True))
    assert starts(project) == 0


async def test_a_read_only_turn_asks_first_and_cannot_rename(start_agent, project):
    use_word_server(project)
    nub = start_agent(profile="plan")
    nub.person.answers = ["Allow"]
    assert (await symbol(nub)).split("\n") == REFERENCES
    assert "may run the project's build" in nub.person.asked[0].title
    assert "permission denied" in await symbol(nub, "rename", new_name="plus")


async def test_hooks_see_the_start_as_a_command_and_a_rename_as_an_edit_of_each_file(nub, project):
    hook = '[[hook]]\nevent = "PreToolUse"\nmatcher = "Bash|Edit"\nrun = "(cat; echo) >> ~/uses"'
    project.configure(f'[permissions]\nbash = "auto"\n{server_entry()}{hook}')
    await symbol(nub, "rename", new_name="plus")
    lines = filter(None, (project.home / "uses").read_text().split("\n"))
    start, *changes = (json.loads(line)["tool_input"] for line in lines)
    assert "word_server.py" in start["command"]
    assert {each["file_path"] for each in changes} == {str(project / name) for name in PYTHON}


async def test_a_projects_entry_needs_trust(start_agent, project):
    project.write(".nub/config.toml", server_entry())
    assert FROM_SYNTAX in await symbol(start_agent(attended=False))
    assert FROM_SYNTAX not in await symbol(start_agent(attended=False, trust=True))


def test_the_doctor_names_a_server_that_is_missing(project):
    project.configure('[[language_server]]\nname = "x"\ncommand = "no-such-ls"\npaths = ["*.py"]')
    project.endpoint.script(call("ping", text="ok"))
    assert "no-such-ls was not found" in project.nub("doctor").stdout


def test_the_server_ends_with_print_mode(project):
    use_word_server(project)
    project.endpoint.script(call("symbol", action="references", name="add"), "ok")
    done = project.nub("-p", "go")
    assert (done.returncode, project.sent("tool")[0].split("\n")) == (0, REFERENCES)
    assert "Traceback" not in done.stderr
    assert not processes_in(project.root)


async def test_unsaved_text_is_searched_and_renamed_in_its_buffer(open_editor, project):
    use_word_server(project)
    editor = await open_editor("helix")
    buffer = editor.open("bill.py")
    buffer.insert(0, "early = '😀', add(0, 0)\n")
    found = await editor.ask("go", call("symbol", action="references", name="add"), "ok")
    assert found.startswith("bill.py:1:early")
    await editor.ask("go", call("symbol", action="rename", name="add", new_name="plus"), "ok")
    assert buffer.text == "early = '😀', plus(0, 0)\n" + renamed(PYTHON["bill.py"])
    assert project.read("bill.py") == PYTHON["bill.py"]
