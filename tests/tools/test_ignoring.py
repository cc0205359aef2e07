"""Ignore files apply as git applies them, so git itself says what is right."""

import os
import random
import subprocess
import sys
import threading

import pytest

from nub_lsp.context.sources import find_sources
from nub_lsp.platform.processes import run_with_errors
from nub_lsp.workspace.copies.changes import changes_in
from nub_lsp.workspace.copies.layout import CopyLayout
from nub_lsp.workspace.copies.making import Original, make_copy
from nub_lsp.workspace.search.search import Search
from tests.support.waiting import program

FILES = ("a.py", "a.log", "1.log", "{a,b}.log", "src/b.py", "src/b.log", "src/a.log")
OWN_FILE = "[core]\nexcludesFile = rules\n"
LAYOUTS = {
    "a repository above ignores everything": {"../.gitignore": "*\n"},
    "a repository above excludes everything": {"../.git/info/exclude": "*\n"},
    "its own rules, below such a one": {"../.gitignore": "*\n", ".gitignore": "*.log\n"},
    "its own exclusions": {".git/info/exclude": "*.log\n"},
    "a comment in Latin-1": {".gitignore": b"# caf\xe9\n*.log\n!a.log\n"},
    "rules saved on Windows": {".gitignore": b"\xef\xbb\xbf*.log\r\nb.py\r\n"},
    "braces": {".gitignore": "{a,b}.log\n"},
    "a class of characters": {".gitignore": "[[:digit:]].log\n"},
    "three stars": {".gitignore": "***/a.log\n"},
    "letter case ignored": {".git/config": "[core]\nignoreCase\n", ".gitignore": "*.LOG\n"},
    "its own file of exclusions": {".git/config": OWN_FILE, "rules": "/src/b.log\n"},
    "which replaces the user's": {".git/config": OWN_FILE, "~/.config/git/ignore": "*.log\n"},
    "the user's, named by an included file": {
        "~/.gitconfig": "[include]\npath = more\n",
        "~/more": '[core]\nexcludesFile = "~/my rules"\n',
        "~/my rules": "*.log\n",
    },
    "a stray .git": {".gitignore": "*.log\n", "src/.git/stray": ""},
}


def git(folder, *arguments):
    return os.fsdecode(subprocess.check_output(["git", *arguments], cwd=folder))


def seen_by_git(folder, *patterns):
    options = ("-z", "--cached", "--others", "--exclude-standard")
    return sorted(git(folder, "ls-files", *options, *patterns).split("\0")[:-1])


async def seen_by_nub(folder):
    return names_of(await Search(folder, "", lambda _: True, {}).files(10_000), folder)


def names_of(paths, folder):
    return sorted(path.relative_to(folder).as_posix() for path in paths)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
async def test_every_user_of_the_walk_sees_what_git_sees(
    start_agent, project, monkeypatch, tmp_path, layout
):
    program("rg", "install ripgrep")
    for folder in (project.root.parent, project.root):
        git(folder, "init", "--quiet")
    for name, rules in layout.items():
        project.write(os.path.expanduser(name), rules)
    for name in FILES:
        project.write(name, "needle\n")
    seen = seen_by_git(project.root, "*.py", "*.log")
    assert "a.py" in seen

    project.permit('bash = "auto"')
    nub = start_agent(yes=True)
    assert (await nub.tool("glob", pattern="*.{py,log}")).text.split() == seen
    lines = [f"{name}:1:needle" for name in seen]
    assert (await nub.tool("grep", pattern="needle")).text.split() == lines
    with monkeypatch.context() as patch:
        patch.setattr("nub_lsp.workspace.search.ripgrep.installed", lambda _: None)
        assert (await nub.tool("grep", pattern="needle")).text.split() == lines
    sources = find_sources(project.root, lambda _: True)
    assert list(sources) == [name for name in seen if name.endswith(".py")]

    copy = CopyLayout(tmp_path / "copy")
    make_copy(Original(project.root, lambda _: True, {}), copy, False, threading.Event())
    assert [name for name in await seen_by_nub(copy.tree) if name in FILES] == seen
    assert changes_in(copy) == []

    await nub.tool("bash", command="rm *.py *.log src/*")
    await nub.ask("/undo")
    assert sorted(name for name in FILES if (project / name).exists()) == seen


