"""Applies the permission rules and hooks of Claude Code's settings, and knows what hooks name."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from nub_lsp.config.hooks import Hook
from nub_lsp.config.imported.rules import RuleList, combined
from nub_lsp.config.imported.settings_files import SettingsFile
from nub_lsp.config.places import Project
from nub_lsp.config.settings import Settings
from nub_lsp.policy import commands
from nub_lsp.policy.deny_list import DenyList, comparable
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.expansion import folders_visited
from nub_lsp.policy.script import parse

PROJECT_VARIABLE = re.compile(r"\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}|\$CLAUDE_PROJECT_DIR\b")
_TOP_OF_REPOSITORY = r"\$\(git rev-parse --show-toplevel\)|\$\{?PWD\b\}?"


def with_imported(settings: Settings, files: Sequence[SettingsFile]) -> Settings:
    """Add what the files say. Their parts that lack trust must have been taken out."""
    if not files:
        return settings
    denied = combined(rule for file in files for rule in file.deny.values())
    asked = combined(rule for file in files for rule in file.ask.values())
    allowed = combined(rule for file in files for rule in file.allow.values())
    rules = settings.rules
    faults = [f"{file.name}: skipped {fault}" for file in files for fault in file.faults]
    hooks = [*settings.hooks, *(hook for file in files for hook in file.hooks)]
    return settings._replace(
        rules=rules._replace(
            deny_paths=rules.deny_paths + denied.reads,
            deny_bash=rules.deny_bash + denied.commands,
            allow_bash=rules.allow_bash + allowed.commands,
            deny_hosts=rules.deny_hosts + denied.hosts,
            allow_hosts=rules.allow_hosts + allowed.hosts,
            denied=denied,
            asked=asked,
            allowed=allowed,
        ),
        hooks=tuple(hooks),
        imported=tuple(files),
        warnings=(*settings.warnings, *faults),
    )


def covered_by(rules: RuleList, effects: Effects, project: Project) -> str | None:
    """Return the command or the file of a call that a list's patterns cover, if there is one."""
    if not (rules.commands or rules.reads or rules.writes):
        return None
    writes = list(effects.writes)
    if effects.command is not None:
        script = parse(effects.command)
        is_whole_match = any(commands.matches(effects.command, each) for each in rules.commands)
        if is_whole_match or any(commands.denied_by(part, rules.commands) for part in script.parts):
            return "this command"
        writes += map(project.absolute, script.writes)
        folders = folders_visited(script, project.cwd)
        after_cd = (folder / name for folder in folders[1:] for name in script.writes)
        writes += filter(project.may_look_at, after_cd)
    for patterns, paths in ((rules.reads, effects.reads), (rules.writes, writes)):
        deny_list = DenyList(patterns, project.folders)
        for path in paths:
            if patterns and project.may_look_at(path) and _is_listed(path, deny_list, project):
                return project.name_of(path)
    return None


def _is_listed(path: Path, deny_list: DenyList, project: Project) -> bool:
    for form in map(Path, (os.path.abspath(path), os.path.realpath(path))):
        bases = [base for base in project.bases if form.is_relative_to(base)]
        inside = [form.relative_to(base).as_posix() for base in bases]
        names = map(comparable, inside or [form.as_posix().lstrip("/")])
        if any(deny_list.covers(name, os.path.isdir(form)) for name in names):
            return True
    return False


def named_files(hooks: Iterable[Hook], project: Project) -> frozenset[str]:
    """Return every path that the hooks' commands may name, real and `comparable`.

    A file that does not exist yet counts too, as creating it would make it run.
    """
    root = project.root or project.cwd
    names = [name for hook in hooks for name in _words(hook)]
    paths = (folder / os.path.expanduser(name) for name in names for folder in {root, project.cwd})
    return frozenset(
        comparable(os.path.realpath(path)) for path in paths if not os.path.isdir(path)
    )


def _words(hook: Hook) -> Iterator[str]:
    """Yield a command's words, both as a shell splits them and from inside its quotes."""
    command = re.sub(_TOP_OF_REPOSITORY, ".", PROJECT_VARIABLE.sub(".", hook.command))
    with suppress(ValueError):
        yield from shlex.split(command)
    yield from re.findall(r"[^\s;&|<>()=`]+", re.sub("['\"]", "", command))
