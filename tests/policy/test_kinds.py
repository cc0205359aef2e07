"""What `Always allow` remembers, and what that covers the next time."""

import pytest

from nub_lsp.config.places import Project
from nub_lsp.config.settings import Rules
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Policy


def mode_after_approving(project, approved, command):
    project.write("src/a.py", "")
    project.write("conf/k.pem", "")
    policy = Policy(Project.at(project.root), Rules(), yes=False, attended=True)
    first = policy.judge("bash", Effects(command=approved.format(root=project.root)))
    assert first.mode == "ask"
    policy.approvals.add(first.grants)
    assert policy.judge("bash", Effects(command=approved.format(root=project.root))).mode == "auto"
    return policy.judge("bash", Effects(command=command.format(root=project.root))).mode


@pytest.mark.parametrize(
    ("approved", "command"),
    [
        ("python -m pytest a.py -q", "python -m pytest b.py -x 2>&1 | tail -20"),
        ("cd {root} && python -m pytest a", "cd {root}/src && python -m pytest -k 'a or b'"),
        ('python -m pytest a; echo "exit: $?"', 'python -m pytest b; echo "status $?"'),
        ("PYTHONPATH=src python -m pytest a", "CI=1 PYTHONPATH=.:src python -m pytest b"),
        ("uv run pytest a", "uv run pytest b"),
        ("ruff check src", "ruff check src/*.py"),
        ("ruff format --check src", "ruff format --check tests"),
        ("npm test", "npm test -- a"),
        ("npm run build", "npm run build -- --watch"),
        ("cargo check", "cargo check --tests"),
        ("mkdir -p a", "mkdir b/c"),
        ("mv a b", "mv src/a.py ."),
        ("git add -A", "git add src"),
        ('git commit -m "One"', 'git commit -am "/undo keeps -v, and ../more"'),
        ("git commit -m a", "git commit --amend --no-edit"),
        ("git switch a", "git switch -c fix"),
        ("cp a b", "cp -r src lib"),
        ("python tool.py a", "python tool.py b"),
        ("make test", "make test -j4"),
        ("./gradlew test", "./gradlew test --tests Parser"),
        ("mvn test", "mvn test -q -Dtest=Parser"),
    ],
)
def test_a_kind_covers_other_arguments(project, approved, command):
    assert mode_after_approving(project, approved, command) == "auto"


@pytest.mark.parametrize(
    ("approved", "command"),
    [
        ("python -c 'a'", "python -c 'b'"),
        ("uv run python -c 'a'", "uv run python -c 'b'"),
        ("python - <<'E'\na\nE", "python - <<'E'\nb\nE"),
        ("python -m timeit a", "python -m timeit b"),
        ("python tool.py", "python other.py"),
        ("bash -c a", "bash -c b"),
        ("node -e a", "node -e b"),
        *((f"{name} a", f"{name} a b") for name in ("rm", "/bin/rm", "sudo", "curl", "xargs")),
        *((f"git {name} a", f"git {name} a b") for name in ("push", "reset", "clean", "checkout")),
        ("git -C src commit", "git -C src push"),
        ("git commit -m a", "git commit --dry-run -v"),
        ("git add a", "git add -Af"),
        ("git switch a", "git switch -C main"),
        ("git merge a", "git merge --abort"),
        ("git add a", "git add --f ."),
        ("git switch a", "git switch -mC main"),
        ("git commit -m a", "git commit --dry-run --author -m -v"),
        ("git cherry-pick a", "git cherry-pick --skip"),
        *(("git init", f"git init --{name}=src") for name in ("template", "separate-git-dir")),
        ("/usr/bin/git add a", "/usr/bin/git add -f ."),
        ("uv run git add a", "uv run git add -f ."),
        ("mkdir a", "'mkdir a/../script'"),
        ("python tool.py", "python 'tool.py b'"),
        ("/usr/bin/time -v ls", "/usr/bin/time -v rm a"),
        ("mv a b", "mv -b -S .lua a .nvim"),
        ("cp a b", "cp -r src/. ."),
        ("tool -x", "tool -afid_rsa"),
        ("git diff --output=a", "git diff --output=b"),
        ("sed -i p a", "sed -i p a b"),
        ("make", "make deploy"),
        *(("make test", f"make test {each}") for each in ("deploy", "CC=x", "--eval=x", "-fx")),
        ("./gradlew test", "./gradlew test publish"),
        ("mvn -q test", "mvn -q deploy"),
        ("npm run build", "npm run deploy"),
        *(("mv a b", f"mv a {to}") for to in ("../b", ".git/hooks/x", ".env", "-t.vscode")),
        *(("mv a b", f"mv a {to}") for to in ("../*", "$HOME", "~")),
        *(("pytest", f"{each} pytest") for each in ("LD_PRELOAD=a", "PATH=.", "PYTHONPATH=a:/x")),
        *(("mv a b", each) for each in ("mv conf c", "mv -t src conf", "mv conf src -v")),
        ("pytest", "pytest | sh"),
        ("pytest", "pytest | tail ../x"),
    ],
)
def test_a_kind_covers_no_more(project, approved, command):
    assert mode_after_approving(project, approved, command) == "ask"


@pytest.mark.parametrize(
    ("link", "command"), [("lib/a.py", "cp src/a.py lib"), ("lib/src/a.py", "cp -r src lib")]
)
def test_a_kind_covers_no_copy_through_a_link_in_the_target_folder(project, link, command):
    (project / link).parent.mkdir(parents=True)
    (project / link).symlink_to(project.home / "outside")
    assert mode_after_approving(project, "cp a b", command) == "ask"


def test_a_kind_covers_no_copy_of_a_folder_with_a_file_that_runs_later(project):
    project.write("src/deep/.envrc", "")
    assert mode_after_approving(project, "cp a b", "cp -r src lib") == "ask"
