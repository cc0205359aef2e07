import pytest

from tests.support.endpoint import ScriptedEndpoint


async def test_later_wins(start_agent, project, endpoint, monkeypatch):
    async def model(**flags):
        await start_agent(**flags).ask("go", "ok")
        return endpoint.requests[-1]["model"]

    assert await model() == "scripted"
    project.write(".nub/config.toml", 'model = "project"')
    assert await model() == "project"
    monkeypatch.setenv("NUB_MODEL", "variable")
    assert await model() == "variable"
    assert await model(model="flag") == "flag"


async def test_variables_can_name_an_endpoint(nub, monkeypatch):
    with ScriptedEndpoint() as other:
        other.script("there")
        monkeypatch.setenv("NUB_BASE_URL", other.url)
        assert await nub.ask("go") == "there"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('modle = "x"', "unknown key `modle`; the nearest valid key is `model`"),
        (
            '[permissions]\ndeny_path = ["x"]',
            "`permissions.deny_path`; the nearest valid key is `deny_paths`",
        ),
        ('[permissions]\nBash = "deny"', "the nearest valid key is `bash`"),
        ('[permissions]\nbash = "never"', "`permissions.bash`: should be 'auto', 'ask' or 'deny'"),
        ('[permissions]\ndeny_bash = "x"', "`permissions.deny_bash` should be a list"),
        ("[profile.p]\ntool = []", "`profile.p.tool`; the nearest valid key is `tools`"),
        ('[[endpoint]]\nname = "a"\ncaps.max_contxt = 1', "the nearest valid key is `max_context`"),
        (
            '[[endpoint]]\nname = "a"\nbase_url = "localhost:1"',
            "`endpoint[1].base_url`: must start",
        ),
        ('[endpoint]\nname = "a"', "write [[endpoint]]"),
        ("model = x", "not valid TOML: Invalid value (at line 1"),
        (r'model = "C:\Users"', "write a path with backslashes in single quotes"),
        ("[permissions]\ndeny_paths = ['a\\']", "`permissions.deny_paths[1]`: is not a pattern"),
        ('[profile.p]\ntools = ["raed"]', "the nearest is `read`"),
        ("version = 2", "is version 2"),
    ],
)
async def test_a_mistake_names_the_file_the_key_and_the_remedy(nub, project, text, complaint):
    path = project.write(".nub/config.toml", text)
    end = await nub.attempt("go")
    assert end.usage_error
    assert end.error.startswith(str(path))
    assert complaint in end.error
    assert "/init" in await nub.ask("/help")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_files_as_windows_saves_them(nub, project, endpoint, encoding):
    url = f"{endpoint.url}/chat/completions/"
    text = f'# café\r\nmodel = "m"\r\n[[endpoint]]\r\nname = "a"\r\nbase_url = "{url}"'
    project.write(project.home / ".config/nub/config.toml", text.encode(encoding))
    assert await nub.ask("go", "ok") == "ok"


@pytest.mark.parametrize("folder", [".", "tree"])
def test_init(project, endpoint, folder):
    project.git("init", "-q")
    project.git("commit", "-qm", "start", "--allow-empty")
    project.git("worktree", "add", "-q", "tree")
    root = (project / folder).resolve()
    paths = (root / ".nub/config.toml", root / "AGENTS.md")
    assert project.nub("init", cwd=root).stdout.splitlines()[:2] == [f"{p}: created" for p in paths]
    again = project.nub("-p", "/init", cwd=root).stdout.splitlines()
    assert again == [f"{path}: skipped (already exists)" for path in paths]
    assert ".nub" not in project.git("-C", folder, "status", "--porcelain")
    endpoint.script("ok")
    assert project.nub("-p", "go", cwd=root).stderr.startswith("usage:")


async def test_no_command_but_compact_calls_the_model(nub, endpoint):
    await nub.ask("go", "ok")
    nub.person.answers = ["test/scripted"]
    names = (
        "help sessions tree branch model models profile context permissions export init rewind new"
    )
    outputs = {name: await nub.ask(f"/{name}") for name in names.split()}
    assert all(f"/{name}" in outputs["help"] and output for name, output in outputs.items())
    assert nub.person.asked[0].choices == ("Cancel", "test/scripted")
    assert len(endpoint.requests) == 1
