"""Matches simple commands against allow and deny lists."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from nub_lsp.policy.script import Part, parse

MAX_NESTING = 4
MAX_WRAPPER_WORDS = 32  # how far into a wrapper's arguments the inner command may start

# The commands that only read, and their harmless options. Any other option asks.
_ANY_SHORT_OPTION = r"-[A-Za-z0-9]+|--all"
READ_ONLY = {
    ("ls",): _ANY_SHORT_OPTION,
    ("pwd",): _ANY_SHORT_OPTION,
    ("cat",): _ANY_SHORT_OPTION,
    ("head",): _ANY_SHORT_OPTION,
    ("tail",): _ANY_SHORT_OPTION,
    ("wc",): _ANY_SHORT_OPTION,
    # Not -v, which shows the changes of denied files too. Each git command here must also be in
    # safe_git.SUBCOMMANDS.
    ("git", "status"): r"-[sbz]+|-[sbz]*u(no|normal|all)?|--(short|branch|porcelain)",
}
UNASKED_PROGRAMS = frozenset(("bash", "bwrap", "rg", *(name[0] for name in READ_ONLY)))

_WRAPPERS = frozenset((
    "env", "sudo", "doas", "time", "timeout", "nice", "nohup", "setsid", "stdbuf", "command",
    "builtin", "exec", "xargs", "find", "watch", "coproc",
))  # fmt: skip
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "eval"))
_GIT_OPTIONS_WITH_VALUE = frozenset(("-C", "-c", "--git-dir", "--work-tree", "--namespace"))

# `Always allow` covers these with any arguments in the project, and all others only to the letter.
_RUNNERS = re.compile(
    r"((uv|poetry) run )?(python3? -m )?(pytest|unittest|mypy|ruff check"
    r"|ruff format( --check| --diff)?)"
    r"|(npm|pnpm|yarn|bun) test|cargo (test|check|build|clippy)|go (test|build|vet)|cd"
)


def matches(text: str, pattern: str) -> bool:
    """Tell whether a glob covers a command. `git push *` also covers a bare `git push`."""
    return fnmatchcase(text, pattern) or (pattern.endswith(" *") and text == pattern[:-2])


def is_allowed(part: Part, patterns: Sequence[str]) -> bool:
    forms = [part.source] if part.assigns else [part.source, " ".join(part.words)]
    return any(matches(form, pattern) for form in forms for pattern in patterns)


def denied_by(part: Part, patterns: Sequence[str]) -> str | None:
    """Return the first pattern that covers the command, or one that it runs."""
    if not patterns:
        return None
    forms = {part.source, *map(" ".join, _with_inner_commands(part.words))}
    return next((each for each in patterns if any(matches(form, each) for form in forms)), None)


def read_only_operands(part: Part) -> list[str] | None:
    """Return the paths that a known read-only command is given, or None for any other."""
    for name, harmless in READ_ONLY.items():
        if part.words[: len(name)] == name and not part.assigns:
            rest = part.words[len(name) :]
            if all(re.fullmatch(harmless, word) for word in rest if word.startswith("-")):
                return [word for word in rest if not word.startswith("-")]
    return None


def paths_only_read(command: str) -> list[str] | None:
    """Return the paths that a command is given if it is known only to read, or else None."""
    script = parse(command)
    if not (script.plain and script.parts) or script.writes:
        return None
    paths = list(script.reads)
    for part in script.parts:
        operands = read_only_operands(part)
        if operands is None:
            return None
        paths += operands
    return paths


def possible_paths(part: Part) -> Iterator[str]:
    """Yield all that the arguments could name as a path, as in `--out=PATH` and `-oPATH`."""
    for word in part.words[1:]:
        yield word
        yield from re.split("[=,]", word.removeprefix("@"))
        if attached := re.fullmatch(r"-[A-Za-z]+(.+)", word):
            yield attached[1]


def rule_for(part: Part) -> str:
    runner = _RUNNERS.match(part.source)
    if runner and part.source[runner.end() :][:1] in ("", " "):
        # Approving a formatter's dry run must not approve the real one.
        dry_run_options = {"--check", "--diff"}.intersection(part.words)
        if not (runner[0].endswith("format") and dry_run_options):
            return f"{runner[0]} *"
    return glob.escape(part.source)


def _with_inner_commands(words: Sequence[str], depth: int = 0) -> Iterator[Sequence[str]]:
    """Yield the command, and those that it may start, as `sudo` and `sh -c` do."""
    if not words or depth > MAX_NESTING:
        return
    name, rest = os.path.basename(words[0]), words[1:]
    yield words
    yield [name, *rest]
    if name == "git":
        while rest and rest[0].startswith("-"):
            rest = rest[2:] if rest[0] in _GIT_OPTIONS_WITH_VALUE else rest[1:]
        yield [name, *rest]
    elif name in _WRAPPERS:
        for start, word in enumerate(rest[:MAX_WRAPPER_WORDS]):
            if os.path.basename(word) not in _WRAPPERS:
                yield from _with_inner_commands(rest[start:], depth + 1)
    elif name in _SHELLS:
        for text in [" ".join(rest)] if name == "eval" else rest:
            for inner in parse(text).parts:
                yield from _with_inner_commands(inner.words, depth + 1)
