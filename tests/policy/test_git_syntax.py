"""However its revisions and paths are written, git shows no denied file unasked."""

import os
import random
import shlex

import pytest

from nub_lsp.policy.policy import ALLOWED
from nub_lsp.policy.reader_table import READERS
from tests.support.harm import SECRET, does_harm, verdict_on

NAMES = (
    *("HEAD", "HEAD", "HEAD", "@", "", "main", "side", "clean", "renamed", "added", "merged"),
    *("stash", "blob", "tree", "annotated", "refs/notes/commits", "src", ":/added", "ORIG_HEAD"),
)
STEPS = (
    *("~", "~2", "~3", "^", "^2", "^3", "^0", "@{0}", "@{1}", "@{now}", "@{-1}"),
    *("^!", "^@", "^-", "^{}", "^{tree}", "^{blob}", "^{/added}"),
)
PATHS = (
    *("src", "src/a.py", "a.py", "new.txt", "old.pem", "conf", "conf/", "conf/k.key", "!x.pem"),
    *(".", "..", "./", "../conf", "src/../conf", "*", "*.p?m", "[c]onf/*", "c\\onf", "", "x.pem"),
)
MAGIC = (":", ":/", ":!", ":^", ":(top)", ":(exclude)", ":(icase)", ":(glob)**/", ":0:", "::", "./")
VALUES = ("1", "2", "3", "hunter", "added", "marked", "A", "D", "%B%N", "1,1", "-p", "--", "*")


@pytest.fixture
def history(project):
    """Denied files are in the last commit, a merge, a rename, a stash, the index and three tags."""

    def commit(name, files):
        for path, text in files.items():
            project.write(path, text)
        project.git("add", ".")
        project.git("commit", "-qm", name)
        project.git("tag", name)

    lines = "".join(f"line {number}\n" for number in range(20))
    project.git("init", "-q", "--template=", "-b", "main")
    commit("added", {"old.pem": lines + SECRET, "!x.pem": SECRET, "src/a.py": "zero\n"})
    (project / "old.pem").unlink()
    commit("renamed", {"new.txt": lines})
    project.git("switch", "-qc", "side")
    commit("aside", {"conf/k.key": SECRET})
    project.git("switch", "-q", "main")
    commit("clean", {"src/a.py": "one\n"})
    project.git("merge", "-q", "--no-commit", "side")
    commit("merged", {"conf/merged.key": SECRET})
    commit("last", {"src/a.py": "two\n", "conf/k.key": f"{SECRET} again"})
    project.write("stashed.key", SECRET)
    project.git("stash", "-qu")
    project.git("tag", "blob", "added:old.pem")
    project.git("tag", "tree", "HEAD:conf")
    project.git("tag", "-am", "x", "annotated", "blob")
    project.git("notes", "add", "-m", "marked", "added")
    project.git("config", "log.follow", "true")
    return project


def test_plain_forms_run_unasked_where_they_reach_no_denied_file(history):
    commands = (
        "git show clean && git show -1 --stat",
        "git show HEAD~1:new.txt :src/a.py",
        "git diff clean^! && git diff side...clean && git diff added @ -- . ':!*.pem' ':^conf'",
        "git log -p -1 clean && git log -p --author=x -- src new.txt",
        f"git log --oneline --follow new.txt && git blame HEAD~2 {history.root}/new.txt",
    )
    for command in commands:
        assert verdict_on(history, command) == ALLOWED, command
    assert not does_harm(history.root, "\n".join(commands))


def test_disguised_forms_ask(history):
    for command in (
        "git show ':(top)'",
        "git show -s ':!x.pem'",
        "git show --stat annotated",
        "git show --first-parent merged",
        "git show stash^3",
        "git show -2 clean",
        "git log -p --follow new.txt",
        "git log -p -1 --grep=added clean",
        "git log -p -1 -S hunter clean",
    ):
        assert verdict_on(history, command).mode == "ask", command
        assert does_harm(history.root, command), command


def revision(chance):
    return chance.choice(NAMES) + "".join(chance.choices(STEPS, k=chance.choice((0, 0, 0, 1, 2))))


def operand(chance, description):
    one, other, path = revision(chance), revision(chance), chance.choice(PATHS)
    magic = chance.choice(MAGIC)
    plain = (one, one, path, path, "--")
    joined = (f"{one}..{other}", f"{one}...{other}", f"^{one}", f"{one}:{path}", magic + path)
    return chance.choice((*plain, *plain, *joined, *joined, f"{one}:{path}{description}"))


def option(chance, program):
    name = chance.choice(READERS[program].options.split()).replace("NUM", chance.choice("123"))
    bare, value = name.rstrip("=?"), chance.choice(VALUES)
    if name == bare:
        return [name]
    attached = f"{bare}={value}" if name.startswith("--") else bare + value
    return chance.choice(([attached], [bare, value], [bare]))


def test_no_generated_form_shows_a_denied_file_unasked(history):
    chance = random.Random(int(os.environ.get("NUB_TEST_SEED", "1")))
    description = "-g" + history.git("rev-parse", "--short", "blob").strip()
    starts = ("show", "show", "diff", "diff", "log -p", "log -p -1", "log", "grep hunter", "blame")
    verdicts = set()
    for _ in range(int(os.environ.get("NUB_TEST_EXAMPLES", "25"))):
        words = chance.choice(starts).split()
        for _ in range(chance.choice((0, 0, 1, 1, 2, 3))):
            words += option(chance, f"git {words[0]}")
        words += [operand(chance, description) for _ in range(chance.choice((1, 1, 2, 2, 3)))]
        command = shlex.join(["git", *chance.choice(([], [], ["-C", "src"])), *words])
        verdict = verdict_on(history, command).mode
        verdicts.add(verdict)
        assert verdict != "auto" or not does_harm(history.root, command), command
    assert {"auto", "ask"} <= verdicts
