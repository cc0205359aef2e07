"""Says what `Always allow` remembers of a command: its kind, as in `git commit *`, or all."""

import glob
import os
import re
from collections.abc import Iterator, Sequence

from nub_lsp.policy.options import Arguments, split_arguments
from nub_lsp.policy.reader_table import READERS
from nub_lsp.policy.script import Part

_HARMLESS_VARIABLES = re.compile(
    r"(CI|DEBUG|TZ|LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|COLUMNS|NODE_ENV|RAILS_ENV|CGO_ENABLED"
    r"|RUST_BACKTRACE|RUST_LOG|PYTHON(PATH|UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8))="
)
# These destroy, reach other machines, or run what their arguments say.
_EXACT = frozenset((
    "rm", "unlink", "shred", "dd", "truncate", "chmod", "chown", "ln", "kill", "pkill", "killall",
    "sudo", "doas", "su", "curl", "wget", "ssh", "scp", "sftp", "rsync", "nc", "socat",
    "env", "xargs", "timeout", "nice", "nohup", "setsid", "stdbuf", "watch", "strace", "flock",
    "time", "busybox", "ionice", "chrt", "taskset", "unshare", "chroot", "script", "xvfb-run",
    "valgrind", "ltrace", "install", "mawk", "gsed",
    "eval", "exec", "builtin", "source", ".", "trap", "alias", "set", "shopt", "hash",
    "read", "let", "awk", "gawk", "tar", "zip", "sqlite3", "psql", "mysql", "gdb", "vim",
    "nvim", "emacs", "fd", "parallel", "pushd", "popd", "pwsh", "powershell", "cmd", "osascript",
    "touch",  # its rule is among the released messages, which stay as they are
    *(name.split()[0] for name in READERS),  # they ask only for an option or a path that matters
)) - {"cd", "git", "python", "python3", "node"}  # fmt: skip
_INTERPRETER = re.compile(
    r"(python|pypy|node(js)?|ruby|perl|php|lua|(ba|z|da|k|fi)?sh|Rscript)[0-9.]*"
)
_MODULES_THAT_RUN_CODE = ("timeit", "pdb", "code", "cProfile", "profile", "trace", "runpy")
_LAUNCHERS = (
    *(("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("pdm", "run"), ("hatch", "run")),
    *(("bundle", "exec"), ("pnpm", "exec"), ("npm", "exec"), ("npx",), ("bunx",), ("uvx",)),
)
_NO_SUBCOMMANDS = frozenset((
    "mkdir", "rmdir", "mv", "cp", "tee", "sleep", "pytest", "unittest", "mypy", "pyright",
    "black", "isort", "flake8", "pylint", "eslint", "prettier", "tsc", "jest", "vitest", "mocha",
    "rspec", "cd", "gofmt", "rustfmt", "shellcheck",
))  # fmt: skip
_NEEDS_A_SUBCOMMAND = frozenset((
    "git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "uv", "pip", "pip3", "poetry",
    "ruff", "docker", "podman", "kubectl", "gh", "aws", "gcloud", "terraform",
))  # fmt: skip
_GROUPS = re.compile(
    r"(npm|pnpm|yarn|bun|deno) (run|task)|uv (pip|tool)|(docker|podman) compose|(gh|aws|gcloud) .*"
)
_EXACT_SUBCOMMANDS = ("eval", "exec", "dlx", "x", "rm", "delete", "destroy", "publish", "push")
_GIT_PICK = "-n -x -m= --no-commit --no-edit --mainline= --continue"
_GRADLE = "-i -q --info --quiet --stacktrace --offline --no-daemon --continue --console= --tests="
_MAVEN = "-B -e -o -q -D= --batch-mode --offline --quiet"
# Each of their operands is a task of its own. They are listed with the options that a kind covers.
_TASK_RUNNERS = {
    "make": "-B -k -n -s -j? --jobs? --keep-going --silent --no-print-directory",
    "just": "-n -q -v",
    "rake": "-q -t -v --trace",
    "gradle": _GRADLE,
    "gradlew": _GRADLE,
    "mvn": _MAVEN,
    "mvnw": _MAVEN,
}
# All that these kinds cover, in the notation of `options.py`. Other options can show the changes of
# denied files, throw work away, or put a file where it runs later.
_OPTIONS_OF_KINDS = {
    **_TASK_RUNNERS,
    "cp": "-R -a -f -i -n -p -r -v --recursive",
    "mv": "-f -i -n -v",
    "git add": "-A -N -n -u -v --all --update --dry-run --intent-to-add",
    "git cherry-pick": _GIT_PICK,
    "git commit": "-a -n -q -s -S? -m= -F= --all --quiet --signoff --message= --file= --amend "
    "--no-edit --no-verify --no-gpg-sign --allow-empty --author= --date= --fixup=",
    "git init": "-q -b= --quiet --initial-branch=",
    "git merge": "-q -m= --no-edit --no-commit --no-ff --ff-only --squash --continue",
    "git mv": "-k -n -v",
    "git revert": _GIT_PICK,
    "git switch": "-d -q -c= --create= --detach",
}
_DRY_RUNS = ("--check", "--diff")


def rule_for(part: Part) -> str:
    """Return the glob that `Always allow` remembers for one simple command."""
    kind = _kind(part.words)
    if not kind or any(" " in word for word in kind):
        return glob.escape(part.source)
    return f"{glob.escape(' '.join(kind))} *"


def fits_a_kind(part: Part) -> bool:
    """Tell whether a rule for a kind of command may cover this one, its paths aside."""
    name, arguments = _listed_kind(part.words)
    if name and not arguments:
        return False
    if arguments and name in _TASK_RUNNERS and len(arguments.operands + arguments.after_dashes) > 1:
        return False  # `make test deploy` is also of another kind, and `CC=x` names a program
    sources = operands_of_a_move(part.words)[:-1] if name == "cp" else []
    if any(os.path.basename(source) in ("", ".", "..") for source in sources):
        return False  # `cp -r x/. .` spreads the folder's entries, whatever their names
    return all(map(_HARMLESS_VARIABLES.match, part.assignments))


def possible_paths(words: Sequence[str], assignments: Sequence[str]) -> Iterator[str]:
    """Yield all that a command could name as a path, as in `--out=PATH` and `-oPATH`."""
    for assignment in assignments:
        yield from assignment.partition("=")[2].split(":")
    for word in _without_messages(words):
        yield word
        yield from re.split("[=,]", word.removeprefix("@"))
        if letters := re.match(r"-[A-Za-z]{1,16}", word):  # any of them may take the rest
            yield from (word[start:] for start in range(2, letters.end() + 1))


def operands_of_a_move(words: Sequence[str]) -> list[str]:
    """Return the sources of `mv` or `cp` and then their target. Other commands have none."""
    name, arguments = _listed_kind(words)
    if not arguments or name not in ("cp", "mv", "git mv"):
        return []
    return [*arguments.operands, *arguments.after_dashes]


def _listed_kind(words: Sequence[str]) -> tuple[str, Arguments | None]:
    """Return a command's name in `_OPTIONS_OF_KINDS`, and its arguments if all are listed there."""
    for launcher in _LAUNCHERS:
        if tuple(words[: len(launcher)]) == launcher and words[len(launcher) :]:
            return _listed_kind(words[len(launcher) :])
    program = os.path.basename(words[0])
    length = 2 if program == "git" else 1
    name = " ".join([program, *words[1:length]])
    if name not in _OPTIONS_OF_KINDS:
        return "", None
    return name, split_arguments(words[length:], _OPTIONS_OF_KINDS[name])


def adds_unforced(words: Sequence[str]) -> bool:
    """Tell whether a command is a `git add` that leaves the ignored files out."""
    name, arguments = _listed_kind(words)
    return name == "git add" and arguments is not None


def _without_messages(words: Sequence[str]) -> Sequence[str]:
    """Return a command's arguments, less the message of a commit."""
    name, arguments = _listed_kind(words)
    if name != "git commit" or not arguments:
        return words[1:]
    return [*arguments.operands, *arguments.after_dashes, *arguments.values("-F", "--file")]


def _kind(words: Sequence[str]) -> Sequence[str] | None:
    """Return the first words, which make the kind of a command, or None if no kind is safe."""
    if not words or words[0].startswith("-"):
        return None
    for launcher in _LAUNCHERS:
        if tuple(words[: len(launcher)]) == launcher:
            return _kind_after(words, len(launcher))
    name = os.path.basename(words[0])
    if name in _EXACT:
        return None
    if _INTERPRETER.fullmatch(name):
        return _kind_of_interpreter(words)
    if name in _NO_SUBCOMMANDS:
        return _with_dry_run(words, 1)
    if not _is_subcommand(words, 1):
        needs_one = name in _NEEDS_A_SUBCOMMAND or name in _TASK_RUNNERS
        return None if needs_one else _with_dry_run(words, 1)
    if words[1] in _EXACT_SUBCOMMANDS:
        return None
    if name == "git" and f"git {words[1]}" not in _OPTIONS_OF_KINDS:
        return None
    if _GROUPS.fullmatch(f"{name} {words[1]}"):
        is_safe = _is_subcommand(words, 2) and words[2] not in (*_EXACT_SUBCOMMANDS, "run")
        return words[:3] if is_safe else None
    return None if f"{name} {words[1]}" in ("docker run", "podman run") else _with_dry_run(words, 2)


def _kind_after(words: Sequence[str], length: int) -> Sequence[str] | None:
    inner = _kind(words[length:])
    return inner and [*words[:length], *inner]


def _kind_of_interpreter(words: Sequence[str]) -> Sequence[str] | None:
    match words:
        case [_, "-m", module, *_] if module not in _MODULES_THAT_RUN_CODE:
            return _kind_after(words, 2) if "python" in words[0] else None
        case [_, script, *_] if not script.startswith(("-", "+", "/dev/")):
            return words[:2]
    return None


def _is_subcommand(words: Sequence[str], position: int) -> bool:
    return position < len(words) and bool(re.fullmatch(r"[a-z][a-z0-9:_-]*", words[position]))


def _with_dry_run(words: Sequence[str], length: int) -> Sequence[str] | None:
    """Keep a formatter's `--check` in the kind: a dry run must not approve the real one."""
    if length < len(words) and words[length] in _DRY_RUNS:
        return words[: length + 1]
    return None if set(_DRY_RUNS) & set(words) else words[:length]