NAMES = ("a", "b", "A", "ab", "a.b", "1", "é", "a b", "b ", "[a]", "{a,b}", "!a", "#a", "-", "]")
AWKWARD_NAMES = ("*", "a\\", "a\nb", "a\r", "?")
PIECES = (
    *("*", "*", "*", "?", "??", "a", "b", "B", ".", " ", "\\ ", "\\", "\\*", "\\A", "{a,b}", "["),
    *("[ab]", "[!a]", "[^a-b]", "[A-B]", "[A]", "[b-a]", "[]-a]", "[a-]", "[\\]]", "[é]", "[a/]"),
    *("[[:digit:]]", "[![:alpha:]]", "[[:upper:]1]", "[[:punct:][:space:]]", "[[:no:]]", "[[:a]"),
)


def random_rule(chance, names):
    def part():
        kind = chance.random()
        if kind < 0.4:
            return chance.choice(names)
        if kind < 0.55:
            return chance.choice(("**", "***"))
        # Before 2.52, git took `a**/b` for `a` and `**/b`, which its manual does not allow.
        return "".join(chance.choices(PIECES, k=chance.randint(1, 3))).replace("**", "*?*")

    body = "/".join(part() for _ in range(chance.choice((1, 1, 1, 2, 2, 3, 4))))
    start = chance.choice(("", "", "", "", "/", "!", "!", "!/", "\\", "#"))
    rule = start + body + chance.choice(("", "", "", "", "/", "  ", "\r"))
    return rule.replace("***", "**").replace("**", "*") if "\\**" in rule else rule


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or merge these names")
@pytest.mark.parametrize("seed", range(4))
async def test_random_rules_in_a_random_tree_hide_what_git_hides(project, seed):
    program("rg", "install ripgrep")
    chance = random.Random(seed)
    git(project.root, "init", "--quiet")
    git(project.root, "config", "core.excludesFile", ".git/more")
    ignores_case = seed % 2
    git(project.root, "config", "core.ignoreCase", str(ignores_case))
    names = [name for name in NAMES + AWKWARD_NAMES if not (ignores_case and name == "a")]
    folders = [project.root]
    for _ in range(200):
        path = chance.choice(folders) / chance.choice(names)
        if not path.exists() and chance.random() < 0.1:
            path.mkdir()
            folders.append(path)
        elif not path.exists():
            path.write_text("needle\n")
    tracked = chance.sample(seen_by_git(project.root), 5)
    git(project.root, "--literal-pathspecs", "add", "--", *tracked)
    places = [project / ".git/more", project / ".git/info/exclude"]
    places += [folder / ".gitignore" for folder in folders[:4]]

    for attempt in range(60):
        for place in places:
            rules = [random_rule(chance, names) for _ in range(chance.randrange(5))]
            place.write_bytes("\n".join(rules).encode())
        seen = seen_by_git(project.root)
        assert await seen_by_nub(project.root) == seen, [each.read_bytes() for each in places]
        if attempt % 10 == 0:
            found = await Search(project.root, "", lambda _: True, {}).counts("needle", 1_000, 1)
            with_needle = [name for name in seen if not name.endswith(".gitignore")]
            assert names_of(dict(found), project.root) == with_needle


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
async def test_a_plain_folder_in_a_home_that_ignores_everything_is_a_project(
    start_agent, project, home, rules
):
    git(home, "init", "-q")
    project.write(home / rules, "*\n!/.bashrc\n")
    folder = home / "code/app"
    for name in (".bashrc", "code/app/a.py", "code/app/src/b.py", "code/app/src/b.log"):
        project.write(home / name, "needle\n")
    project.write(folder / ".gitignore", "*.log\n")
    project.permit('bash = "auto"')
    nub = start_agent(cwd=folder, yes=True)
    assert (await nub.tool("grep", pattern="needle", output="files")).text == "a.py\nsrc/b.py"
    assert (await nub.tool("glob", pattern="src/*")).text == "src/b.py"
    await nub.tool("bash", command="rm a.py")
    await nub.ask("/undo")
    assert (folder / "a.py").exists()
    assert await seen_by_nub(home) == [".bashrc"]


