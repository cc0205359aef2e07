"""Windows's other spellings of a path, and files that other programs hold."""

import _winapi
import stat

import pytest
import win32api
import win32con
import win32file

from nub_lsp.platform.secret_files import write_secret
from tests.support.driver import SILENCE
from tests.support.endpoint import call


def short_name(path):
    short = win32api.GetShortPathName(str(path)).rpartition("\\")[2]
    return short if "~" in short else pytest.skip("this disk has no short names")


def hold(path, sharing):
    access, disposition = win32con.GENERIC_READ, win32con.OPEN_EXISTING
    return win32file.CreateFile(str(path), access, sharing, None, disposition, 0, None)


@pytest.mark.parametrize(
    "name",
    [
        *(".ENV", ".env.", ".env ", ".env::$DATA", r"sub\..\.env", r"\\?\{root}\.env"),
        *(r"Private\notes", r"PRIVATE.\notes", r"{root}\private\notes", "{bash_root}/.env"),
        *(
            "docs/Secret.txt",
            r"docs\secret.txt",
            r"~\.ssh\config",
            r"~\Tax\return",
            "NUL",
            "con.txt",
        ),
    ],
)
async def test_a_denied_file_stays_denied_in_any_spelling(start_agent, project, name):
    project.permit("deny_paths = ['private/', 'docs\\secret.txt', '~/tax/']")
    for each in (".env", "private/notes", "docs/secret.txt", "sub/x"):
        project.write(each, "hush")
    for each in (".ssh/config", "tax/return"):
        project.write(project.home / each, "hush")
    bash_root = "/" + project.root.as_posix().replace(":", "")
    name = name.format(root=project.root, bash_root=bash_root)
    nub = start_agent(yes=True)
    read = await nub.tool("read", path=name)
    written = await nub.tool("write", path=name, content="x")
    assert "permission denied" in read.text
    assert "permission denied" in written.text


async def test_a_short_name_opens_neither_a_denied_file_nor_one_that_runs_later(nub, project):
    secret = short_name(project.write("server-secret.pem", "hush"))
    folder = short_name(project.write(".husky/x", "").parent)
    local = short_name(project.write(".env.local", "hush"))
    for name in (secret, local):
        assert "denied path" in (await nub.tool("read", path=name)).text
    await nub.tool("write", path=f"{folder}/pre-commit", content="x")
    assert "run later" in nub.person.asked[0].title


async def test_a_junction_does_not_lead_out_of_the_project(nub, project, tmp_path):
    outside = project.write(tmp_path / "outside/x", "far").parent
    try:
        _winapi.CreateJunction(str(outside), str(project / "door"))
    except OSError:
        pytest.skip("this system has no junctions")
    assert "outside the project" in (await nub.tool("write", path="door/y", content="")).text
    assert (await nub.tool("grep", pattern="far")).text == "no matches"


@pytest.mark.parametrize("name", [r"..\x", r"\x", r"{root}-other\x"])
async def test_no_spelling_writes_outside_the_project(nub, project, name):
    written = await nub.tool("write", path=name.format(root=project.root), content="")
    assert "outside the project" in written.text


async def test_backslashes_work_in_paths_and_patterns_and_slashes_come_back(nub, project):
    await nub.tool("write", path=r"src\deep\a.py", content="needle\n")
    for pattern in (r"src\**\*.py", "src/**/*.py", rf"{project.root}\src\deep\*.py"):
        assert (await nub.tool("glob", pattern=pattern)).text == "src/deep/a.py"
    assert "src/deep/a.py" in (await nub.tool("grep", pattern="needle", path=r"SRC\deep")).text


async def test_a_mention_may_name_a_drive(nub, project):
    path = project.write("src/a.py", "first\nsecond\n")
    await nub.ask(rf"see @{path}:2 and @src\missing", "ok")
    assert "second" in project.sent("user")[0]
    assert "first" not in project.sent("user")[0]
    assert r"@src\missing was not attached" in nub.notices


async def test_a_long_path_is_written_edited_deleted_and_undone(start_agent):
    nub = start_agent(yes=True)
    name = "/".join(["a-rather-long-name-of-a-folder"] * 10) + "/a.txt"
    await nub.tool("write", path=name, content="one")
    await nub.tool("edit", path=name, old_string="one", new_string="two")
    await nub.tool("delete", path=name)
    await nub.ask("/undo")
    await nub.ask("/undo")
    assert (await nub.tool("read", path=name)).text.endswith("one")


@pytest.mark.parametrize("lets_others_write", [True, False])
async def test_a_file_that_another_program_holds(nub, project, lets_others_write):
    path = project.write("a.txt", "old")
    sharing = win32con.FILE_SHARE_READ | (win32con.FILE_SHARE_WRITE if lets_others_write else 0)
    held = hold(path, sharing)
    edited = await nub.tool("edit", path="a.txt", old_string="old", new_string="newer")
    held.Close()
    assert project.read("a.txt") == ("newer" if lets_others_write else "old")
    assert lets_others_write or "another program has it open" in edited.text
    assert list(project.root.glob("*.tmp")) == []


async def test_a_search_names_a_file_that_another_program_keeps_to_itself(nub, project):
    held = hold(project.write("a.txt", "needle"), sharing=0)
    found = await nub.tool("grep", pattern="needle")
    held.Close()
    assert "a.txt" in found.text


def test_a_token_is_stored_though_a_scanner_has_its_file_for_a_moment(project, monkeypatch):
    held = hold(project.write("token", "old"), win32con.FILE_SHARE_READ)
    monkeypatch.setattr("time.sleep", lambda _: held.Close())
    write_secret(project / "token", b"new")
    assert project.read("token") == "new"


async def test_a_hidden_file_stays_hidden(nub, project):
    path = project.write("a.txt", "old")
    win32api.SetFileAttributes(str(path), stat.FILE_ATTRIBUTE_HIDDEN)
    await nub.tool("edit", path="a.txt", old_string="old", new_string="new")
    assert project.read("a.txt") == "new"
    assert path.stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN


async def test_a_session_in_a_turn_can_be_read_but_not_taken(nub, project, endpoint):
    nub.person.answers = [SILENCE]
    endpoint.script(call("question", question="Which?"))
    nub.send("the first words")
    await nub.until("toolStarted")
    assert "the first words" in project.nub("export").stdout
    assert "in use by another nub" in project.nub("resume", "-p", "go").stderr


async def test_a_read_only_file_is_deleted_and_comes_back_read_only(nub, project):
    (path := project.write("a.txt", "old")).chmod(stat.S_IREAD)
    assert (await nub.tool("delete", path="a.txt")).text.startswith("deleted")
    assert not path.exists()
    await nub.ask("/undo")
    assert (project.read("a.txt"), path.stat().st_mode & stat.S_IWRITE) == ("old", 0)


async def test_a_backslash_at_the_end_names_the_folder_to_move_into(nub, project):
    project.write("a.txt", "old")
    await nub.tool("move", path="a.txt", to="new\\")
    assert project.read("new/a.txt") == "old"
