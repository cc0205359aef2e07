import pytest

from nub_lsp.config.places import Project
from nub_lsp.config.schema import Permissions
from nub_lsp.config.settings import Rules
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.policy import Policy


@pytest.fixture
def judge(project):
    project.write(".env", "secret")
    project.write("sub/.env", "secret")
    (project / "outside").symlink_to(project.home)

    def judge(command, attended=True, yes=False, **permissions):
        rules = Rules.of([Permissions(**permissions)])
        policy = Policy(Project.at(project.root), rules, yes=yes, attended=attended)
        return policy.judge("bash", Effects(opaque=True, command=command))

    return judge


ALLOWED = ["cd *", "git status", "make test", "pytest*"]


@pytest.mark.parametrize(
    "command",
    [
        "cd sub && git status",
        "make test 2>&1",
        "make test > out.txt",
        "make test 2>/dev/null | head -n 5",
        "pytest -k 'a and $b' \"x y\" # why",
        "ls -la sub; cat README.md",
    ],
)
def test_these_run(judge, command):
    assert judge(command, allow_bash=ALLOWED).mode == "auto"


@pytest.mark.parametrize(
    "command",
    [
        *("git status && touch x", "git status; touch x", "git status\ntouch x", "pytest | sh"),
        *("pytest & touch x", "pytest $(touch x)", "pytest `touch x`", "pytest <(touch x)"),
        *('pytest "$(touch x)"', "pytest ${a:-`touch x`}", "pytest <<E\n`touch x`\nE"),
        *(
            "pytest $X",
            "pytest $",
            "pytest } }a",
            "pytest ] ]a",
            "pytest >&'$(touch x)'",
            "pytest *",
            "pytest 'unclosed",
            "pytest\\\nx",
            "pytest\rtouch x",
        ),
        *("LD_PRELOAD=x pytest", "PATH=. ; pytest", "pytest() { touch x; }; pytest", "(pytest)"),
        *("make test >log install", "make test > ../out", "cd .. && make test > out"),
        *("make test > .git/hooks/pre-commit", "cd .git && make test > config", "> emptied"),
        *("cat /etc/passwd", "cat ../x", "cat ~/x", "cat outside/x", "cat < /etc/passwd"),
        *("cd / && ls", "cd && ls", "cd - && ls", "cat a > b", "wc --files0-from=x", "cat .e*"),
    ],
)
def test_these_ask(judge, command):
    assert judge(command, allow_bash=ALLOWED).mode == "ask"


@pytest.mark.parametrize(
    "command",
    [
        *("git tag v1", "LANG=C git tag v1", "true && git tag v1", "echo $(git tag v1)"),
        *(
            "(git tag v1)",
            "if true; then git tag v1; fi",
            "git  'tag' v1",
            '"g"it tag',
            "\\git tag",
        ),
        *("/usr/bin/git tag", "git -C . tag", "git -c a=b --no-pager tag", "git >log tag v1"),
        *("env A=1 git tag", "time git tag", "sudo -u x nice git tag", "echo v1 | xargs git tag"),
        *("bash -c 'true; git tag'", "eval git tag", "gi\\\nt tag", "git $'tag'"),
        *("cat <<E\n`git tag v1`\nE", "echo ${a:-`git tag v1`}", "true # x\\\ngit tag"),
        *("git 0</dev/null tag", "_=1 git tag", "coproc git tag"),
        *("a | b | c | d <e\ngit tag 2>/dev/null && f", ">a\ngit tag", "A=1 >a\ngit tag"),
        *("a | b | c\ngit tag 2>&1", "a | b | c # d\nA=1 git tag && e", "a | b | git tag\nc >d"),
        *("cat .env", "cd sub; grep x < .env", "echo x > .env"),
    ],
)
def test_these_are_denied_whatever_else_is_allowed(judge, command):
    assert judge(command, yes=True, deny_bash=["git tag*"], allow_bash=["*"]).mode == "deny"


@pytest.mark.parametrize(
    "command", ["echo git tag", "echo .env >> .gitignore", "cat <<'E'\n`git tag`\nE", "ls >/tmp/x"]
)
def test_print_mode_runs_what_only_looks_denied(judge, command):
    assert judge(command, attended=False, deny_bash=["git tag*"]).mode == "auto"


@pytest.mark.parametrize("mode", ["ask", "deny"])
def test_a_redirection_is_a_write(judge, mode):
    assert judge("make test > out.txt", allow_bash=ALLOWED, edit=mode).mode == mode
    assert judge("make test >&0x1", allow_bash=ALLOWED, edit=mode).mode == mode
    assert judge("make test 2>&1", allow_bash=ALLOWED, edit=mode).mode == "auto"


def test_only_a_name_can_be_assigned_to(judge):
    assert judge("1=/../x make", attended=False, deny_bash=["x *"]).mode == "deny"


def test_nothing_before_a_command_is_passed_over(judge):
    assert judge("- A=1 make", allow_bash=["A=1 make"]).mode == "ask"


def test_one_word_is_not_taken_for_two(judge):
    assert judge("A=#'make' rm x", allow_bash=["A=# *"]).mode == "ask"


def test_two_lines_are_not_taken_for_one_command(judge):
    assert judge("1=x 2>&1\nrm y", allow_bash=["1=x *"]).mode == "ask"


def test_a_continued_line_is_no_command(judge):
    assert judge("echo \\\ngit tag", attended=False, deny_bash=["git tag"]).mode == "auto"


def test_a_dollar_inside_single_quotes_is_part_of_the_word(judge):
    assert judge("rm a'$'", allow_bash=["rm a"]).mode == "ask"


def test_a_configured_ask_also_covers_the_read_only_commands(judge):
    assert judge("ls", bash="ask").mode == "ask"
    assert judge("cat x", read="deny").mode == "ask"


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("pytest -q a.py", ["pytest *"]),
        ("ls && rm -r build", ["rm -r build"]),
        ("pytestx", ["pytestx *"]),
        ("rm *.o", ["rm [*].o"]),
        ("echo x > .envrc", []),
    ],
)
def test_always_allow_remembers_no_more_than_it_should(judge, command, rules):
    assert [grant.text for grant in judge(command).grants] == rules
