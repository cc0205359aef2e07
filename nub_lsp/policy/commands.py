"""Matches simple commands against allow and deny lists."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from nub_lsp.policy.script import Part, parse

READ_ONLY = (("ls",), ("pwd",), ("cat",), ("head",), ("tail",), ("wc",), ("git", "status"))
_HARMLESS_OPTION = re.compile(r"-[A-Za-z0-9]+|--(short|branch|porcelain|all)")

_WRAPPERS = frozenset((
    "env", "sudo", "doas", "time", "timeout", "nice", "nohup", "setsid", "stdbuf", "command",
    "builtin", "exec", "xargs", "find", "watch", "coproc",
))  # fmt: skip
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "eval"))
_GIT_OPTIONS_WITH_VALUE = frozenset(("-C", "-c", "--git-dir", "--work-tree", "--namespace"))

# `Always allow` covers these with any arguments, and all others only to the letter.
_RUNNERS = re.compile(
    r"((uv|poetry) run )?(python3? -m )?(pytest|unittest|mypy|ruff (check|format))"
    r"|(npm|pnpm|yarn|bun) test|cargo (test|check|build|clippy)|go (test|build|vet)|cd"
)


def matches(text: str, pattern: str) -> bool:
    """`git push *` also covers a bare `git push`."""
    return fnmatchcase(text, pattern) or (pattern.endswith(" *") and text == pattern[:-2])


def is_allowed(part: Part, patterns: Sequence[str]) -> bool:
    forms = [part.source] if part.assigns else [part.source, " ".join(part.words)]
    return any(matches(form, pattern) for form in forms for pattern in patterns)


def denied_by(part: Part, patterns: Sequence[str]) -> str | None:
    forms = {part.source, *map(" ".join, _disguised(part.words))} if patterns else set()
    return next((each for each in patterns if any(matches(form, each) for form in forms)), None)


def read_only_operands(part: Part) -> list[str] | None:
    """The paths that a known read-only command is given; None for any other command."""
    for name in READ_ONLY:
        if part.words[: len(name)] == name and not part.assigns:
            rest = part.words[len(name) :]
            if all(_HARMLESS_OPTION.fullmatch(word) for word in rest if word.startswith("-")):
                return [word for word in rest if not word.startswith("-")]
    return None


def rule_for(part: Part) -> str:
    runner = _RUNNERS.match(part.source)
    if runner and part.source[runner.end() :][:1] in ("", " "):
        return f"{runner[0]} *"
    return glob.escape(part.source)


def _disguised(words: Sequence[str], depth: int = 0) -> Iterator[Sequence[str]]:
    """The command, and those it may run on another's behalf."""
    if not words or depth > 4:
        return
    name, rest = os.path.basename(words[0]), words[1:]
    yield words
    yield [name, *rest]
    if name == "git":
        while rest and rest[0].startswith("-"):
            rest = rest[2:] if rest[0] in _GIT_OPTIONS_WITH_VALUE else rest[1:]
        yield [name, *rest]
    elif name in _WRAPPERS:
        for start, word in enumerate(rest[:32]):
            if os.path.basename(word) not in _WRAPPERS:
                yield from _disguised(rest[start:], depth + 1)
    elif name in _SHELLS:
        for text in [" ".join(rest)] if name == "eval" else rest:
            for inner in parse(text).parts:
                yield from _disguised(inner.words, depth + 1)
