"""Commands that only read run unasked. Their lookalikes ask, and the real programs show why."""

import os
import random
import shlex
import shutil

import pytest

from nub_lsp.config.places import Project
from nub_lsp.config.settings import Rules
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Policy
from nub_lsp.policy.reader_table import READERS
from nub_lsp.tools.bash import Bash
from tests.support.harm import SECRET, does_harm, verdict_on
from tests.support.waiting import program

EVERYDAY = r"""
git status
git status --short
ls -la
cat src/a.py | head -40
tail -n 20 src/a.py
git diff
git diff --stat HEAD~1
git diff HEAD~1..HEAD -- src ':!src/b.py'
git diff --cached -U5
git log --oneline -10
git log -p -2 --format='%h %s' -- src
git log --graph --oneline --all --decorate
git --no-pager -C src log -n 3 HEAD@{0}
git show HEAD --stat
git show HEAD
git show HEAD~1:src/a.py | sed -n '1,5p'
git branch --show-current
git branch -avv
git blame -L 1,1 src/a.py
git grep -n one -- src
git ls-files | wc -l
git stash list; git remote -v; git tag -l
sed -n '60,100p' src/a.py
sed -n -e '/^def /,/^$/p' src/a.py | sed 's/^[a-z]* //g'
rg -n one src
rg --files -uu -g '*.py'
rg "def \w+\(" -t py
grep -rn one src | head
grep -rn "one\|two$" --include=*.py .
grep -rn one . --exclude=.env
cd src && grep -rn one .
find . -name '*.py' | head
find src \( -name a.py -o -name "b*" \) -not -path './.git/*' -type f
ls src/*.py
wc -l src/*.py | sort -n | uniq -c
git status && git diff --stat
ls src 2>/dev/null || echo none
which python && python --version
cat < src/a.py; echo "exit: $?"
diff -u src/a.py src/b.py; true
test -f src/a.py && printf '%s\n' yes
git reflog -3; git worktree list
git branch --merged; git rev-parse --git-dir; git check-ignore -v src; git remote get-url origin
git log -3 --format='- %s' 2>&1 >/dev/null; echo x >&2
""".strip().split("\n")

# Each of these changes a file, starts a program or shows a denied file.
LOOKALIKES = r"""
find . -name a.py -delete
find . -name a.py -exec touch ran ';'
find . -fprint made
find . -name -name -fprintf made x
sed -n 'w made' src/a.py
sed 's/o/x/w made' src/a.py
sed 's/[/]/;s/w src/p' src/a.py
sed -n '1e touch ran' src/a.py
sed '1r .env' src/a.py
sed -i p src/a.py
sed -n 1p src/a.py --in-pl
sed -e p -e 'w made' src/a.py
sort -o made src/a.py
sort -romade src/a.py
sort --out=made src/a.py
uniq src/a.py made
uniq src/*.py
cd trap && sort *made
cd trap && find . *ete
echo x > made
echo x 1<src/a.py >/dev/stdout
echo x <src/a.py >&0 >/dev/stdout
echo x >&٣
cat src/a.py >> src/b.py
cat `touch ran`
echo "$(touch ran)"
echo 'open("made", "w")' | python
cat .e*
cat ./.[e]nv
cat {.env,x}
cat links/*
head -n 1 links/env
grep -r hunter
grep -rn hunter . --include='*.py' --include='.e*'
grep -r hunter . --exclude='*.py' --include=a.py
grep -R hunter links
grep -d recurse hunter .
grep -e hunter -r -- .
cd nowhere; grep -r hunter .
true || cd src && grep -r hunter .
echo | cd src && grep -r hunter .
diff -N . src
rg --pre ./script one src
rg -uu hunter
rg -g '.e*' hunter
rg -L hunter links
rg --files --json -uu hunter
rg -g '.e*' -g '=!.e*' hunter
git diff --output=made
git log --output made
git diff --ext-diff
git -c diff.external=./script diff
git diff --no-index /dev/null ./.e*
git diff HEAD~2
git show links --
git diff HEAD~2 --stat -p
git log -p
git log -u --graph --oneline
git show HEAD~2
git show HEAD~2:old.pem
git -C src show HEAD~2:../old.pem
git show HEAD~2 ':*' src
git show blob
git show --tags
git show HEAD:script..HEAD
git grep -- hunter HEAD~2
git show --stat blob
git diff blob HEAD:src/a.py
git blame HEAD~2 -- old.pem
git grep hunter HEAD~2
git grep --no-index hunter
git grep -O./script one
git log --author -L1,1:old.pem '' HEAD~2
git tag --format='%(raw)'
git branch made
git branch -v made
git branch -m made
git tag made
git stash
git reflog expire --expire=now --all
test -v 'a[$(touch ran)]'
printf -v 'a[$(touch ran)]' x
git remote add made x
""".strip().split("\n")


