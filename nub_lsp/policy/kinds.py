"""Says what `Always allow` remembers of a command: its kind, as in `git commit *`, or all."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from nub_lsp.platform.programs import program_name
from nub_lsp.policy.kind_limits import LAUNCHERS, OPTIONS_OF_KINDS, TASK_RUNNERS
from nub_lsp.policy.reader_table import READERS
from nub_lsp.policy.script import Part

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
    r"(python|pypy|node(js)?|ruby|perl|php|lua|(ba|z|da|k|fi)?sh|rscript)[0-9.]*"
)
_MODULES_THAT_RUN_CODE = ("timeit", "pdb", "code", "cProfile", "profile", "trace", "runpy")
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
_DRY_RUNS = ("--check", "--diff")


def rule_for(part: Part) -> str:
    """Return the glob that `Always allow` remembers for one simple command."""
    kind = _kind(part.words)
    if not kind or any(" " in word for word in kind):
        return glob.escape(part.source)
    return f"{glob.escape(' '.join(kind))} *"


def _kind(words: Sequence[str]) -> Sequence[str] | None:
    """Return the first words, which make the kind of a command, or None if no kind is safe."""
    if not words or words[0].startswith("-"):
        return None
    for launcher in LAUNCHERS:
        if tuple(words[: len(launcher)]) == launcher:
            return _kind_after(words, len(launcher))
    name = os.path.basename(words[0])
    program = program_name(Path(name))  # `RM` runs `rm` on macOS, and so does `rm.exe` on Windows
    if name in _EXACT:
        return None
    if _INTERPRETER.fullmatch(program):
        return _kind_of_interpreter(words)
    if program != name and program in (*_EXACT, *_NEEDS_A_SUBCOMMAND, *TASK_RUNNERS, "mv", "cp"):
        return None  # the limits of their kinds know them by their usual names only
    if name in _NO_SUBCOMMANDS:
        return _with_dry_run(words, 1)
    if not _is_subcommand(words, 1):
        needs_one = name in _NEEDS_A_SUBCOMMAND or name in TASK_RUNNERS
        return None if needs_one else _with_dry_run(words, 1)
    if words[1] in _EXACT_SUBCOMMANDS:
        return None
    if name == "git" and f"git {words[1]}" not in OPTIONS_OF_KINDS:
        return None
    if _GROUPS.fullmatch(f"{name} {words[1]}"):
        is_safe = _is_subcommand(words, 2) and words[2] not in (*_EXACT_SUBCOMMANDS, "run")
        return words[:3] if is_safe else None
    if f"{name} {words[1]}" in ("docker run", "podman run"):
        return None
    return _with_dry_run(words, 2)


def _kind_after(words: Sequence[str], length: int) -> Sequence[str] | None:
    """Return a launcher's first words with the kind of the command that it runs."""
    inner = _kind(words[length:])
    return [*words[:length], *inner] if inner else None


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
