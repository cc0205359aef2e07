import pytest

from tests.support.endpoint import call

CHECKS = """
[[check]]
paths = ["src/**/*.py"]
run = "echo py >> ../runs; ! grep -r BUG src"

[[check]]
paths = ["*.md"]
run = "echo md >> ../runs"
"""


def write(path, content):
    return call("write", path=path, content=content)


def runs(project):
    return project.read("../runs").split()


@pytest.fixture(autouse=True)
def checks(project):
    project.configure(CHECKS)


async def test_those_for_the_changed_files_run_once_each(nub, project):
    await nub.ask("go", [write("src/a.py", ""), write("src/b/c.py", "")], write("x", ""), "ok")
    await nub.ask("only talk", "ok")
    assert runs(project) == ["py"]
    assert nub.notices == "PASS echo py >> ../runs; ! grep -r BUG src"


async def test_a_commands_changes_count_too(start_agent, project):
    await start_agent(yes=True).tool("bash", command="touch notes.md")
    assert runs(project) == ["md"]


async def test_a_failure_goes_back_to_the_model(nub, project):
    first = [write("src/a.py", "BUG"), write("a.md", "")]
    await nub.ask("go", first, "done", write("src/a.py", "fine"), "done now")
    assert "src/a.py:BUG" in project.sent("user")[-1]
    assert [line[:4] for line in nub.notices.splitlines()] == ["FAIL", "PASS", "PASS"]
    assert runs(project) == ["py", "md", "py"]


def test_the_rounds_are_bounded_and_red_is_exit_1(project, endpoint):
    endpoint.script(*(step for n in range(9) for step in (write("src/a.py", f"BUG {n}"), "done")))
    done = project.nub("-p", "go")
    assert (done.returncode, runs(project)) == (1, ["py"] * 3)
    assert done.stderr.splitlines()[-1].startswith("error: checks fail: echo py")


async def test_a_model_that_gives_up_ends_the_turn_red(nub, project):
    assert (
        "checks fail"
        in (await nub.attempt("go", write("src/a.py", "BUG"), "done", "I can't")).error
    )
    assert runs(project) == ["py"]


async def test_check_runs_them_all_without_a_model(nub, project, endpoint):
    project.write("src/a.py", "")
    assert "PASS" in await nub.ask("/check")
    project.write("src/a.py", "BUG")
    assert (await nub.attempt("/check")).reason == "error"
    assert (runs(project), endpoint.requests) == (["py", "md"] * 2, [])


async def test_they_obey_deny_bash_and_need_trust(start_agent, project):
    project.configure(f'{CHECKS}\n[permissions]\ndeny_bash = ["echo*"]')
    project.write(".nub/config.toml", '[[check]]\nrun = "touch ../runs"')
    nub = start_agent(attended=False)
    assert (await nub.attempt("go", write("a.md", ""), "done")).reason == "error"
    assert "deny_bash" in nub.notices
    assert 'skipped check = "touch ../runs"' in nub.notices
    assert not (project / "../runs").exists()


async def test_what_a_job_changes_between_calls_counts_too(start_agent, project, endpoint):
    def let_it_write(request):
        project.write("../go", "")
        return call("job", id=1, timeout=30)

    job = "until [ -e ../go ]; do sleep 0.01; done; touch late.md"
    await start_agent(yes=True).ask(
        "go", call("bash", command=job, background=True), let_it_write, "ok"
    )
    assert runs(project) == ["md"]