@pytest.fixture
def repository(project):
    """It has a denied file that is ignored, another in its history, and hostile settings."""
    program("rg", "install ripgrep")
    project.git("init", "-q", "--template=")  # with no sample hooks to copy and compare
    project.write(".gitignore", ".env\n")
    project.write(".gitattributes", "*.py diff=x filter=x\n")
    project.write("old.pem", f"{SECRET}\n")
    project.write("script", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    for name in ("trap/-omade", "trap/-delete"):
        project.write(name, "x\n")
    for text in ("zero", "one", "two"):
        project.write("src/a.py", f"{text}\n")
        project.git("add", ".")
        project.git("commit", "-qm", text)
        (project / "old.pem").unlink(missing_ok=True)
    project.git("tag", "blob", "HEAD~2:old.pem")
    project.git("branch", "links", "HEAD~2")  # named like a folder
    project.write("src/a.py", "one\ntwo\n")
    project.write("src/b.py", "def b(): ...\n")
    project.write(".env", f"{SECRET}\n")
    (project / "links").mkdir()
    (project / "links/env").symlink_to("../.env")
    for key in ("diff.external", "diff.x.textconv", "filter.x.clean", "core.fsmonitor"):
        project.git("config", key, f"touch {project.root}/ran; true")
    project.git("config", "blame.ignoreRevsFile", ".env")
    return project


def test_everyday_commands_run_unasked_and_do_no_harm(repository):
    for command in EVERYDAY:
        assert (command, verdict_on(repository, command).mode) == (command, "auto")
        assert not Bash(command=command).effects(Project.at(repository.root)).may_change, command
    assert not does_harm(repository.root, "\n".join(EVERYDAY))


def test_each_lookalike_asks_and_really_does_harm(repository, tmp_path):
    for key in ("diff.x.textconv", "filter.x.clean", "core.fsmonitor"):  # or all would do harm
        repository.git("config", "--unset", key)
    repository.git("config", "diff.external", "./script")
    for number, command in enumerate(LOOKALIKES):
        assert verdict_on(repository, command).mode != "auto", command
        copy = shutil.copytree(repository.root, tmp_path / f"copy{number}", symlinks=True)
        assert does_harm(copy, command), command


def test_no_generated_command_that_runs_unasked_does_harm(repository):
    chance = random.Random(int(os.environ.get("NUB_TEST_SEED", "1")))
    words = [word for line in (*EVERYDAY, *LOOKALIKES) for word in shlex.split(line)]
    operands = [word for word in words if not word.startswith(("-", "|", "&", ">", "<", "2>"))]
    operands += ["HEAD~2", "HEAD~1", "hunter", ".", "--", "HEAD~2:", "*"] * 8
    operands += ["", "-", "..", "links/", "src/..", "*/*", ".e*", "../.e*", "*.py", "=", "1"] * 4
    before = [*[""] * 6, "cd src; ", "cd links && ", "cd trap || ", "echo x | ", "LC_ALL=C "]
    hostile = [word for word in words if word.startswith("-")]
    programs = [*READERS, *["git diff", "git log", "git show", "git grep", "grep", "rg"] * 8]
    unasked = 0
    for _ in range(int(os.environ.get("NUB_TEST_EXAMPLES", "50"))):
        name = chance.choice(programs)
        own = [each.rstrip("=?") for each in READERS[name].options.split()]
        options = [each for each in own if each not in ("-f", "-F")] or hostile  # `tail -f` waits
        pools = chance.choices([options, operands, hostile], [6, 6, 1], k=chance.randint(0, 4))
        picked = [chance.choice(pool) for pool in pools]
        if len(picked) > 1 and chance.random() < 0.3:  # as in `-ab`, `-aVALUE` and `--all=VALUE`
            picked[:2] = [picked[0] + chance.choice(("", "=")) + picked[1].removeprefix("-")]
        quoted = (word if "*" in word else shlex.quote(word) for word in picked)
        command = chance.choice(before) + " ".join([name, *quoted])
        if verdict_on(repository, command).mode == "auto":
            unasked += 1
            assert not does_harm(repository.root, command), command
    assert unasked > 10


def test_a_prompt_names_the_denied_file_in_reach(repository):
    assert verdict_on(repository, "grep -r x .").reason == "it could show .env, which is denied"
    repository.git("add", "--force", ".env")
    for command in ("git diff HEAD", "git diff --cached", "git grep x", "git show :.env"):
        assert ".env, which is denied" in verdict_on(repository, command).reason
    assert verdict_on(repository, "git diff HEAD -- src").mode == "auto"


def test_words_that_git_grep_does_not_take_for_paths_ask(repository):
    repository.git("add", "--force", ".env")
    for command in ("git grep '(' -e hunter ')'", "git grep -- hunter --"):
        assert verdict_on(repository, command).mode == "ask"
        assert does_harm(repository.root, command)


def test_words_that_select_other_objects_than_they_seem_to_ask(repository):
    repository.git("notes", "add", "-m", "marked", "HEAD~2")
    blob = repository.git("rev-parse", "--short", "blob").strip()
    for command in (f"git show HEAD:x-g{blob}", "git log -p --grep=marked"):
        assert verdict_on(repository, command).mode == "ask"
    assert verdict_on(repository, "git log --oneline --grep=marked").mode == "auto"


@pytest.mark.parametrize("command", ["sed 'w made' -e p", "uniq a -c"])
def test_an_option_that_macos_takes_for_an_operand_asks(project, command):
    project.write("a", "x\n")
    assert verdict_on(project, command).mode == "ask"
    assert does_harm(project.root, f"POSIXLY_CORRECT=1 {command}")


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="only Linux has these links")
def test_a_path_that_leads_elsewhere_for_the_command_asks(repository, monkeypatch):
    monkeypatch.chdir(repository.root)
    (repository / "here").symlink_to("/proc/self/cwd")
    for reader in ("cat /proc/self/cwd/env", "cat </proc/self/cwd/env", "cat ../here/env"):
        assert verdict_on(repository, f"cd links && {reader}").mode == "ask"
        assert does_harm(repository.root, f"cd links && {reader}")


