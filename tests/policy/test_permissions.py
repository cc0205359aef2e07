import pytest

from tests.support.driver import SILENCE
from tests.support.endpoint import call

CALLS = {
    "read": {"path": "f"},
    "glob": {"pattern": "*"},
    "grep": {"pattern": "a"},
    "write": {"path": "new", "content": "x"},
    "edit": {"path": "f", "old_string": "a", "new_string": "b"},
    "bash": {"command": "touch new"},
    "todo": {"items": []},
    "question": {"question": "Why?"},
}


@pytest.mark.parametrize("tool", CALLS)
async def test_each_tool_can_be_denied_or_made_to_ask(start_agent, project, tool):
    project.write("f", "a")
    project.permit(f'{tool} = "deny"')
    result = await start_agent(yes=True).tool(tool, **CALLS[tool])
    assert result.text == f"permission denied: {tool} is not allowed by policy"
    project.permit(f'{tool} = "ask"')
    result = await start_agent(attended=False).tool(tool, **CALLS[tool])
    assert f"{tool} requires confirmation ('ask'), which this mode does not support" in result.text
    assert (project.read("f"), (project / "new").exists()) == ("a", False)
    nub = start_agent()
    nub.person.answers = ["Allow"]
    assert not (await nub.tool(tool, **CALLS[tool])).is_error


@pytest.mark.parametrize(
    ("table", "allowed"),
    [
        ('edit = "deny"', False),
        ('edit = "deny"\nwrite = "auto"', True),
        ('"*" = "deny"\nedit = "auto"', True),
        ('"*" = "auto"\n"w*" = "deny"', False),
    ],
)
async def test_which_setting_counts_for_write(nub, project, table, allowed):
    project.permit(table)
    assert (await nub.tool("write", **CALLS["write"])).is_error != allowed


@pytest.mark.parametrize("answer", ["Deny", None, "", "allow"])
async def test_anything_but_an_exact_yes_is_a_refusal(nub, project, answer):
    nub.person.answers = [answer]
    assert "refused" in (await nub.tool("bash", command="touch new")).text
    assert not (project / "new").exists()


async def test_an_edit_that_asks_shows_its_diff(nub, project):
    project.write("f", "a\n")
    project.permit('edit = "ask"')
    await nub.tool("edit", **CALLS["edit"])
    assert nub.person.asked[0].detail == "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a\n+b\n"
    assert project.read("f") == "a\n"


async def test_always_allow_is_shown_kept_outside_the_project_and_revocable(start_agent, project):
    first, second = start_agent(), start_agent()
    first.person.answers = ["Always allow"]
    await first.tool("bash", command="touch a")
    assert first.person.asked[0].choices == ("Deny", "Allow", "Always allow")
    assert "Always allow remembers the command `touch a`" in first.person.asked[0].text
    assert not (await second.tool("bash", command="touch a")).is_error
    assert (await second.tool("bash", command="touch a b")).is_error
    assert "touch a" in next(project.home.glob(".local/state/nub/projects/*")).read_text()
    assert "1  the command `touch a`" in await second.ask("/permissions")
    await second.ask("/permissions revoke 1")
    assert (await second.tool("bash", command="touch a")).is_error


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        *((name, "none") for name in (".env", "a/.env.local", ".ENV", "id_rsa", "tls/server.key")),
        ("a/secrets.txt", "**/secrets.txt"),
        ("a/\u017fecret \ufb01le", "secret file"),  # macOS takes a long s and a ligature for these
        ("straße", "stra?e"),
        ("private/x/y", "private/"),
        ("notes", "./notes"),
        ("notes", "{root}/notes"),
    ],
)
async def test_a_denied_path_is_out_of_every_reach(start_agent, project, name, pattern):
    nub = start_agent(yes=True)
    project.write(name, "hunter2")
    project.permit(f'deny_paths = ["{pattern.format(root=project.root)}"]')
    (project / "link").symlink_to(name)
    for path in (name, "link", f"x/../{name}"):
        assert "not allowed by policy" in (await nub.tool("read", path=path)).text
    assert (await nub.tool("edit", path=name, old_string="h", new_string="x")).is_error
    assert (await nub.tool("grep", pattern="hunter")).text == "no matches"
    assert (await nub.tool("glob", pattern="*")).text == "no files match"
    await nub.ask(f"see @{name} and @link", "ok")
    assert "hunter2" not in str(project.endpoint.requests)
    assert nub.person.asked == []


@pytest.mark.parametrize("name", [".env.example", ".env/lib/site.py", "id_rsa.pub", ".env.test"])
async def test_these_are_no_secrets(nub, project, name):
    project.permit('deny_paths = ["!.env.test"]')
    project.write(name, "x")
    assert (await nub.tool("read", path=name)).text == "1\tx"


@pytest.mark.parametrize("path", ["../home/f", "out/f", "~/f"])
async def test_outside_the_project_reads_ask_and_writes_are_refused(start_agent, project, path):
    project.write(project.home / "f", "x")
    (project / "out").symlink_to(project.home)
    assert "outside" in (await start_agent(yes=True).tool("write", path=path, content="")).text
    assert "confirmation" in (await start_agent(attended=False).tool("read", path=path)).text
    nub = start_agent()
    nub.person.answers = ["Allow"]
    assert (await nub.tool("read", path=path)).text == "1\tx"


@pytest.mark.parametrize(
    "path",
    [
        ".git/hooks/x",
        ".nub/config.toml",
        ".mcp.json",
        "a/.envrc",
        ".vscode/tasks.json",
        ".mcp.j\u017fon",
        ".claude/\u017fettings.json",
    ],
)
async def test_a_file_that_runs_later_always_asks(start_agent, project, path):
    nub = start_agent(yes=True)
    assert (await nub.tool("write", path=path, content="x")).is_error
    assert nub.person.asked[0].choices == ("Deny", "Allow")
    assert not (project / path).exists()


async def test_in_the_home_folder_edits_ask_and_records_go_to_the_state_folder(start_agent, home):
    nub = start_agent(cwd=home)
    nub.person.answers = ["Allow"]
    await nub.tool("write", path="f", content="x")
    assert (len(nub.person.asked), (home / "f").read_text()) == (1, "x")
    assert len(list(home.glob(".local/state/nub/sessions/*.jsonl"))) == 1
    assert not (home / ".nub").exists()


async def test_a_subfolders_configuration_keeps_the_repositorys_rules(start_agent, project):
    project.git("init", "-q")
    project.write(".nub/config.toml", '[permissions]\ndeny_paths = ["/sub/secret"]')
    project.write("AGENTS.md", "the root rule")
    project.write("sub/.nub/config.toml", "")
    result = await start_agent(cwd=project / "sub").tool("read", path="secret")
    assert "denied" in result.text
    assert "the root rule" in project.sent("system")[0]


async def test_no_more_is_replaced_than_was_approved(nub, project, endpoint):
    project.permit('edit = "ask"')
    project.write("f", "a\n")
    nub.person.answers = [SILENCE]
    endpoint.script(call("edit", **CALLS["edit"], replace_all=True), "ok")
    nub.send("go")
    prompt = (await nub.until("prompt")).prompt
    project.write("f", "a\na\n")
    nub.api.answer(prompt.id, "Allow")
    await nub.ended()
    assert project.read("f") == "a\na\n"
