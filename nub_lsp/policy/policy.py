"""Decides whether a call runs, asks or is refused."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.config.hooks import Hook
from nub_lsp.config.places import CopySite, Project, real
from nub_lsp.config.schema import BUILT_IN_TOOLS, FILE_OPERATIONS, Mode
from nub_lsp.config.settings import Rules
from nub_lsp.platform.paths import from_shell
from nub_lsp.policy import commands
from nub_lsp.policy.analysis_limits import obstacle_to_analysis
from nub_lsp.policy.approvals import Approvals, Grant
from nub_lsp.policy.confinement import writes_to_git
from nub_lsp.policy.dependencies import is_installed_dependency
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.expansion import folders_visited
from nub_lsp.policy.hosts import Host
from nub_lsp.policy.imported import covered_by, named_files
from nub_lsp.policy.paths import Paths
from nub_lsp.policy.script import Part, Script, parse

if TYPE_CHECKING:
    from nub_lsp.policy.command_rules import CommandRules


class Verdict(NamedTuple):
    mode: Mode
    reason: str = ""
    grants: tuple[Grant, ...] = ()  # what `Always allow` remembers; none if it must always ask
    is_editable: bool = False  # the user may put another glob in place of its one grant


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
        is_auto: Callable[[], bool] = lambda: False,  # `/auto`, which can change during a turn
    ) -> None:
        self.paths = Paths(project, rules.deny_paths, named_files(hooks, project))
        self.approvals = Approvals(project.approvals)
        self._project = project
        self._rules = rules
        self._yes = yes
        self._is_auto = is_auto
        self._attended = attended
        self._sandbox_obstacle = sandbox_obstacle
        self._readable = (project.output, *readable)
        self.of_original: Policy | None = None  # for a private copy
        self.visited_hosts: set[Grant] = set()  # which are not asked about again

    @cached_property
    def _commands(self) -> "CommandRules":
        from nub_lsp.policy.command_rules import CommandRules  # many turns run no command

        return CommandRules(self._project, self.paths, self._may_read)

    def mode(self, tool: str) -> Mode:
        """Return a tool's configured mode, or else its default here."""
        if tool in FILE_OPERATIONS:
            modes = (self._rules.mode(tool) or "auto", self.mode("edit"), self.mode("write"))
            return max(modes, key=("auto", "ask", "deny").index)
        if configured := self._rules.mode(tool):
            return configured
        if tool == "fetch":
            return "ask" if self._attended or self._rules.mode("bash") == "ask" else "auto"
        if tool in ("edit", "write"):
            return "auto" if self._project.root else "ask"
        is_unconfined_shell = tool == "bash" and self._rules.sandbox == "off"
        acts_unseen = is_unconfined_shell or tool not in BUILT_IN_TOOLS
        return "ask" if acts_unseen and self._attended else "auto"

    def judge(self, tool: str, effects: Effects, read_only: bool = False) -> Verdict:
        """Return the verdict on a call. For a command, this may walk folders and start git."""
        verdict = self._judge_by_all_rules(tool, effects, read_only)
        if site := self._project.site:
            return _strictest([*self._judge_in_copy(site, tool, effects, read_only), verdict])
        return verdict

    def _judge_in_copy(
        self, site: CopySite, tool: str, effects: Effects, read_only: bool
    ) -> Iterator[Verdict]:
        from nub_lsp.policy import private_copy

        if effects.command is None:
            for objection in private_copy.objections(site, effects):
                yield Verdict("deny", objection)
        elif private_copy.names_original(site, effects.command):
            yield Verdict("ask", f"it names {site.root}, the user's own files and not the copy")
        elif site.is_mounted and site.shared and self.of_original:
            # The command sees shared folders that look empty from here, and may hold denied files.
            command = effects.command.replace(str(site.tree), str(site.root))
            yield self.of_original.judge(tool, effects._replace(command=command), read_only)

    def _judge_by_all_rules(self, tool: str, effects: Effects, read_only: bool) -> Verdict:
        if covered := covered_by(self._rules.denied, effects, self._project):
            return Verdict("deny", f"a deny rule in Claude Code's settings covers {covered}")
        verdict = self._judge_by_own_rules(tool, effects, read_only)
        if verdict.mode == "deny" or self._asks_nothing():
            return verdict
        if covered := covered_by(self._rules.asked, effects, self._project):
            return Verdict("ask", f"an ask rule in Claude Code's settings covers {covered}")
        return verdict

    def _judge_by_own_rules(self, tool: str, effects: Effects, read_only: bool) -> Verdict:
        if self.mode(tool) == "deny":
            return Verdict("deny")
        if effects.host:
            return self._judge_host(effects.host, read_only)
        if effects.command is not None:
            verdicts = list(self._judge_command(effects.command, read_only))
            if self.leaves_sandbox(effects):
                verdicts.append(Verdict("ask", "it would run outside the sandbox, this once"))
            return _strictest(verdicts)
        return _strictest([
            self._judge_tool(tool),
            *map(self.judge_read, effects.reads),
            *(self._judge_write(path, effects.spares_targets) for path in effects.writes),
        ])  # fmt: skip

    def leaves_sandbox(self, effects: Effects) -> bool:
        """Tell whether a command is to run outside the sandbox, for which it always asks."""
        if not (self._has_sandbox() and effects.opaque):
            return False
        return effects.unconfined or (self._attended and writes_to_git(effects.command or ""))

    def first_unwritable(self, paths: Iterable[Path]) -> str | None:
        """Return the name of the first file that an imported deny rule keeps from changing."""
        return covered_by(self._rules.denied, Effects(writes=tuple(paths)), self._project)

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
        target = real(path)
        if self.paths.is_denied(path, target):
            return self._denied_path(path)
        if self._project.contains(target) or any(map(target.is_relative_to, self._readable)):
            return ALLOWED
        if is_installed_dependency(target):
            return ALLOWED
        if any(map(target.is_relative_to, self.approvals.texts("folder"))):
            return ALLOWED
        folder = target if os.path.isdir(target) else target.parent
        return self._ask(f"{target} is outside the project", Grant(kind="folder", text=str(folder)))

    def _judge_host(self, host: Host, read_only: bool) -> Verdict:
        rules = self._rules
        if host.is_link_local:
            return Verdict("deny", f"{host.name} is a link-local address")
        if host.is_covered_by(rules.deny_hosts):
            return Verdict("deny", f"{host.name} is in deny_hosts")
        must_ask = host.is_named_in(rules.asked.hosts)
        if host.is_named_in(rules.allow_hosts) and not must_ask:
            return ALLOWED
        is_cut_off = rules.sandbox != "off" and not rules.sandbox_network
        if read_only or is_cut_off or rules.mode("bash") == "deny":
            return Verdict("deny", f"only allow_hosts opens a host here, and it lacks {host.name}")
        if host.is_private and not self._attended:
            return Verdict("deny", f"{host.describe()}, which only allow_hosts opens in this mode")
        is_known = host.grant in (*self.visited_hosts, *self.approvals.all())
        if is_known or (self.mode("fetch") == "auto" and not (host.is_private or must_ask)):
            return ALLOWED
        return self._ask(host.describe(), host.grant)

    def _judge_tool(self, tool: str) -> Verdict:
        mode = self.mode(tool)
        if mode == "ask" and tool not in self.approvals.texts("tool"):
            return self._ask("", Grant(kind="tool", text=tool))
        return Verdict("deny", f"{tool} is denied") if mode == "deny" else ALLOWED

    def _judge_write(self, path: Path, spares_target: bool) -> Verdict:
        if problem := self._project.name_problem(path):
            return Verdict("deny", f"{self._project.name_of(path)} {problem}")
        target = real(path)
        if self.paths.is_denied(path, target):
            return self._denied_path(path)
        is_link_itself = spares_target and os.path.islink(path)
        changed = real(path.parent) / path.name if is_link_itself else target
        if not self._project.contains(changed):
            scratch = self._project.name_of(self._project.scratch)
            advice = f"; throwaway files go in {scratch}/" if self._project.root else ""
            return Verdict("deny", f"{changed} is outside the project{advice}")
        return self._judge_consequences(path)

    def _judge_consequences(self, path: Path) -> Verdict:
        if self.paths.runs_later(path):
            return Verdict("ask", f"{self._project.name_of(path)} can make something run later")
        return ALLOWED

    def _judge_limits(self, script: Script) -> Iterator[Verdict]:
        for part in script.parts:
            if pattern := commands.denied_by(part, self._rules.deny_bash):
                yield Verdict("deny", f'`{part.source}` matches "{pattern}" in deny_bash')
        if self._sandbox_obstacle and not self._asks_nothing():
            yield Verdict("ask", f"it would run with no sandbox, as {self._sandbox_obstacle}")

    def _judge_command(self, command: str, read_only: bool) -> Iterator[Verdict]:
        script = parse(command)
        folders = folders_visited(script, self._project.cwd)
        yield from self._judge_limits(script)
        named = [word for part in script.parts for word in _operands(part)] + script.reads
        for path in self._everywhere(named, folders):
            if os.path.isfile(path) and self.paths.is_denied(path):
                yield self._denied_path(path)
        for path in self._everywhere(script.writes, folders):
            if self.paths.is_denied(path):
                yield self._denied_path(path)
            yield self._judge_consequences(path)
            yield self._judge_tool("write")
        obstacle = obstacle_to_analysis(command, self._project)
        if read_only and (objection := obstacle or self._commands.objection_to_reading(script)):
            may_ask = self._attended and not self._asks_nothing()
            yield Verdict("ask" if may_ask else "deny", objection)
        elif self.mode("bash") == "ask" and not self._asks_nothing():
            if obstacle:
                yield Verdict("ask", obstacle)
            else:
                yield from self._judge_by_rules(command, script)
        elif not (obstacle or read_only):
            yield self._judge_reach(command, script)

    def _judge_reach(self, command: str, script: Script) -> Verdict:
        """Where commands do not ask, refuse one that would have asked about a denied file."""
        remembered = self.approvals.texts("command")
        if glob.escape(command) in remembered:
            return ALLOWED
        # The sandbox hides the denied files themselves, but not git's copies of them.
        files = self._commands.denied_files_in_reach(
            script, self._rules.allow_bash, remembered, only_of_git=self._has_sandbox()
        )
        if file := next(files, None):
            name = self._project.name_of(file)
            advice = "name other paths, or search with the grep tool"
            return Verdict("deny", f"it could show {name}, which is denied; {advice}")
        return ALLOWED

    def _everywhere(self, names: Iterable[str], folders: Sequence[Path]) -> list[Path]:
        """Return what the names mean in each folder. A leading `~` may have been quoted or not."""
        forms = [form for name in names for form in (from_shell(name), os.path.expanduser(name))]
        paths = dict.fromkeys(folder / form for form in forms for folder in folders)
        return [path for path in paths if self._project.may_look_at(path)]

    def _judge_by_rules(self, command: str, script: Script) -> Iterator[Verdict]:
        remembered = self.approvals.texts("command")
        whole = glob.escape(command)
        if whole in remembered:
            return
        spares_readers = self._rules.mode("bash") is None
        needs = list(
            self._commands.needs(script, self._rules.allow_bash, remembered, spares_readers)
        )
        is_by_parts = all(need.rule for need in needs)
        for need in needs:
            grant = Grant(kind="command", text=need.rule if need.rule and is_by_parts else whole)
            yield Verdict("ask", need.reason, (grant,), is_editable=is_by_parts)

    def _has_sandbox(self) -> bool:
        return self._rules.sandbox != "off" and not self._sandbox_obstacle

    def _asks_nothing(self) -> bool:
        return self._yes or self._is_auto()

    def _may_read(self, path: Path) -> bool:
        return self.judge("read", Effects(reads=(path,))).mode == "auto"

    def _ask(self, reason: str, grant: Grant) -> Verdict:
        return ALLOWED if self._asks_nothing() else Verdict("ask", reason, (grant,))

    def _denied_path(self, path: Path) -> Verdict:
        return Verdict("deny", f"{self._project.name_of(path)} is a denied path")


def _operands(part: Part) -> Sequence[str]:
    return () if part.words[:1] in (("echo",), ("printf",)) else part.words[1:]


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
    if not all(verdict.grants for verdict in asking):
        return Verdict("ask", reason)
    is_editable = len(grants) == 1 and all(verdict.is_editable for verdict in asking)
    return Verdict("ask", reason, tuple(grants), is_editable)