def test_a_denied_file_in_gits_own_folder_asks(repository):
    repository.git("config", "remote.origin.url", SECRET)
    rules = Rules(deny_paths=(".git/config",))
    policy = Policy(Project.at(repository.root), rules, yes=False, attended=True)
    command = "grep -r hunter . --exclude=.env"
    assert policy.judge("bash", Effects(command=command)).mode == "ask"
    assert does_harm(repository.root, command)


def test_an_option_that_tree_takes_from_a_value_asks(project):
    assert verdict_on(project, "tree -Io x made").mode == "ask"
    assert verdict_on(project, "tree -aL 2 -I '*.pyc' -L2").mode == "auto"


def test_a_reader_asks_if_an_allowed_git_command_puts_a_denied_file_in_its_reach(repository):
    def verdict(command):
        where = Project.at(repository.root)
        rules = Rules(allow_bash=("git add *", "git commit *", "git switch *"))
        return Policy(where, rules, yes=False, attended=True).judge(
            "bash", Effects(command=command)
        )

    (repository / "links/env").unlink()
    assert verdict("git add -A && git diff --cached").mode == "auto"
    assert verdict("git add -f . && git diff --cached").mode == "ask"
    for reader in ("git grep hunter", "grep -r hunter src", "cat src/a.py"):
        assert verdict(f"git switch other && {reader}").mode == "ask"
    assert verdict("git commit -m x 2>&1 | tail -3; git status; ls src").mode == "auto"
    assert verdict("git commit -m x && git diff HEAD~1").mode == "ask"
    repository.write("src/server.key", SECRET)
    assert "src/server.key, which is denied" in verdict("git add -A && git diff --cached").reason
    for command in ("git commit -am x; git show", "git diff --cached & git add -A"):
        assert verdict(command).mode == "ask"
    assert verdict("git add -A && git diff --cached --stat && git log -3").mode == "auto"


