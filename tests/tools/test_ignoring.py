"""Ignore files apply as git applies them, so git itself says what is right."""

import subprocess

import pytest

from nub_lsp.workspace.search.cached_walk import RepeatedWalk
from tests.support.waiting import program

LAYOUTS = {
    "a repository above ignores everything": {"../.gitignore": "*\n"},
    "a repository above excludes everything": {"../.git/info/exclude": "*\n"},
    "its own rules, below such a one": {"../.gitignore": "*\n", ".gitignore": "*.log\n"},
    "its own exclusions": {".git/info/exclude": "*.log\n"},
    "a comment in Latin-1": {".gitignore": b"# caf\xe9\n*.log\n!a.log\n"},
    "rules saved on Windows": {".gitignore": b"\xef\xbb\xbf*.log\r\nb.py\r\n"},
}


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True)


@pytest.mark.parametrize("has_ripgrep", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
async def test_searches_and_checkpoints_see_what_git_sees(
    start_agent, project, monkeypatch, layout, has_ripgrep
):
    for folder in (project.root.parent, project.root):
        git(folder, "init", "--quiet")
    for name, rules in layout.items():
        project.write(name, rules)
    for name in ("a.py", "a.log", "src/b.py", "src/b.log"):
        project.write(name, "needle\n")
    seen = git(project.root, "ls-files", "--others", "--exclude-standard", "*.py", "*.log").split()
    assert "a.py" in seen
    if has_ripgrep:
        program("rg", "install ripgrep")
    else:
        monkeypatch.setenv("PATH", str(project.home))

    nub = start_agent()
    assert (await nub.tool("glob", pattern="*.{py,log}")).text.split() == seen
    found = (await nub.tool("grep", pattern="needle")).text
    assert found.split() == [f"{name}:1:needle" for name in seen]
    walked = {path for path, _ in RepeatedWalk().entries_below(project.root, [], set())}
    sources = {path for path in walked if path.endswith((".py", ".log"))}
    assert sources == {str(project / name) for name in seen}


async def test_a_tracked_file_is_searched_although_a_rule_names_it(nub, project):
    project.git("init", "-q")
    project.write(".gitignore", "lib/\n")
    for name in ("lib/tracked.py", "lib/untracked.py", "lib/gone.py", "lib/.env", "../outside"):
        project.write(name, "needle\n")
    (project / "lib/link.py").symlink_to("../../outside")
    project.git("add", ".gitignore")
    assert (await nub.tool("grep", pattern="needle")).text == "no matches"
    project.git("add", "-f", "lib/tracked.py", "lib/gone.py", "lib/link.py", "lib/.env")
    (project / "lib/gone.py").unlink()
    assert (await nub.tool("grep", pattern="needle")).text == "lib/tracked.py:1:needle"
    assert (await nub.tool("glob", pattern="*.py")).text == "lib/tracked.py"
