"""Translates Claude Code's permission rules, such as `Bash(git push *)`, into nub's patterns."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.path_pattern import path_pattern
from nub_lsp.platform.paths import from_shell, with_slashes

_RULE = re.compile(r"([\w*-]+)\s*(?:\((.*)\))?", re.DOTALL)
_TOOLS = {
    "bash": ("bash",),
    "read": ("read", "grep", "glob"),
    "grep": ("grep",),
    "glob": ("glob",),
    "edit": ("edit", "write"),
    "multiedit": ("edit",),
    "write": ("write",),
    "webfetch": ("fetch",),
    "agent": ("task",),
    "task": ("task",),
    "todowrite": ("todo",),
    "skill": ("read_skill",),
    "askuserquestion": ("question",),
    "*": ("*",),
}


class RuleList(NamedTuple):
    """What a list of rules covers, such as all the deny rules of a file."""

    tools: tuple[str, ...] = ()  # globs of nub's names
    commands: tuple[str, ...] = ()  # as in `deny_bash`
    reads: tuple[str, ...] = ()  # as in `deny_paths`
    writes: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()


def combined(lists: Iterable[RuleList]) -> RuleList:
    by_kind = zip(*lists, strict=True)
    return RuleList(*(tuple(item for items in kind for item in items) for kind in by_kind))


def translate(rule: str, base: Path) -> RuleList:
    """Return what one rule covers. Its relative paths start at `base`.

    Raise ValueError, with the reason, for a rule that nub cannot follow.
    """
    found = _RULE.fullmatch(rule.replace("\N{NO-BREAK SPACE}", " ").strip())
    if not found:
        raise ValueError("it is not of the form Tool or Tool(pattern)")
    tool = found[1].lower()
    pattern = (found[2] or "").strip()
    if pattern in ("", "*"):
        return RuleList(tools=_tools(found[1]))
    if tool == "bash":
        return RuleList(commands=_command_patterns(pattern))
    if tool in ("read", "grep", "glob"):
        return RuleList(reads=_path_patterns(pattern, base))
    if tool in ("edit", "multiedit", "notebookedit", "write"):
        return RuleList(writes=_path_patterns(pattern, base))
    if tool == "webfetch" and pattern.lower().startswith("domain:"):
        return RuleList(hosts=(pattern.partition(":")[2].strip().lower(),))
    raise ValueError(f"nub has no such rule for {found[1]}")


def _tools(name: str) -> tuple[str, ...]:
    if name.startswith("mcp__"):
        names_a_server = name.count("__") == 1
        return (f"{name}__*",) if names_a_server else (name,)
    if name.lower() not in _TOOLS:
        raise ValueError(f"nub has no tool like {name}")
    return _TOOLS[name.lower()]


def _command_patterns(pattern: str) -> tuple[str, ...]:
    """Only `*` is special in a rule. The older `npm run test:*` also covers `test:unit`."""
    escaped = re.sub(r"([?\[])", r"[\1]", pattern)
    if escaped.endswith(":*"):
        return f"{escaped.removesuffix(':*')} *", escaped
    return (escaped,)


def _path_patterns(pattern: str, base: Path) -> tuple[str, ...]:
    if pattern.startswith("!"):
        raise ValueError("it would lift another rule")
    forms = _anchored(re.sub(r":\*$", "*", pattern), base)
    try:
        return tuple(path_pattern(each) for form in forms for each in _without_braces(form))
    except ValueError:
        raise ValueError("its pattern is not one as in .gitignore") from None


def _anchored(pattern: str, base: Path) -> list[str]:
    """Spell a pattern as `deny_paths` does. In a rule, `//` begins a path from the disk's top."""
    # As `/**/x`, this would have the sandbox search the whole disk before each command.
    pattern = re.sub(r"^(\.?/|//)(?=\*\*/)", "", pattern)
    if pattern.startswith(("//", "~")):
        whole = with_slashes(os.path.expanduser(from_shell(pattern.removeprefix("/"))))
        top, has_any_depth, rest = whole.partition("**/")
        # Inside the project, names are matched from its root, where `whole` would miss them.
        if has_any_depth and base.is_relative_to(top):
            return [whole, f"**/{rest}"]
        return [whole]
    if pattern.startswith("../"):
        return [os.path.normpath(base / pattern)]
    if "/" not in pattern.rstrip("/") or pattern.startswith("**/"):
        return [pattern]
    from_base = pattern.removeprefix("./").removeprefix("/")
    return [f"/{from_base}", f"{base}/{from_base}"]


def _without_braces(pattern: str) -> list[str]:
    """Expand the last `{a,b}`, which .gitignore's patterns lack."""
    found = re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", pattern)
    if not found:
        return [pattern]
    return [found[1] + choice.strip() + found[3] for choice in found[2].split(",")]
