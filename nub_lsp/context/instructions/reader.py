"""Gathers the instructions that hold from the start, and those that hold for some files."""

import os
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project, real
from nub_lsp.config.schema import Mode
from nub_lsp.context.instructions import places, text
from nub_lsp.context.instructions.places import RuleFolder
from nub_lsp.context.instructions.rules import SUFFIXES, Rule, parse_rule
from nub_lsp.context.markdown_files import NOT_SHAREABLE, LeftOut, files_below
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text
from nub_lsp.policy.paths import Paths

MAX_FILE_BYTES = 16 * 2**20
_USED_CHARACTERS = 2**18  # far more than fits in the budget
MAX_HOPS = 4
MAX_IMPORTS = 100  # that one file may lead to


class Instruction(NamedTuple):
    path: Path
    text: str
    scope: str = ""  # the files that it is for, unless it is for all
    is_pointer: bool = False  # `text` only says when to read the file


class InstructionReader:
    """Reads each file at most once, so it lasts for one turn.

    `judge` tells whether a file that the project imports may be read.
    """

    def __init__(
        self, project: Project, paths: Paths, judge: Callable[[Path], Mode], excludes: list[str]
    ) -> None:
        self._project = project
        self._paths = paths
        self._judge = judge
        self._excludes = [os.path.expanduser(each) for each in excludes]
        self.left_out: list[LeftOut] = []
        self.unapproved: list[Path] = []  # imports that the user could allow
        self._essence = cache(text.essence)  # each text is compared with all before it
        self._starting: list[Instruction] = []
        self._by_folder: dict[Path, tuple[list[Instruction], list[Rule]]] = {}
        self._by_rule: dict[Path, list[Instruction]] = {}

        self._starting_folders = folders = places.starting_folders(project)
        files = places.users_files()
        self._users_own = set(files)
        files += self._files_above()
        files += [path for folder in folders for path in places.files_in(folder, project)]
        self.files = self._starting = self._load_files(dict.fromkeys(files))
        rules = self._rules_in(places.users_rule_folders(project), is_users_own=True)
        for folder in folders:
            rules += self._rules_in(places.rule_folders_in(folder))
        self.standing_rules = self._load_standing(rules)
        self._starting = [*self.files, *self.standing_rules]
        self.conditional_rules = [rule for rule in rules if rule.globs and not rule.is_always]

    def for_file(self, path: Path) -> list[Instruction]:
        """Return what holds for a file besides the instructions that hold from the start."""
        found, rules = self._down_to(path)
        for rule in rules:
            if rule.covers(path):
                found += self._of_rule(rule)
        return found

    def reread(self, path: Path) -> Instruction | None:
        """Return a subfolder's instructions or a rule as it reads now, given its own file."""
        found, rules = self._down_to(path)
        for rule in rules:
            if rule.path == path:
                found += self._of_rule(rule)
        return next((each for each in found if each.path == path), None)

    def in_folder(self, folder: Path) -> tuple[list[Instruction], list[Rule]]:
        """Return what holds for all below a subfolder, and its rules that have globs."""
        if folder in self._starting_folders:
            return [], []
        if folder not in self._by_folder:
            scope = f"files in {self._project.name_of(folder)}/"
            files = self._load_files(places.files_in(folder, self._project), scope)
            rules = self._rules_in(places.rule_folders_in(folder))
            conditional = [rule for rule in rules if rule.globs and not rule.is_always]
            self._by_folder[folder] = files + self._load_standing(rules, scope), conditional
        return self._by_folder[folder]

    def forget_subfolders(self) -> None:
        """Read them anew from now on, as the user has approved an import."""
        self._by_folder.clear()
        self._by_rule.clear()
        self.left_out.clear()

    def _down_to(self, path: Path) -> tuple[list[Instruction], list[Rule]]:
        """Return the instructions of the subfolders that hold a path, and the rules with globs."""
        found = []
        rules = list(self.conditional_rules)
        for folder in places.folders_down_to(path, self._project):
            instructions, its_rules = self.in_folder(folder)
            found += instructions
            rules += its_rules
        return found, rules

    def _of_rule(self, rule: Rule) -> list[Instruction]:
        if rule.path not in self._by_rule:
            scope = f"files that match {one_line(', '.join(rule.globs), 200)}"
            self._by_rule[rule.path] = self._expand(rule.path, rule.body, scope, [])
        return self._by_rule[rule.path]

    def _files_above(self) -> Iterator[Path]:
        for path in places.files_above(self._project):
            if places.is_below_home(path):
                yield path
            else:  # anybody may have put it in /tmp
                self._leave_out(path, "it is outside the project and your home", is_fault=False)

    def _load_files(self, files: Iterable[Path], scope: str = "") -> list[Instruction]:
        loaded: list[Instruction] = []
        for path in files:
            if self._may_send(path) and (body := self._read(path)):
                loaded += self._expand(path, body, scope, loaded)
        return loaded

    def _rules_in(self, folders: list[RuleFolder], *, is_users_own: bool = False) -> list[Rule]:
        rules = []
        may_enter = self._paths.is_open if is_users_own else self._paths.is_shareable
        for folder in folders:
            for path in files_below(folder.path, may_enter, self.left_out.append):
                if is_users_own:
                    self._users_own.add(path)
                suffixes = SUFFIXES[folder.dialect]
                if not path.name.lower().endswith(suffixes):
                    self._leave_out(path, f"a rule's name ends in {suffixes[0]}", is_fault=False)
                elif self._may_send(path) and (body := self._read(path)):
                    rules.append(parse_rule(path, body, folder))
        return rules

    def _load_standing(self, rules: list[Rule], scope: str = "") -> list[Instruction]:
        """Load the rules that need no glob. Of one with only a description, that is sent."""
        loaded: list[Instruction] = []
        for rule in rules:
            if rule.is_always:
                loaded += self._expand(rule.path, rule.body, scope, loaded)
            elif rule.description and not rule.globs:
                pointer = one_line(rule.description, 500)
                loaded.append(Instruction(rule.path, pointer, scope, is_pointer=True))
            elif not rule.globs:
                reason = "it has no globs and no description; attach it with @ when it applies"
                self._leave_out(rule.path, reason, is_fault=False)
        return loaded

    def _expand(
        self, path: Path, body: str, scope: str, earlier: list[Instruction]
    ) -> list[Instruction]:
        """Return a file's instructions and those that it imports, less any that are repeated."""
        loaded: list[Instruction] = []
        visited = {real(path)}
        waiting = [(path, body, 0)]
        for source, written, hops in waiting:
            content = written.strip()
            if "claude" in self._project.short_name_of(source).lower():
                content = text.without_comments(content).strip()
            imports = list(text.imports_of(content, real(source).parent))
            if imports and text.is_only_imports(content):
                self._leave_out(source, "it holds only imports, which are followed", is_fault=False)
            elif content and not self._repeats(source, content, [*earlier, *loaded], hops):
                loaded.append(Instruction(source, content, "" if hops else scope))
            for target in imports:
                if real(target) in visited:
                    continue
                if hops == MAX_HOPS or len(visited) > MAX_IMPORTS:
                    limits = f"{MAX_HOPS} deep, and {MAX_IMPORTS} for one file"
                    self._leave_out(target, f"imports are followed only {limits}")
                    break
                visited.add(real(target))
                if self._may_import(source, target) and (imported := self._read(target)):
                    waiting.append((target, imported, hops + 1))
        return loaded

    def _repeats(self, path: Path, content: str, earlier: list[Instruction], hops: int) -> bool:
        essence = self._essence(content)
        for other in (*self._starting, *earlier):
            if self._essence(other.text) == essence:
                if not hops and other.path != path:
                    name = self._project.short_name_of(other.path)
                    self._leave_out(path, f"it repeats {name}", is_fault=False)
                return True
        return False

    def _may_send(self, path: Path) -> bool:
        if any(fnmatchcase(path.as_posix(), glob) for glob in self._excludes):
            self._leave_out(path, "claudeMdExcludes covers it", is_fault=False)
            return False
        if path in self._users_own or self._paths.is_shareable(path):
            return True
        is_above = self._project.cwd.is_relative_to(path.parent) and real(path) == path
        if is_above and self._paths.is_open(path):
            return True
        self._leave_out(path, NOT_SHAREABLE)
        return False

    def _may_import(self, source: Path, target: Path) -> bool:
        """Tell whether an import may be read. Only the user's own files reach outside unasked."""
        mode = self._judge(target)
        if mode == "ask" and source in self._users_own:
            mode = "auto"
        is_outside = not self._project.contains(real(target))
        if mode == "auto" and source in self._users_own and is_outside:
            self._users_own.add(target)
        importer = self._project.short_name_of(source)
        if mode == "deny":
            self._leave_out(target, f"{importer} imports it, but it is denied")
        elif mode == "ask":
            self.unapproved.append(real(target))
            self._leave_out(target, f"{importer} imports it, and reading it needs your approval")
        return mode == "auto"

    def _read(self, path: Path) -> str:
        try:
            content = read_text(path, MAX_FILE_BYTES) or ""
        except UsageError as error:
            self._leave_out(path, str(error))
            return ""
        if "\0" in content:
            self._leave_out(path, "it is not text; save it as UTF-8")
            return ""
        if not content.strip():
            self._leave_out(path, "it is empty", is_fault=False)
        return content[:_USED_CHARACTERS]

    def _leave_out(self, path: Path, reason: str, *, is_fault: bool = True) -> None:
        self.left_out.append(LeftOut(path, reason, is_fault))
