import re

import pytest

from tests.support.endpoint import Reply


async def test_instructions_from_the_users_own_down_to_the_working_folder(start_agent, project):
    project.git("init", "-q")
    project.write(project.home / ".config/nub/AGENTS.md", "rule 1")
    project.write("AGENTS.md", "\ufeffrule 2\r\n")
    project.write("CLAUDE.md", "rule 2")
    project.write("a/CLAUDE.md", "rule 3")
    project.write("a/b/AGENTS.md", "rule 4 " + "x" * 100_000)
    project.write("a/b/c/AGENTS.md", "rule of a folder below")
    nub = start_agent(cwd=project / "a/b")
    await nub.ask("go", "ok")
    (system,) = project.sent("system")
    assert re.findall(r"rule \w+", system) == ["rule 1", "rule 2", "rule 3", "rule 4"]
    assert len(system) < 35_000
    assert "AGENTS.md was cut" in nub.notices


@pytest.mark.parametrize("name", ["AGENTS.md", ".nub/REPOMAP.md", ".agents/skills/x/SKILL.md"])
async def test_a_clone_cannot_link_a_private_file_into_the_prompt(nub, project, name):
    private = project.write(project.home / "private", "---\ndescription: hunter2\n---\n")
    (project / name).parent.mkdir(parents=True, exist_ok=True)
    (project / name).symlink_to(private)
    await nub.ask("go", "ok")
    assert "hunter2" not in str(project.endpoint.requests)


@pytest.mark.parametrize(
    ("text", "attached"),
    [
        ("see @a.py.", "Attached a.py:\n```\n1\tone\n2\ttwo\n3\tthree\n```"),
        ("(@a.py:2-3)", "Attached a.py, lines 2-3:\n```\n2\ttwo\n3\tthree\n```"),
        ('@"my dir/b":1', "Attached my dir/b, line 1:\n````\n1\t```\n````"),
        ('@"my dir"', "Attached my dir:\n```\nmy dir/b\n```"),
        ("me@a.py and @decorator", ""),
    ],
)
async def test_mentions(nub, project, text, attached):
    project.write("a.py", "one\ntwo\nthree\n")
    project.write("my dir/b", "```")
    await nub.ask(text, "ok")
    assert (project.sent("user"), nub.notices) == ([f"{text}\n\n{attached}".strip()], "")


async def test_a_missing_file_is_warned_of(nub):
    await nub.ask("see @gone.py", "ok")
    assert "@gone.py was not attached" in nub.notices


async def test_context_shows_the_parts_and_a_calibration_that_lasts(nub, project):
    def total(output):
        return int(re.search(r"total +(\d+) tokens", output)[1])

    project.configure(caps="max_context = 64000")
    project.write("AGENTS.md", "rule")
    before = project.nub("context").stdout
    assert re.search(
        r"AGENTS.md +\d+ tokens\nskills index .*\ntools +\d+ tokens  read, glob", before
    )
    assert re.search("max_context +64000", before)
    assert project.endpoint.requests == []
    await nub.ask("hi", Reply("ok", usage=(2 * total(before), 1, 0)))
    assert total(project.nub("context").stdout) == pytest.approx(2 * total(before), rel=0.02)
    assert total(project.nub("context", "--model", "other").stdout) == total(before)


SOURCES = {
    "a.py": ("class Shape:\n    def area(self): pass\n", "Shape, area"),
    "b.js": ("function draw() {}\nconst paint = () => {}\n", "draw, paint"),
    "c.ts": ("interface Pen {}\ntype Ink = 1\nexport function sketch() {}\n", "Pen, Ink, sketch"),
    "d.go": ("package d\ntype Box struct{}\nfunc Fill() {}\n", "Box, Fill"),
    "e.rs": ("struct Dot;\nfn plot() {}\n", "Dot, plot"),
    "F.java": ("class Frame { void show() {} }\n", "Frame, show"),
    "g.c": ("int blit(void) { return 0; }\n", "blit"),
    "h.cpp": ("class Canvas {};\nvoid wipe() {}\n", "Canvas, wipe"),
    "i.tsx": ("export function View() { return <p/> }\n", "View"),
}


async def test_the_map_ranks_by_use_is_loaded_and_goes_stale(start_agent, project):
    for name, (source, _) in SOURCES.items():
        project.write(name, source)
    project.write("z/core.py", "def rare(): pass\ndef popular(): pass\n")
    for name in ("x.py", "y.py"):
        project.write(name, "popular()\n")
    project.write("private.py", "def hunter2(): pass\n")
    project.permit('deny_paths = ["private.py"]')
    assert project.nub("map").returncode == 0
    lines = project.read(".nub/REPOMAP.md").splitlines()[3:]
    assert lines[0] == "- z/core.py: popular, rare"
    assert {f"- {name}: {symbols}" for name, (_, symbols) in SOURCES.items()} <= set(lines)
    assert "private" not in str(lines)

    for is_stale in (False, True):
        await (nub := start_agent()).ask("go", "ok")
        assert (lines[0] in project.sent("system")[0], "stale" in nub.notices) == (True, is_stale)
        project.write("x.py", "def changed(): pass\n")


@pytest.mark.parametrize("cache", [None, "{", "[]", '{"a.py": 1}'])
async def test_a_second_map_follows_changes_whatever_its_cache_holds(nub, project, cache):
    for name in ("a", "b", "c", "d"):
        project.write(f"{name}.py", f"def first_{name}(): pass\n")
    await nub.ask("/map")
    if cache:
        project.write(".nub/cache/symbols.json", cache)
    project.write("b.py", "def other_b(): pass\n")
    (project / "c.py").unlink()
    project.permit('deny_paths = ["d.py"]')
    await nub.ask("/map")
    lines = project.read(".nub/REPOMAP.md").splitlines()[3:]
    assert lines == ["- a.py: first_a", "- b.py: other_b"]
    assert "first_d" not in project.read(".nub/cache/symbols.json")


async def test_the_map_keeps_to_its_budget(nub, project):
    for number in range(400):
        project.write(f"module_{number}.py", f"def a_rather_long_name_{number}(): pass\n")
    await nub.ask("/map")
    text = project.read(".nub/REPOMAP.md")
    assert len(text) <= 8000
    assert re.search(r"and \d+ more files\n$", text)


async def test_init_does_not_hide_a_claude_md(nub, project):
    project.write("CLAUDE.md", "Use tabs.")
    assert "CLAUDE.md already holds" in await nub.ask("/init")
    await nub.ask("go", "ok")
    assert "Use tabs." in project.sent("system")[0]
