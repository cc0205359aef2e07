"""Where the project is, and where nub keeps things."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from nub_lsp.core.untitled import untitled_uri
from nub_lsp.platform.paths import canonical, from_shell, name_problem, with_slashes
from nub_lsp.platform.places import user_config_folder, user_state_folder


def config_home() -> Path:
    return _nubs_folder_in(user_config_folder())


def state_home() -> Path:
    return _nubs_folder_in(user_state_folder())


@cache
def _nubs_folder_in(user_folder: Path) -> Path:
    """Return the real path of one of nub's own folders, which every step of a turn needs."""
    return real(user_folder) / "nub"


def claude_home() -> Path:
    """Return the folder of the user's own set-up for Claude Code."""
    return _home_of_agent("CLAUDE_CONFIG_DIR", ".claude")


def codex_home() -> Path:
    return _home_of_agent("CODEX_HOME", ".codex")


def _home_of_agent(variable: str, usual_name: str) -> Path:
    """Ignore a relative path in the variable, which would lead into the project."""
    chosen = os.path.expanduser(os.environ.get(variable, ""))
    return Path(chosen) if os.path.isabs(chosen) else Path.home() / usual_name


def journals_home() -> Path:
    """Return the folder of all projects' journals, which no command in a project cleans away."""
    return state_home() / "journals"


def logins_folder() -> Path:
    """Return the folder of the providers' stored keys and tokens."""
    return state_home() / "logins"


def real(path: Path) -> Path:
    """Return the one name of a file: with links followed, and spelt as on the disk."""
    return canonical(path)


class CopySite(NamedTuple):
    """How a private copy stands to the project that it was made from."""

    original: "Project"
    root: Path  # of the original
    tree: Path  # the root of the copy
    shared: tuple[Path, ...]  # the original's folders that were not copied, but can be read
    is_mounted: bool  # whether commands see the copy at the original's path too


@dataclass(frozen=True)
class Project:
    """The folders that nub works in. All paths are real paths."""

    root: Path | None  # holds `.nub/`; None with no folder, or with the home folder or above
    cwd: Path
    folders: tuple[Path, ...]  # where the file tools work freely
    site: CopySite | None = None  # set if this is a background task's private copy

    @classmethod
    def at(cls, cwd: Path) -> "Project":
        """Return the project around a terminal's working folder."""
        cwd = real(cwd)
        root = _find_root(cwd)
        return cls(root, cwd, (root or cwd,))

    @classmethod
    def of(cls, folders: Sequence[Path]) -> "Project":
        """Return the project of an editor's workspace folders. The first one decides the root."""
        paths = tuple(map(real, folders))
        return cls(_find_root(paths[0]), paths[0], paths)

    @cached_property
    def repository(self) -> Path | None:
        """Return the git repository's root. It lies above `root` if a subfolder is configured."""
        return _nearest_with(self.root, ".git") if self.root else None

    @cached_property
    def outer_roots(self) -> tuple[Path, ...]:
        """Return the configured projects around this one. Their deny lists hold here too."""
        roots: list[Path] = []
        folder = None if self.site else self.root
        while folder and (folder := _nearest_with(folder.parent, ".nub/config.toml")):
            roots.append(folder)
        return tuple(roots)

    @property
    def bases(self) -> set[Path]:
        """Return the folders from which path patterns start."""
        return {*self.folders, *filter(None, (self.root, self.repository))}

    @property
    def setup_bases(self) -> list[Path]:
        """Return the folders that may hold commands, skills and settings, the nearest first."""
        if self.root is None:
            return []
        return list(dict.fromkeys([self.cwd, self.root, self.repository or self.root]))

    @property
    def records(self) -> Path:
        """Return the folder that holds sessions and saved output."""
        return self.root / ".nub" if self.root else state_home()

    @property
    def output(self) -> Path:
        return self.records / "output"

    @property
    def scratch(self) -> Path:
        """Return the folder for the model's throwaway files, which git and searches ignore."""
        return self.records / "scratch"

    @property
    def rescued(self) -> Path:
        """Return the folder where undo puts versions of files that have no place in the project."""
        return self.records / "rescued"

    @property
    def reverted(self) -> Path:
        """Return the folder that holds, for a while, files as they were before a revert or undo."""
        return self.records / "reverted"

    @property
    def approvals(self) -> Path:
        """Return the approvals' file. It is outside the project, so no clone approves itself."""
        if self.site:
            return self.site.original.approvals
        key = hashlib.sha256(os.fsencode(self.root or self.cwd)).hexdigest()[:16]
        return state_home() / "projects" / f"{key}.json"

    @property
    def tasks(self) -> Path:
        """Return the folder of the project's background tasks and their copies."""
        return state_home() / "tasks" / self.approvals.stem

    def contains(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.folders)

    def absolute(self, name: str) -> Path:
        """Return the path for a name from the model or the user, without following links."""
        return self.cwd / os.path.expanduser(from_shell(name))

    def name_problem(self, path: Path) -> str | None:
        """Return why a path must not be opened: on Windows it can mean more than it says."""
        if untitled_uri(path):
            path = path.parent  # its colon never reaches the disk
        return name_problem(path, self.folders)

    def may_look_at(self, path: Path) -> bool:
        """Tell whether a path is on a disk of the user's, so that a look contacts no other host."""
        return self.name_problem(Path(path.anchor)) is None

    def name_of(self, path: Path) -> str:
        """Return a path as it is shown: relative if it is below the working folder."""
        name = str(path)
        if name == str(self.cwd):
            return "."
        prefix = os.path.join(self.cwd, "")
        return with_slashes(name.removeprefix(prefix)) if name.startswith(prefix) else name

    def short_name_of(self, path: Path) -> str:
        """Return a name for one of the user's set-up files: from the root, or else from `~`."""
        if self.root and path.is_relative_to(self.root):
            return path.relative_to(self.root).as_posix()
        for home in (Path.home(), real(Path.home())):
            if path.is_relative_to(home):
                return f"~/{path.relative_to(home).as_posix()}"
        return str(path)


def _find_root(cwd: Path) -> Path | None:
    # Not any `.nub/`: one run in ~/code must not claim all that is below it.
    return _nearest_with(cwd, ".git", ".nub/config.toml") or _nearest_with(cwd, ".")


@cache
def _real_prefix(home: str) -> str:
    """Return the home folder's real path with a last separator. Each step of a turn needs it."""
    return os.path.join(real(Path(home)), "")


def _nearest_with(start: Path, *names: str) -> Path | None:
    """Return the nearest folder, from `start` up, that holds one of `names`.

    The home folder and those above it never count.
    """
    home = _real_prefix(os.path.expanduser("~"))
    for folder in chain([start], start.parents):
        prefix = os.path.join(folder, "")
        if home.startswith(prefix):
            break
        if any(os.path.exists(prefix + name) for name in names):
            return folder
    return None
