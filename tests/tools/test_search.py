import os
import sys

import pytest

from nub_lsp.tools.glob import NOTHING_IN_FOLDER
from tests.support.endpoint import call
from tests.support.project import BIN
from tests.support.waiting import processes_in, program, wait_until

TREE = {
    ".gitignore": "build/\n*.log\n!keep.log\n/src/made.ts\nsrc/deep/*.ts\nold.py/\n",
    "src/made.ts": "needle\n",
    "src/deep/d.ts": "needle\n",
    "old.py/inner.py": "needle\n",
    ".git/config": "needle",
    ".hidden/a.py": "needle\n",
    ".env": "needle\n",
    ".rgignore": "unsearched.*\n",
    "unsearched.py": "needle\n",
    "build/out.py": "needle\n",
    "drop.log": "needle\n",
    "keep.log": "needle\n",
    "bin.dat": b"needle\0",
    "src/.gitignore": "gen.py\n",
    "src/gen.py": "needle\n",
    "src/b.py": "x\r\nNeedle end\r\n",
    "src/c.ts": "let needle\n",
    "app/[id]/page": "",
    "old.txt": b"caf\xe9\n",
    "wide.txt": "wide ok\n".encode("utf-16"),
}


@pytest.fixture(params=["ripgrep", "fallback"])
def tree(request, project, monkeypatch, tmp_path):
    if request.param == "ripgrep":
        program("rg", "install ripgrep")
    else:
        monkeypatch.setenv("PATH", str(tmp_path))
    for name, content in TREE.items():
        project.write(name, content)
    (project / "linked").symlink_to("keep.log")
    (project / "src/linked").symlink_to("c.ts")
    (project / "src/link-to-nothing").symlink_to("gone")
    (project / "src/link-to-folder").symlink_to("../.hidden")
    (project / "src/link-in-a-circle").symlink_to("..")
    (project / "leak").symlink_to(".env")
    (project / "out").symlink_to(project.write(tmp_path / "outside/x", "needle\n").parent)


@pytest.mark.usefixtures("tree")
async def test_grep(nub):
    cases = [
        ({"pattern": "needle"}, ".hidden/a.py:1:needle\nkeep.log:1:needle\nsrc/c.ts:1:let needle"),
        ({"pattern": "(?i)needle", "glob": "src/*.py"}, "src/b.py:2:Needle end"),
        ({"pattern": "end$", "path": "src"}, "src/b.py:2:Needle end"),
        ({"pattern": "(?<=let )needle"}, "src/c.ts:1:let needle"),
        ({"pattern": "[[:upper:]]eedle"}, "src/b.py:2:Needle end"),
        ({"pattern": "needle", "path": "drop.log"}, "drop.log:1:needle"),
        ({"pattern": "needle", "path": "build"}, "build/out.py:1:needle"),
        ({"pattern": "needle", "path": "src", "glob": "*.py"}, "no matches"),
        ({"pattern": "café"}, "old.txt:1:café"),
        ({"pattern": "wide ok"}, "wide.txt:1:wide ok"),
        ({"pattern": "^x", "context": 5}, "src/b.py:\n1:x\n2-Needle end"),
        ({"pattern": "x|eedle", "path": "src", "output": "files"}, "src/b.py\nsrc/c.ts"),
        (
            {"pattern": "x|eedle", "path": "src", "output": "count"},
            "src/b.py:2\nsrc/c.ts:1\n[3 lines in 2 files]",
        ),
        ({"pattern": "needle", "glob": "build/*.py"}, "build/out.py:1:needle"),
        ({"pattern": "--files"}, "no matches"),
    ]
    assert [(each, (await nub.tool("grep", **each)).text) for each, _ in cases] == cases


