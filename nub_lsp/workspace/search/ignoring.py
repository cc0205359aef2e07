"""Knows which ignore files are in force in a folder, and which of them outranks which."""

import os
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.workspace.search.git_facts import GitFacts, facts_of, is_top_of_repository
from nub_lsp.workspace.search.ignore_files import IgnoreFile, rules_in

# As in ripgrep, whose files these are, each kind outranks the next, and all outrank git's.
SEARCH_RULES = (".rgignore", ".ignore")
USUAL_RULES = (".ignore",)

_Files = tuple[IgnoreFile, ...]  # each outranks those after it


class Ignoring(NamedTuple):
    """The rules for the entries of one folder."""

    git: GitFacts
    git_files: _Files
    other_files: dict[str, _Files]  # by their name
    is_ignored_by_git: bool = False  # the folder itself, which is entered for its tracked files

    @classmethod
    def above(cls, top: Path, kinds: Sequence[str]) -> "Ignoring":
        """Return what a walk inherits. It enters its top even if that is ignored."""
        folders = (top, *top.parents)
        repository = next(filter(is_top_of_repository, folders), None)
        git = facts_of(repository or _working_folder_around(top))
        rules = cls(git, _exclusions(git), dict.fromkeys(kinds, ()))
        for folder in reversed(top.parents):
            is_within = not repository or folder.is_relative_to(repository)
            rules = rules.inside(str(folder), (*kinds, ".gitignore") if is_within else kinds)
        return rules

    def inside(self, folder: str, names: Container[str]) -> "Ignoring":
        """Add the ignore files that are among a folder's entries."""
        rules = self
        if ".git" in names and folder != str(self.git.top) and is_top_of_repository(Path(folder)):
            git = facts_of(Path(folder))
            rules = Ignoring(git, _exclusions(git), self.other_files)
        if ".gitignore" in names and not os.path.islink(path := Path(folder, ".gitignore")):
            own = IgnoreFile(rules_in(path), folder, rules.git.ignores_case)
            rules = rules._replace(git_files=_in_front(own, rules.git_files))
        for kind, files in self.other_files.items():
            if kind in names:
                own = IgnoreFile(rules_in(Path(folder, kind), expands_braces=True), folder)
                rules = rules._replace(
                    other_files=rules.other_files | {kind: _in_front(own, files)}
                )
        return rules

    def entered_by_name(self, folder: Path) -> "Ignoring":
        """Drop the files that would leave nothing of a folder, as a home folder's often does."""
        if is_top_of_repository(folder):
            return self
        kept = (file for file in self.git_files if not file.hides_whole(folder))
        return self._replace(git_files=tuple(kept))

    def ignored(self, folder: str, names: list[str], are_folders: bool) -> dict[str, int]:
        """Return the ignored entries, each with how many of its files count still, as tracked."""
        if not names:
            return {}
        other_files = [file for files in self.other_files.values() for file in files]
        by_others = _verdicts(other_files, folder, names, are_folders)
        if self.is_ignored_by_git:
            by_git = dict.fromkeys(names, True)
        else:
            by_git = _verdicts(self.git_files, folder, names, are_folders)
        ignored = {name: 0 for name, ignores in by_others.items() if ignores}
        if rest := [name for name, ignores in by_git.items() if ignores and name not in by_others]:
            ignored.update(zip(rest, self.git.count_tracked(folder, rest), strict=True))
        return ignored


def _verdicts(
    files: Sequence[IgnoreFile], folder: str, names: list[str], are_folders: bool
) -> dict[str, bool]:
    verdicts: dict[str, bool] = {}
    for file in reversed(files):
        verdicts |= file.verdicts(folder, names, are_folders)
    return verdicts


def _exclusions(git: GitFacts) -> _Files:
    files: _Files = ()
    for path in (git.excludes_file, git.own_exclusions):
        files = _in_front(IgnoreFile(rules_in(path), str(git.top), git.ignores_case), files)
    return files


def _in_front(file: IgnoreFile, files: _Files) -> _Files:
    return files if file.is_empty else (file, *files)


def _working_folder_around(top: Path) -> Path:
    """Return the folder from which the user's own rules start, outside a repository."""
    try:
        return Path.cwd() if top.is_relative_to(Path.cwd()) else top
    except OSError:  # it has been removed
        return top
