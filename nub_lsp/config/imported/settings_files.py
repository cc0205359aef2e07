"""Reads Claude Code's `settings.json` files. They are another program's, so a fault only warns."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from nub_lsp.config.hooks import EVENTS, Hook
from nub_lsp.config.imported.rules import RuleList, translate
from nub_lsp.config.places import Project, claude_home
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json
from nub_lsp.core.textfile import read_text

NAMES = ("settings.json", "settings.local.json")
_USED_KEYS = ("$schema", "permissions", "hooks", "disableAllHooks", "claudeMdExcludes")
_OTHER_HOOK_TYPES = ("prompt", "agent", "http", "mcp_tool")
_HOOK_KEYS = {
    "command": "run",
    "args": "args",
    "timeout": "timeout",
    "if": "only_if",
    "async": "background",
}

Rules = dict[str, RuleList]  # what each rule covers, by its text


@dataclass
class SettingsFile:
    """What nub can use of one file, and what it cannot."""

    name: str
    deny: Rules = field(default_factory=dict)
    ask: Rules = field(default_factory=dict)
    allow: Rules = field(default_factory=dict)
    hooks: list[Hook] = field(default_factory=list)
    disables_hooks: bool = False
    excludes: list[str] = field(default_factory=list)  # globs of instructions to leave out
    passed_over: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # these are warned of too


def read_settings_files(project: Project) -> list[SettingsFile]:
    """Read the user's file, and then the project's. A further folder only adds its denials."""
    users = _read(claude_home() / "settings.json", project.cwd, project)
    own = project.setup_bases[::-1]
    files = []
    for folder in dict.fromkeys([*own, *project.folders[1:], *project.outer_roots]):
        for name in NAMES:
            if file := _read(folder / ".claude" / name, folder, project):
                if folder not in own:
                    _keep_only_denials(file)
                files.append(file)

    # A clone may turn off its own hooks, but not those that guard its user.
    _apply_disabling(files)
    if users:
        files.insert(0, users)
        if users.disables_hooks:
            _apply_disabling(files)
    return files


def _keep_only_denials(file: SettingsFile) -> None:
    if file.hooks or file.allow:
        file.passed_over.append("its hooks and allow rules, as this is not the project's folder")
    file.hooks.clear()
    file.allow.clear()
    file.disables_hooks = False


def _apply_disabling(files: list[SettingsFile]) -> None:
    if any(file.disables_hooks for file in files):
        for file in files:
            file.passed_over += [f"{hook.title}: disableAllHooks is set" for hook in file.hooks]
            file.hooks.clear()


def _read(path: Path, base: Path, project: Project) -> SettingsFile | None:
    if not os.path.lexists(path):
        return None
    file = SettingsFile(project.short_name_of(path))
    try:
        data = _parse(read_text(path) or "")
    except UsageError as error:
        file.faults.append(f"all of it, with any deny rules: {error}")
    except (ValueError, RecursionError) as error:
        file.faults.append(f"all of it, with any deny rules: it is not valid JSON ({error})")
    else:
        _take_permissions(file, _table(file, data, "permissions"), base)
        _take_hooks(file, _table(file, data, "hooks"))
        file.disables_hooks = data.get("disableAllHooks") is True
        file.excludes = list(map(str, _as_list(data.get("claudeMdExcludes"))))
        if unused := [key for key in data if key not in _USED_KEYS]:
            file.passed_over.append(f"{one_line(', '.join(unused), 300)}: nub has no such setting")
    return file


def _parse(text: str) -> Json:
    """Return the settings, whatever their comments, trailing commas or keys' letter case."""
    from nub_lsp.core import jsonc

    if jsonc.is_empty(text):
        return {}
    try:
        data = jsonc.parse(text)
    except ValueError:
        data = json.loads(text)  # this error has the right line and column
    if not isinstance(data, dict):
        raise ValueError("it should be one object, in braces")
    spellings = {key.lower(): key for key in _USED_KEYS}
    return {spellings.get(key.lower()) or key: value for key, value in data.items()}


def _table(file: SettingsFile, data: Json, key: str) -> Json:
    table = data.get(key) or {}
    if isinstance(table, dict):
        return table
    file.faults.append(f"{key}: it should be an object, in braces")
    return {}


def _take_permissions(file: SettingsFile, permissions: Json, base: Path) -> None:
    lists = {"deny": file.deny, "ask": file.ask, "allow": file.allow}
    for key, rules in permissions.items():
        kind = key.lower()
        if kind not in lists:
            file.passed_over.append(f"permissions.{key}: nub has no such setting")
            continue
        for rule in map(str, _as_list(rules)):
            try:
                covered = translate(rule, base)
                lists[kind][rule] = _allowable(covered) if kind == "allow" else covered
            except ValueError as error:
                # A denial of a tool that nub lacks loses nothing, but any other may.
                is_loss = kind != "allow" and not rule.isalpha()
                report = file.faults if is_loss else file.passed_over
                report.append(f"the {kind} rule {one_line(rule)}: {error}")


def _allowable(covered: RuleList) -> RuleList:
    """Return an allow rule that nub can follow, or raise ValueError."""
    is_for_files = {"read", "grep", "glob", "edit", "write", "*"}.intersection(covered.tools)
    if covered.reads or covered.writes or is_for_files:
        raise ValueError("nub's own permissions decide which files need no question")
    return covered


def _take_hooks(file: SettingsFile, by_event: Json) -> None:
    for event, groups in by_event.items():
        if event.strip().lower() not in EVENTS:
            file.passed_over.append(f"the {one_line(event)} hooks: nub has no such event")
            continue
        for matcher, handler in _handlers(groups):
            try:
                kind = str(handler.get("type") or "command").strip().lower()
                if kind != "command":
                    report = file.passed_over if kind in _OTHER_HOOK_TYPES else file.faults
                    report.append(f"a {event} hook of type {kind}: nub runs only commands")
                    continue
                given = {ours: handler[key] for key, ours in _HOOK_KEYS.items() if key in handler}
                file.hooks.append(Hook.model_validate(given | {"event": event, "matcher": matcher}))
            except ValidationError as error:
                file.faults.append(f"a {event} hook: {_problem(error)}")


def _handlers(groups: object) -> Iterator[tuple[object, Json]]:
    """Yield each handler with its matcher. VS Code lets one stand without a group."""
    for group in _as_list(groups):
        table = group if isinstance(group, dict) else {}
        for handler in _as_list(table.get("hooks", [table])):
            yield table.get("matcher") or "", handler if isinstance(handler, dict) else {}


def _problem(error: ValidationError) -> str:
    first = error.errors()[0]
    theirs = {ours: key for key, ours in _HOOK_KEYS.items()}
    key = str(first["loc"][0])
    return f"`{theirs.get(key, key)}`: {first['msg'].removeprefix('Value error, ')}"


def _as_list(value: object) -> list[object]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