async def test_a_folder_that_ignores_itself_is_searched_only_by_name(project):
    project.git("init", "-q")
    project.write(".venv/.gitignore", "# made by a tool\n*\n")
    project.write(".venv/lib/a.py", "")
    assert await seen_by_nub(project.root) == []
    assert await seen_by_nub(project / ".venv") == [".gitignore", "lib/a.py"]
    assert await seen_by_nub(project / ".venv/lib") == ["a.py"]


@pytest.mark.parametrize("place", [".", "src"])
async def test_a_list_of_the_only_files_that_count_holds_in_a_named_folder(project, place):
    project.git("init", "-q")
    project.write(f"{place}/.gitignore", "*\n!*/\n!*.py\n")
    for name in ("src/a.py", "src/a.o"):
        project.write(name, "")
    assert await seen_by_nub(project / "src") == seen_by_git(project / "src") == ["a.py"]


async def test_a_gitignore_that_is_a_link_is_not_read(project):
    project.write("rules", "a\n")
    project.write("a", "")
    (project / ".gitignore").symlink_to("rules")
    project.git("init", "-q")
    assert await seen_by_nub(project.root) == seen_by_git(project.root)


async def test_a_changed_setting_applies_to_the_next_search(project):
    project.git("init", "-q")
    project.git("config", "core.ignoreCase", "false")
    project.git("config", "include.path", "more")
    project.write(".git/info/exclude", "A\n")
    project.write("a", "")
    assert await seen_by_nub(project.root) == ["a"]
    project.write(".git/more", "[core]\nignoreCase = yes\n")
    assert await seen_by_nub(project.root) == []


async def test_a_repository_inside_has_only_its_own_rules_and_its_own_tracked_files(project):
    project.git("init", "-q")
    project.write(".git/info/exclude", "*.log\n")
    for name in ("a.log", "inner/a.log", "inner/a.tmp", "inner/tracked.tmp"):
        project.write(name, "")
    git(project / "inner", "init", "-q", "--separate-git-dir", str(project / ".git/inner"))
    project.write(".git/inner/info/exclude", "*.tmp\n")
    git(project / "inner", "add", "-f", "tracked.tmp")
    assert await seen_by_nub(project.root) == ["inner/a.log", "inner/tracked.tmp"]


async def test_a_private_copy_shows_tracked_files_and_those_of_a_repository_inside(
    project, tmp_path
):
    project.write(".gitignore", "lib/\n*.log\n")
    for name in ("lib/tracked.py", "lib/built.py", "lib/.env", "a.log", "inner/a.log"):
        project.write(name, "")
    for folder in (project.root, project / "inner"):
        git(folder, "init", "-q")
    project.git("add", "-f", "lib/tracked.py", "lib/.env")
    copy = CopyLayout(tmp_path / "copy")
    original = Original(project.root, lambda name: not name.endswith(".env"), {})
    make_copy(original, copy, False, threading.Event())
    assert await seen_by_nub(copy.tree) == [".gitignore", "inner/a.log", "lib/tracked.py"]
    assert changes_in(copy) == []
    assert not [path for path in copy.tree.glob(".git/info/*") if b".env" in path.read_bytes()]