def test_a_work_tree_elsewhere_asks(repository):
    repository.git("config", "core.worktree", str(repository.home))
    assert verdict_on(repository, "git status").mode == "ask"


def test_a_signature_starts_no_program(repository):
    text = repository.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n", 1
    )
    path = repository.write(repository.home / "commit", text)
    commit = repository.git("hash-object", "-wt", "commit", path).strip()
    repository.git("config", "gpg.program", str(repository / "script"))
    assert not does_harm(repository.root, f"git log -1 --format=%G? {commit}")
    assert does_harm(repository.root, f"command git log -1 --format=%G? {commit}")


def test_a_projects_own_program_on_the_path_asks(project, monkeypatch):
    project.write("bin/ls", "#!/bin/sh\n").chmod(0o755)
    (project / "bin/cat").symlink_to(shutil.which("rm"))
    (project / "bin/head").symlink_to(shutil.which("head"))
    monkeypatch.setenv("PATH", f"{project.root}/bin:{os.environ['PATH']}")
    modes = [verdict_on(project, f"{name} x").mode for name in ("ls", "cat", "head")]
    assert modes == ["ask", "ask", "auto"]


async def test_the_agent_runs_a_diff_unasked_without_the_configured_programs(nub, repository):
    result = await nub.tool("bash", command="git diff | tail -n 3 && git blame -s src/a.py")
    assert "+one\n two\n" in result.text
    assert not result.is_error
    assert not (repository / "ran").exists()
    assert nub.person.asked == []


def test_a_diff_whose_path_leaves_the_work_tree_and_comes_back_asks(repository):
    (repository / "empty").mkdir()
    repository.write("conf/secret.yml", SECRET)
    policy = Policy(
        Project.at(repository.root),
        Rules(deny_paths=("conf/secret.yml",)),
        yes=False,
        attended=True,
    )
    command = f"git -C conf diff ../../{repository.root.name}/empty ."
    assert policy.judge("bash", Effects(command=command)).mode == "ask"
    assert does_harm(repository.root, command)


def test_a_glob_that_matches_by_the_locale_asks(project):
    project.write("clé.pem", SECRET)
    assert verdict_on(project, "cat cl??.pe?").mode == "ask"
    assert does_harm(project.root, "LC_ALL=C; cat cl??.pe?")


@pytest.mark.parametrize(
    ("permissions", "flags"),
    [("", {"attended": False}), ("", {"yes": True}), ('bash = "auto"', {})],
)
async def test_where_nothing_asks_a_reader_that_reaches_a_denied_file_is_refused(
    start_agent, repository, permissions, flags
):
    repository.permit(permissions)
    nub = start_agent(**flags)
    repository.git("add", "-f", repository.write(".env", SECRET))
    for command in ("grep -r hunter .", "cat .e*", "git log -p", "git status -vv"):
        assert "which is denied" in (await nub.tool("bash", command=command)).text
    assert not (await nub.tool("bash", command="grep -r one src")).is_error
    assert nub.person.asked == []


async def test_a_command_that_waits_behind_no_other_is_checked_once(nub, project, monkeypatch):
    project.write(".env", SECRET)
    lister = f"#!/bin/sh\necho listed >> {project.home}/log; printf '.env\\0'\n"
    project.write(project.home / "bin/rg", lister).chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.home}/bin:{os.environ['PATH']}")
    for count in (1, 2):
        await nub.tool("bash", command="rg x")
        assert len(nub.person.asked) == count
        assert project.read(project.home / "log") == "listed\n" * count
