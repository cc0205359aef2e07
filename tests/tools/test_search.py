import pytest

from tests.support.waiting import program

TREE = {
    ".gitignore": "build/\n*.log\n!keep.log\n/src/made.ts\nsrc/deep/*.ts\nold.py/\n",
    "src/made.ts": "needle\n",
    "src/deep/d.ts": "needle\n",
    "old.py/inner.py": "needle\n",
    ".git/config": "needle",
    ".hidden/a.py": "needle\n",
    ".env": "needle\n",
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
        ({"pattern": "^x", "context": 5}, "src/b.py:1:x\nsrc/b.py-2-Needle end"),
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
        ({"pattern": "link*"}, "linked"),
        ({"pattern": "*git*"}, ".gitignore\nsrc/.gitignore"),
        ({"pattern": "{.env,leak,x,config}"}, "no files match"),
    ]
    assert [(each, (await nub.tool("glob", **each)).text) for each, _ in cases] == cases


async def test_a_pattern_cannot_leave_the_project_unasked(nub):
    assert "refused" in (await nub.tool("glob", pattern="../*")).text
    assert "outside the project" in nub.person.asked[0].title


async def test_results_are_bounded(nub, project):
    project.write("many", "hit\n" * 1000)
    project.write("long", "x" * 9000 + "rare" + "x" * 9000)
    assert (await nub.tool("grep", pattern="hit")).text.endswith(
        "narrow the pattern, path or glob]"
    )
    text = (await nub.tool("grep", pattern="rare")).text
    assert "rare" in text
    assert len(text) < 300


async def test_mistakes_are_explained(nub):
    assert "not a valid regular expression" in (await nub.tool("grep", pattern="f(")).text
    assert "does not exist" in (await nub.tool("grep", pattern="x", path="nowhere")).text
