"""A task's tests see the task's code, in projects that are really installed."""

import shutil
import subprocess
import sys

import pytest

from tests.agent.test_background_tasks import bash, finished
from tests.support.endpoint import call

CHANGE = {"old_string": "original", "new_string": "changed"}


@pytest.fixture(params=["mounted", "in the sandbox", "without bubblewrap"])
def way(request, project, monkeypatch, tmp_path):
    if not shutil.which("bwrap"):
        pytest.skip("needs bubblewrap")
    if request.param == "in the sandbox":
        project.permit('sandbox = "workspace"')
    if request.param == "without bubblewrap":
        project.write(tmp_path / "bin/bwrap", "#!/bin/sh\nexit 1\n").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    return request.param


async def test_an_editable_install_leads_to_the_copy(start_agent, project, way):
    project.write(".gitignore", ".venv\n")
    project.write("src/shop/__init__.py", 'WORD = "original"\n')
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    (packages,) = project.root.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(f"{project / 'src'}\n")  # as `pip install -e` leaves it
    nub = start_agent(yes=True)
    await finished(
        nub,
        call("edit", path="src/shop/__init__.py", **CHANGE),
        bash(".venv/bin/python -c 'import shop; print(shop.WORD)'"),
        bash("touch .venv/litter"),
    )
    assert project.sent("tool")[1].startswith("changed\n")
    is_mounted = way != "without bubblewrap"
    assert (project / ".venv/litter").exists() != is_mounted
    assert ("cannot be mounted" in nub.notices) != is_mounted
    assert (await nub.ask("/tasks show 1")).count("+++") == 1


async def test_a_node_workspace_leads_to_the_copy(start_agent, project, way):
    if not shutil.which("node"):
        pytest.skip("needs node")
    project.write("packages/shop/index.js", 'module.exports = "original"\n')
    project.write("node_modules/library/index.js", 'module.exports = "library"\n')
    (project / "node_modules/shop").symlink_to("../packages/shop")  # as npm's workspaces do
    project.write("node_modules/.bin/vitest", "")
    await finished(
        start_agent(yes=True),
        call("edit", path="packages/shop/index.js", **CHANGE),
        bash("mkdir -p node_modules/.vite-temp && touch node_modules/.vite-temp/config.mjs"),
        bash("""node -p 'require("library") + " " + require("shop")'"""),
    )
    _, cached, required = project.sent("tool")
    assert cached == "[exit status 0]"  # Vite does that before it runs any test
    assert not (project / "node_modules/.vite-temp/config.mjs").exists()
    assert required.startswith("library changed\n")


@pytest.mark.parametrize("way", ["mounted"], indirect=True)
async def test_a_denied_file_in_a_shared_folder_is_not_shown(nub, project, way):
    project.write(".gitignore", "/local\n")
    project.write("local/.env", "SECRET\n")
    project.write("node_modules/library/server.key", "SECRET\n")
    commands = ("cat local/.env", "cat node_modules/library/server.key", "grep -r SECRE. .")
    await finished(nub, *map(bash, commands))
    assert "SECRET" not in str(project.sent("tool"))


@pytest.mark.parametrize("way", ["mounted", "without bubblewrap"], indirect=True)
async def test_file_tools_find_a_dependency_and_cannot_change_it(nub, project, way):
    library = project.write("node_modules/library/index.js", "the library\n")
    await finished(
        nub,
        call("read", path="node_modules/library/index.js"),
        call("write", path="node_modules/new.js", content=""),
    )
    read, write = project.sent("tool")
    assert (f"read it as {library}" if way == "mounted" else "the library") in read
    assert "shared with the user" in write
