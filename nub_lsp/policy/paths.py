"""Which files are secret, and which make something run later."""

import glob
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nub_lsp.config.places import Project, config_home, logins_folder, real, state_home
from nub_lsp.core.errors import UsageError
from nub_lsp.policy import stored_map
from nub_lsp.policy.backups import originals
from nub_lsp.workspace.names import folded

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SECRETS = (
    *(".env", ".env.*", "!.env/", "!.env.example", "!.env.sample", "!.env.template"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "!cacert.pem", "**/.ssh/*", "**/.gnupg/*"),
    f"**/{stored_map.SYMBOL_CACHE}",  # it may hold the words of a file that was denied since
)
RUN_LATER = frozenset((
    ".git", ".hg", ".husky", ".githooks", ".pre-commit-config.yaml", ".gitconfig",
    ".nub", ".mcp.json", ".envrc",
    ".vscode", ".devcontainer", ".idea", ".helix", ".zed", ".dir-locals.el", ".dir-locals-2.el",
    ".nvim.lua", ".nvimrc", ".exrc", ".lazy.lua", ".vimrc",
    ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile",
))  # fmt: skip


def is_run_later(name: str) -> bool:
    return name.lower() in RUN_LATER or name.lower().endswith(".code-workspace")


class Paths:
    """Judges a path both as written and with its links followed.

    Case and Unicode form are ignored, as they are by the usual file system of macOS.
    """

    def __init__(self, project: Project, deny_paths: Sequence[str]) -> None:
        self._project = project
        # nub's own tokens come last, where no `!` pattern can open them again.
        tokens = [glob.escape(str(folder)) for folder in (logins_folder(), state_home() / "mcp")]
        self._patterns = (*SECRETS, *deny_paths, *tokens, *(f"{each}/**" for each in tokens))
        self._bases = [os.path.join(base, "") for base in project.bases]
        self._outer_bases = [os.path.join(base, "") for base in project.outer_roots]

    def is_denied(self, path: Path) -> bool:
        return self._is_listed(path) or self._maps_a_denied_file(path)

    def is_open(self, path: Path) -> bool:
        return not self.is_denied(path)

    def is_shareable(self, path: Path) -> bool:
        """Whether nub may send a file of the project unasked: a clone can link it to anything.

        The stored map always is, as nub takes out its lines about denied files.
        """
        is_inside = any(map(real(path).is_relative_to, self._project.bases))
        return is_inside and not (self._is_listed(path) if _is_map(path) else self.is_denied(path))

    def is_open_entry(self, path: str) -> bool:
        """Quicker, for what a walk finds by the thousand. It may not look behind a link."""
        names = self._names_to_deny(path)
        names += [original for name in names for original in originals(name)]
        is_suspect = _is_map(path) or any(self._suspects.search(f"{name}/") for name in names)
        return not is_suspect or self.is_open(Path(path))

    def denied_elsewhere(self) -> list[Path]:
        """Those outside the project that can be found without a search."""
        home = Path.home()
        named = [Path(os.path.expanduser(each)) for each in self._patterns if each[:1] in "~/"]
        near = [
            *home.glob("*"),
            *(p for each in named for p in Path("/").glob(str(each)[1:] or ".")),
        ]
        return [*(home / name for name in (".ssh", ".gnupg")), *filter(self.is_denied, near)]

    def runs_later(self, path: Path) -> bool:
        if any(real(path).is_relative_to(own) for own in (config_home(), state_home())):
            return True
        return any(is_run_later(part) for name in self._names(path) for part in name.split("/"))

    def _is_listed(self, path: Path) -> bool:
        forms = {os.path.abspath(path), os.path.realpath(path)}
        names = {name for form in forms for name in self._names_to_deny(form)} - {""}
        if os.path.isdir(path):
            return any(self._denied.match_file(f"{name}/") for name in names)
        return any(map(self._is_denied_file, names))

    def _maps_a_denied_file(self, path: Path) -> bool:
        def is_allowed(name: str) -> bool:
            return not self._is_listed(Path(name))

        roots = [each.parents[1] for each in (path, real(path)) if _is_map(each)]
        try:
            return any(stored_map.denied_lines(root, is_allowed) for root in roots)
        except UsageError:  # what cannot be checked is not shown
            return True

    def _is_denied_file(self, name: str) -> bool:
        """A backup copy follows its original, unless a pattern speaks of the copy itself."""
        verdict = self._denied.check_file(name).include
        if verdict is None:
            return any(map(self._denied.match_file, originals(name)))
        return verdict

    def _names_to_deny(self, path: str) -> list[str]:
        """The patterns of a project around this one start from its own root."""
        outer = [path[len(base) :] for base in self._outer_bases if path.startswith(base)]
        return [*self._relative(path), *map(_comparable, outer)]

    def _names(self, path: Path) -> set[str]:
        forms = {os.path.abspath(path), os.path.realpath(path)}
        return {name for form in forms for name in self._relative(form)} - {""}

    def _relative(self, path: str) -> list[str]:
        """From each base that holds it, or else from the top."""
        inside = [path[len(base) :] for base in self._bases if f"{path}/".startswith(base)]
        return [_comparable(name) for name in inside or [path.lstrip("/")]]

    @cached_property
    def _denied(self) -> "GitIgnoreSpec":
        from pathspec import GitIgnoreSpec

        return GitIgnoreSpec.from_lines(map(self._as_ignore_line, self._patterns))

    @cached_property
    def _suspects(self) -> re.Pattern[str]:
        """Matches all names that are denied, and a few more."""
        found = (pattern for pattern in self._denied.patterns if pattern.include)
        sources = [re.sub(r"\(\?P<\w+>", "(?:", each.regex.pattern) for each in found if each.regex]
        return re.compile("|".join(f"(?:{source})" for source in sources))

    def _as_ignore_line(self, pattern: str) -> str:
        """People also write `./x`, `~/x` and absolute paths, which .gitignore would never match."""
        pattern = os.path.expanduser(pattern)
        if pattern.startswith("./"):
            pattern = pattern[1:]
        for base in self._project.folders:
            if pattern.startswith(f"{base}/"):
                pattern = pattern.removeprefix(str(base))
        return _comparable(pattern)


def _comparable(name: str) -> str:
    return folded(name).lower()


def _is_map(path: Path | str) -> bool:
    return str(path).lower().endswith(f"/{stored_map.FILE}".lower())
