"""Real language servers, which nub finds on PATH and starts itself."""

import os

import pytest

from tests.support import languages
from tests.support.endpoint import call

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
