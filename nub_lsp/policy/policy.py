"""Decides whether a call runs, asks or is refused."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.hooks import Hook
from nub_lsp.config.places import CopySite, Project, real
from nub_lsp.config.schema import BUILT_IN_TOOLS, FILE_OPERATIONS, Mode
from nub_lsp.config.settings import Rules
from nub_lsp.platform.programs import is_shadowed
from nub_lsp.policy import commands, private_copy
from nub_lsp.policy.approvals import Approvals, Grant
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.imported import covered_by, named_files
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.script import Part, Script, parse

MAX_FOLDERS = 32  # each `cd` doubles the places where a command may be


class Verdict(NamedTuple):
    mode: Mode
    reason: str = ""
    grants: tuple[Grant, ...] = ()  # what `Always allow` remembers; none if it must always ask


ALLOWED = Verdict("auto")


class Policy:
    def __init__(
        self,
        project: Project,
        rules: Rules,
        *,
        yes: bool,
        attended: bool,
        readable: Sequence[Path] = (),
        sandbox_obstacle: str = "",
        hooks: Sequence[Hook] = (),
    ) -> None:
        self.paths = Paths(project, rules.deny_paths, named_files(hooks, project))
        self.approvals = Approvals(project.approvals)
        self._project = project
        self._rules = rules
        self._yes = yes
        self._attended = attended
        self._sandbox_obstacle = sandbox_obstacle
        self._readable = (project.output, *readable)
        self.of_original: Policy | None = None  # for a private copy

    def mode(self, tool: str) -> Mode:
        if tool in FILE_OPERATIONS:
            modes = (self._rules.mode(tool) or "auto", self.mode("edit"), self.mode("write"))
            return max(modes, key=("auto", "ask", "deny").index)
        if configured := self._rules.mode(tool):
            return configured
        if tool in ("edit", "write"):
            return "auto" if self._project.root else "ask"
        acts_unseen = (
            tool == "bash" and self._rules.sandbox == "off"
        ) or tool not in BUILT_IN_TOOLS
        return "ask" if acts_unseen and self._attended else "auto"

    def judge(self, tool: str, effects: Effects) -> Verdict:
        verdict = self._judge_by_all_rules(tool, effects)
        if site := self._project.site:
            return _strictest([*self._judge_in_copy(site, tool, effects), verdict])
        return verdict

    def _judge_in_copy(self, site: CopySite, tool: str, effects: Effects) -> Iterator[Verdict]:
        if effects.command is None:
            for path in private_copy.reached_originals(site, effects):
                in_copy = site.tree / path.relative_to(site.root)
                yield Verdict("deny", f"that is the user's own file; your copy of it is {in_copy}")
        elif private_copy.names_original(site, effects.command):
            yield Verdict("ask", f"it names {site.root}, the user's own files and not the copy")
        elif site.is_mounted and site.shared and self.of_original:
            # The command sees shared folders that look empty from here, and may hold denied files.
            command = effects.command.replace(str(site.tree), str(site.root))
            yield self.of_original.judge(tool, effects._replace(command=command))

    def _judge_by_all_rules(self, tool: str, effects: Effects) -> Verdict:
        if covered := covered_by(self._rules.denied, effects, self._project):
            return Verdict("deny", f"a deny rule in Claude Code's settings covers {covered}")
        verdict = self._judge_by_own_rules(tool, effects)
        if verdict.mode == "deny" or self._yes:
            return verdict
        if covered := covered_by(self._rules.asked, effects, self._project):
            return Verdict("ask", f"an ask rule in Claude Code's settings covers {covered}")
        return verdict

    def _judge_by_own_rules(self, tool: str, effects: Effects) -> Verdict:
        if self.mode(tool) == "deny":
            return Verdict("deny")
        if effects.command is not None:
            return _strictest(self._judge_command(effects.command))
        return _strictest([
            self._judge_tool(tool),
            *map(self.judge_read, effects.reads),
            *map(self._judge_write, effects.writes),
        ])  # fmt: skip

    def judge_check(self, command: str) -> Verdict:
        """Judge a check, which the user wrote or approved, by the deny list and sandbox alone."""
        return _strictest(self._judge_limits(parse(command)))

    def judge_build(self, effects: Effects) -> Verdict:
        """Judge a command that may run the project's build, in a turn that only reads."""
        reason = "this turn only reads, and a language server may run the project's build"
        return _strictest(
            [self.judge("bash", effects), ALLOWED if self._yes else Verdict("ask", reason)]
        )

    def judge_read(self, path: Path) -> Verdict:
        if problem := self._project.name_problem(path):
            return Verdict("deny", f"{self._project.name_of(path)} {problem}")
        if self.paths.is_denied(path):
            return self._denied_path(path)
        target = real(path)
        if self._project.contains(target) or any(map(target.is_relative_to, self._readable)):
            return ALLOWED
        if any(map(target.is_relative_to, self.approvals.texts("folder"))):
            return ALLOWED
        folder = target if os.path.isdir(target) else target.parent
        return self._ask(f"{target} is outside the project", Grant(kind="folder", text=str(folder)))

    def _judge_tool(self, tool: str) -> Verdict:
        mode = self.mode(tool)
        if mode == "ask" and tool not in self.approvals.texts("tool"):
            return self._ask("", Grant(kind="tool", text=tool))
        return Verdict("deny", f"{tool} is denied") if mode == "deny" else ALLOWED

    def _judge_write(self, path: Path) -> Verdict:
        if problem := self._project.name_problem(path):
            return Verdict("deny", f"{self._project.name_of(path)} {problem}")
        if self.paths.is_denied(path):
            return self._denied_path(path)
        if not self._project.contains(real(path)):
            return Verdict("deny", f"{real(path)} is outside the project")
        return self._judge_consequences(path)

    def _judge_consequences(self, path: Path) -> Verdict:
        if self.paths.runs_later(path):
            return Verdict("ask", f"{self._project.name_of(path)} can make something run later")
        return ALLOWED

    def _judge_limits(self, script: Script) -> Iterator[Verdict]:
        for part in script.parts:
            if pattern := commands.denied_by(part, self._rules.deny_bash):
                yield Verdict("deny", f'`{part.source}` matches "{pattern}" in deny_bash')
        if self._sandbox_obstacle and not self._yes:
            yield Verdict("ask", f"it would run with no sandbox, as {self._sandbox_obstacle}")

    def _judge_command(self, command: str) -> Iterator[Verdict]:
        script = parse(command)
        folders = self._folders_visited(script)
        yield from self._judge_limits(script)
        named = [w for part in script.parts for w in _operands(part)] + script.reads
        for path in _everywhere(named, folders):
            if os.path.isfile(path) and self.paths.is_denied(path):
                yield self._denied_path(path)
        written = _everywhere(script.writes, folders)
        for path in written:
            if self.paths.is_denied(path):
                yield self._denied_path(path)
            yield self._judge_consequences(path)
            yield self._judge_tool("write")
        if self.mode("bash") == "ask" and not self._is_approved_whole(command):
            touched = written + _everywhere(script.reads, folders)
            is_clear = script.plain and script.parts and len(folders) < MAX_FOLDERS
            whole = self._ask("", Grant(kind="command", text=glob.escape(command)))
            if not (is_clear and self._are_in_project(touched)):
                yield whole
                return
            waiting = [part for part in script.parts if not self._may_run(part, script, folders)]
            if all(self._stays_in_project(part, folders) for part in waiting):
                rules = map(commands.rule_for, waiting)
                yield from (self._ask("", Grant(kind="command", text=rule)) for rule in rules)
            else:
                yield whole

    def _may_run(self, part: Part, script: Script, folders: Sequence[Path]) -> bool:
        if commands.is_allowed(part, self._rules.allow_bash):
            return True
        remembered = self.approvals.texts("command")
        if not self._stays_in_project(part, folders):
            # A rule for a kind of command holds only in the project; an exact one, only from it.
            exact = [rule for rule in remembered if not rule.endswith(" *")]
            remembered = exact if self._are_in_project(folders) else []
        if commands.is_allowed(part, remembered):
            return True
        operands = commands.read_only_operands(part)
        if operands is None or script.writes or self._rules.mode("bash") is not None:
            return False
        if is_shadowed(part.words[0], folders):
            return False
        paths = _everywhere([".", *operands], folders)
        return all(self.judge("read", Effects(reads=(path,))).mode == "auto" for path in paths)

    def _stays_in_project(self, part: Part, folders: Sequence[Path]) -> bool:
        if part.words[:1] == ("cd",):  # where it leads is among the folders
            return self._are_in_project(folders)
        names = {".", *commands.possible_paths(part)} - {os.devnull}
        return self._are_in_project(_everywhere(names, folders))

    def _are_in_project(self, paths: Iterable[Path]) -> bool:
        return all(self._project.contains(real(path)) for path in paths)

    def _is_approved_whole(self, command: str) -> bool:
        """What cannot be taken apart, or leaves the project, is only ever allowed to the letter."""
        return glob.escape(command) in self.approvals.texts("command")

    def _folders_visited(self, script: Script) -> list[Path]:
        """Any `cd` may fail or be skipped, so a relative path is judged in every one of these."""
        folders = [self._project.cwd]
        for part in script.parts:
            if part.words[:1] in (("cd",), ("pushd",)) and len(folders) < MAX_FOLDERS:
                target = part.words[-1] if len(part.words) > 1 else "~"
                # `cd -` leads to a place that only the shell knows.
                reached = _everywhere(["/" if target.startswith("-") else target], folders)
                # The shell takes `link/..` for the folder that holds the link.
                shortened = [Path(os.path.normpath(folder)) for folder in reached]
                folders += dict.fromkeys([*reached, *shortened])
        return folders

    def _ask(self, reason: str, grant: Grant) -> Verdict:
        return ALLOWED if self._yes else Verdict("ask", reason, (grant,))

    def _denied_path(self, path: Path) -> Verdict:
        return Verdict("deny", f"{self._project.name_of(path)} is a denied path")


def _operands(part: Part) -> Sequence[str]:
    return () if part.words[:1] in (("echo",), ("printf",)) else part.words[1:]


def _everywhere(names: Iterable[str], folders: Sequence[Path]) -> list[Path]:
    """Return what the names mean in each folder. A leading `~` may or may not have been quoted."""
    forms = [form for name in names for form in (name, os.path.expanduser(name))]
    return list(dict.fromkeys(folder / form for form in forms for folder in folders))


def _strictest(verdicts: Iterable[Verdict]) -> Verdict:
    asking = []
    for verdict in verdicts:
        if verdict.mode == "deny":
            return verdict
        if verdict.mode == "ask":
            asking.append(verdict)
    if not asking:
        return ALLOWED
    reason = "; ".join(dict.fromkeys(verdict.reason for verdict in asking if verdict.reason))
    grants = dict.fromkeys(grant for verdict in asking for grant in verdict.grants)
    rememberable = all(verdict.grants for verdict in asking)
    return Verdict("ask", reason, tuple(grants) if rememberable else ())
