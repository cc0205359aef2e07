"""`/review` sends every change, or names what it leaves out."""

import pytest


@pytest.fixture(autouse=True)
def repository(project):
    project.git("init", "-q")


@pytest.mark.parametrize(("files", "lines"), [(30, 100), (1, 3000)])
async def test_a_large_review_is_done_in_parts(nub, project, files, lines):
    project.configure(caps="max_context = 1000000")
    for file in range(files):
        project.write(f"f{file}.py", "".join(f"v{file}_{n} = {'1' * 60}\n" for n in range(lines)))
    await nub.ask("/review", "f0.py:1: first", "f0.py:2: second")
    sent = str(project.sent("user"))
    assert "part 2 of 2" in sent
    assert sent.count("1" * 60) == files * lines
    findings = [event for event in nub.events if hasattr(event, "findings")][-1].findings
    assert [each.message for each in findings] == ["first", "second"]


async def test_what_is_left_out_is_named(nub, project):
    project.write("image.bin", b"\0\1\2")
    project.write("bundle.js", "x" * 200_000)
    project.write(".env", "A=1")
    assert "no other" in await nub.ask("/review")
    assert all(name in nub.notices for name in ("image.bin", "bundle.js", ".env"))


async def test_a_project_below_the_repositorys_root_is_reviewed(start_agent, project):
    project.write("app/.nub/config.toml", "")
    project.write("app/a.py", "changed = 1\n")
    await start_agent(cwd=project / "app").ask("/review", "no findings")
    assert "+changed = 1" in str(project.sent("user"))
