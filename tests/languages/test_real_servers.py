"""Real language servers, which nub finds on PATH and starts itself."""

import os
import shutil

import pytest

from tests.support import languages
from tests.support.endpoint import call
from tests.support.waiting import program, until

pytestmark = pytest.mark.real

SERVERS = {
    "ty": (languages.PYTHON, ".py"),
    "basedpyright-langserver": (languages.PYTHON, ".py"),
    "tsc": (languages.TYPESCRIPT, ".ts"),
}


@pytest.fixture(autouse=True)
def _calc():
    """Each test writes its own language's files."""


@pytest.mark.parametrize("server", SERVERS)
async def test_a_refactoring(start_agent, project, monkeypatch, server):
    files, suffix = SERVERS[server]
    languages.write_all(project, files)
    languages.put_on_path(project.home / "bin", server)
    monkeypatch.setenv("PATH", str(project.home / "bin"), prepend=os.pathsep)
    nub = start_agent(attended=False)
    found = await nub.tool("symbol", action="references", name="add", path=f"shop{suffix}", line=3)
    assert len(found.text.split("\n")) == 5, found.text
    found = await nub.tool("symbol", action="search", name="add")
    assert found.text.startswith(f"calc{suffix}:1:"), found.text

    project.write(f"late{suffix}", files[f"bill{suffix}"])  # behind the server's back
    await nub.ask(
        "go",
        call("edit", path=f"calc{suffix}", old_string="add(", new_string="add(z, "),
        call("edit", path=f"calc{suffix}", old_string="add(z, ", new_string="add("),
        call("symbol", action="rename", name="add", new_name="plus"),
        call("move", path=f"calc{suffix}", to=f"sums{suffix}"),
        "Done.",
    )
    widened = project.sent("tool")[2]
    for name in ("bill", "late", "shop"):
        assert f"{name}{suffix}:3: error" in widened, widened
        expected = files.get(f"{name}{suffix}", files[f"bill{suffix}"]).replace("calc", "sums")
        expected = expected.replace("add", "plus").replace("plus them", "add them")
        assert project.read(f"{name}{suffix}") == expected, project.sent("tool")


@pytest.mark.parametrize("prefix", ["", "/background "])
async def test_a_server_works_in_the_sandbox(nub, project, prefix):
    program("bwrap", "install bubblewrap")
    languages.write_all(project, languages.PYTHON)
    shutil.copy(languages.real_server("ty"), project / "ty")
    entry = 'name = "ty"\ncommand = "./ty"\nargs = ["server"]\npaths = ["*.py"]'
    project.configure(f'[permissions]\nsandbox = "workspace"\n[[language_server]]\n{entry}')
    await nub.ask(f"{prefix}go", call("symbol", action="references", name="add"), "Done.")
    await until(lambda: len(project.endpoint.requests) == 2, "the result")
    found = project.sent("tool")[0]
    assert found.startswith("bill.py:1:"), found
    assert len(found.split("\n")) == 5, found
