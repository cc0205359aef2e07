"""Matches simple commands against allow and deny lists."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from nub_lsp.platform.programs import program_name
from nub_lsp.policy.script import Part, parse

MAX_NESTING = 4
MAX_WRAPPER_WORDS = 32  # how far into a wrapper's arguments the inner command may start
MAX_SHELL_OPTIONS = 6

_WRAPPERS = frozenset((
    "env", "sudo", "doas", "time", "timeout", "nice", "nohup", "setsid", "stdbuf", "command",
    "builtin", "exec", "xargs", "find", "watch", "coproc",
))  # fmt: skip
_SHELLS = frozenset(("sh", "bash", "zsh", "dash"))
_JOINING_SHELLS = frozenset(("eval", "cmd", "powershell", "pwsh"))  # their words make one script
_GIT_OPTIONS_WITH_VALUE = frozenset(("-C", "-c", "--git-dir", "--work-tree", "--namespace"))


def matches(text: str, pattern: str) -> bool:
    """Tell whether a glob covers a command. `git push *` also covers a bare `git push`."""
    return fnmatchcase(text, pattern) or (pattern.endswith(" *") and text == pattern[:-2])


def joined(words: Sequence[str]) -> str:
    """Return a command's text for a rule that allows. Only a wildcard covers a space in a word.

    Otherwise `mkdir *` would cover the program `'mkdir x/../script'`.
    """
    return " ".join(word.replace(" ", "\0") for word in words)


def is_allowed(part: Part, patterns: Sequence[str]) -> bool:
    """Tell whether `allow_bash` covers a command. It never covers one with a glob."""
    if any(part.globs):
        return False
    forms = [part.source] if part.assignments else [part.source, joined(part.words)]
    return any(matches(form, pattern) for form in forms for pattern in patterns)


def denied_by(part: Part, patterns: Sequence[str]) -> str | None:
    """Return the first pattern that covers the command, or one that it runs."""
    if not patterns:
        return None
    forms = {part.source, *map(" ".join, _with_inner_commands(part.words))}
    return next((each for each in patterns if any(matches(form, each) for form in forms)), None)


def _with_inner_commands(words: Sequence[str], depth: int = 0) -> Iterator[Sequence[str]]:
    """Yield the command, and those that it may start, as `sudo` and `sh -c` do."""
    if not words or depth > MAX_NESTING:
        return
    name, rest = program_name(Path(words[0])), words[1:]
    yield words
    yield [os.path.basename(words[0]), *rest]
    yield [name, *rest]  # `RM` runs `rm` on macOS, and so does `rm.exe` on Windows
    if name == "git":
        while rest and rest[0].startswith("-"):
            rest = rest[2:] if rest[0] in _GIT_OPTIONS_WITH_VALUE else rest[1:]
        yield [name, *rest]
    elif name in _WRAPPERS:
        for start, word in enumerate(rest[:MAX_WRAPPER_WORDS]):
            if program_name(Path(word)) not in _WRAPPERS:
                yield from _with_inner_commands(rest[start:], depth + 1)
    elif name in _SHELLS | _JOINING_SHELLS:
        for text in rest if name in _SHELLS else _tails(rest):
            for inner in parse(text).parts:
                yield from _with_inner_commands(inner.words, depth + 1)


def _tails(words: Sequence[str]) -> list[str]:
    """Return the words joined, and what follows each option, such as `/c` or `-Command`."""
    options = (index for index, word in enumerate(words) if word.startswith(("-", "/")))
    starts = [0, *(index + 1 for index in islice(options, MAX_SHELL_OPTIONS))]
    return [" ".join(words[start:]) for start in starts]