@pytest.mark.usefixtures("tree")
async def test_glob(nub, project):
    cases = [
        ({"pattern": "*.py"}, ".hidden/a.py\nsrc/b.py"),
        ({"pattern": "src/**/*.{py,ts}"}, "src/b.py\nsrc/c.ts"),
        ({"pattern": "*.ts", "path": "src"}, "src/c.ts"),
        ({"pattern": f"{project.root}/src/*.ts"}, "src/c.ts"),
        ({"pattern": "app/[id]/*"}, "app/[id]/page"),
        ({"pattern": "./*.log"}, "keep.log"),
        ({"pattern": "*.log"}, "keep.log"),
        ({"pattern": "*.ts"}, "src/c.ts"),
        ({"pattern": "*.py", "path": "build"}, "build/out.py"),
        ({"pattern": "*.ts", "path": "src/c.ts"}, "src/c.ts"),
        ({"pattern": "link*"}, "linked\nsrc/linked"),
        ({"pattern": "src/**"}, "src/.gitignore\nsrc/b.py\nsrc/c.ts\nsrc/linked"),
        ({"pattern": "*", "path": "src/link-to-folder"}, ".hidden/a.py"),
        ({"pattern": "src/link-to-folder/**/*.py"}, ".hidden/a.py"),
        ({"pattern": "app/"}, "app/[id]/page"),
        ({"pattern": "build/**/*.py"}, "build/out.py"),
        ({"pattern": "src/deep/*.ts"}, NOTHING_IN_FOLDER),
        ({"pattern": "*git*"}, ".gitignore\nsrc/.gitignore"),
        ({"pattern": "{.env,leak,x,config}"}, "no files match"),
    ]
    assert [(each, (await nub.tool("glob", **each)).text) for each, _ in cases] == cases


@pytest.mark.usefixtures("tree")
async def test_the_users_own_ignore_rules_start_from_the_working_folder(nub, project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write(project.home / ".config/git/ignore", "/top\nsub/made/\n")
    for name in ("top/a", "sub/top/a", "sub/made/a"):
        project.write(name, "text\n")
    assert (await nub.tool("glob", pattern="a", path="sub")).text == "sub/top/a"
    assert (await nub.tool("grep", pattern="text", path="sub")).text == "sub/top/a:1:text"


@pytest.mark.usefixtures("tree")
async def test_grep_names_a_text_file_that_is_too_large(nub, project):
    os.truncate(project.write("big.csv", "rare\n" * 50_000), 2**26 + 1)
    os.truncate(project.write("big.bin", ""), 2**26 + 1)
    warning = "[not searched, as they are over 64 MiB (use bash): big.csv]"
    assert (await nub.tool("grep", pattern="rare")).text == f"no matches\n{warning}"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.usefixtures("tree")
async def test_a_name_that_is_not_utf8_is_not_passed_over_in_silence(nub, project):
    project.write(os.fsdecode(b"caf\xe9.md"), "rare\n")
    assert "names are not UTF-8" in (await nub.tool("grep", pattern="rare")).text
    assert "names are not UTF-8" in (await nub.tool("glob", pattern="*.md")).text


@pytest.fixture
def endless_ripgrep(project, tmp_path, monkeypatch):
    """A ripgrep that never ends, and that a wrapper script starts."""
    (tmp_path / "rg").write_text(f"#!/bin/sh\ncd '{project.root}'\nsleep 600\nexit\n")
    (tmp_path / "rg").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


@pytest.mark.usefixtures("endless_ripgrep")
def test_ripgrep_ends_when_nub_is_killed(project, endpoint):
    endpoint.script(call("grep", pattern="x"))
    nub = project.spawn(BIN / "nub", "-p", "go")
    wait_until(lambda: "sleep 600" in processes_in(project.root), "the search to start")
    nub.kill()
    wait_until(lambda: not processes_in(project.root), "every process to end")


async def test_a_pattern_cannot_leave_the_project_unasked(nub):
    assert "refused" in (await nub.tool("glob", pattern="../*")).text
    assert "outside the project" in nub.person.asked[0].title


async def test_results_are_bounded(nub, project):
    project.write("many", "hit\n" * 1000)
    project.write("long", "x" * 9000 + "rare" + "x" * 9000)
    assert (await nub.tool("grep", pattern="hit")).text.endswith(
        "narrow the pattern, path or glob]"
    )
    assert (await nub.tool("grep", pattern="hit", output="count")).text == "many:1000"
    text = (await nub.tool("grep", pattern="rare")).text
    assert "rare" in text
    assert len(text) < 300


async def test_mistakes_are_explained(nub):
    assert "not a valid regular expression" in (await nub.tool("grep", pattern="f(")).text
    assert "does not exist" in (await nub.tool("grep", pattern="x", path="nowhere")).text