async def test_a_tracked_file_counts_in_another_letter_case_where_git_ignores_that(project):
    project.git("init", "-q")
    project.git("config", "core.ignoreCase", "true")
    project.write(".git/info/exclude", "*.log\n")
    for name in ("Z/a.log", "b.log"):
        project.write(name, "")
    project.git("add", "-f", ".")
    (project / "Z").rename(project / "z")
    assert await seen_by_nub(project.root) == ["b.log", "z/a.log"]


async def test_a_worktree_has_the_exclusions_of_its_repository(project, tmp_path):
    project.git("init", "-q")
    project.git("commit", "-q", "--allow-empty", "-m", "first")
    project.git("worktree", "add", "-q", str(tmp_path / "tree"))
    project.write(".git/info/exclude", "b\n")
    for name in "ab":
        project.write(tmp_path / "tree" / name, "")
    assert await seen_by_nub(tmp_path / "tree") == ["a"]


@pytest.mark.parametrize("obstacle", ["PATH", "GIT_TEST_ASSUME_DIFFERENT_OWNER"])
async def test_ignore_files_apply_where_git_is_missing_or_refuses(project, monkeypatch, obstacle):
    project.git("init", "-q")
    project.write(".git/info/exclude", "b\n")
    project.write(".gitignore", "c\n")
    for name in "abc":
        project.write(name, "")
    project.git("add", "a")
    monkeypatch.setenv(obstacle, "1")
    assert await seen_by_nub(project.root) == [".gitignore", "a"]


@pytest.mark.parametrize("pointer", ["gitdir: gone", "gitdir: \0", ""])
async def test_a_damaged_git_file_stops_no_search(project, pointer):
    for name in (".git", "a/.git", "a/b"):
        project.write(name, pointer)
    assert await seen_by_nub(project.root) == ["a/b"]


async def test_ripgrep_does_not_read_what_is_ignored(project, monkeypatch):
    program("rg", "install ripgrep")
    project.write("top/.gitignore", "{a,b}\n*.log\n")
    for name in ("a", "{a,b}/a", "sub/[é].log"):
        project.write(f"top/{name}", "needle\n")
    outputs = []

    async def watched(*arguments):
        status, output, errors = await run_with_errors(*arguments)
        outputs.append(output)
        return status, output, errors

    monkeypatch.setattr("nub_lsp.workspace.search.ripgrep.run_with_errors", watched)
    await Search(project / "top", "", lambda _: True, {}).lines("needle", 10)
    assert outputs == [os.fsencode(f".{os.sep}a\0")]

    project.write("top/.gitignore", "/a\n*.log\n")  # the next search must not go by the old rules
    (match,) = await Search(project / "top", "", lambda _: True, {}).lines("needle", 10)
    assert match.path == project / "top/{a,b}/a"


async def test_the_files_of_search_tools_outrank_gits_and_may_have_braces(project):
    project.git("init", "-q")
    project.write(".ignore", ".*\n*.{js,map}\n!kept.log\n")
    project.write("src/.gitignore", "*.log\n!a.js\n")
    for name in ("a.js", "a.map", "a.log", "kept.log", "a.py"):
        project.write(f"src/{name}", "")
    project.git("add", "src/a.map")
    assert await seen_by_nub(project.root) == ["src/a.py", "src/kept.log"]


async def test_a_rule_of_many_stars_does_not_hold_up_a_search(project):
    project.write(".gitignore", "*a" * 40 + "*[b]\n" + "**/a/" * 20 + "[b]\n")
    names = ["a" * 80, "a/" * 40 + "c"]
    for name in names:
        project.write(name, "")
    assert await seen_by_nub(project.root) == sorted([".gitignore", *names])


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
    project.git("config", "core.fsmonitor", "touch ran; false")
    assert (await nub.tool("grep", pattern="needle")).text == "lib/tracked.py:1:needle"
    assert (await nub.tool("glob", pattern="*.py")).text == "lib/link.py\nlib/tracked.py"
    assert list(find_sources(project.root, lambda _: True)) == ["lib/tracked.py"]
    assert not (project / "ran").exists()
