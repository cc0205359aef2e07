"""Tells which files are secret, and which make something run later."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nub_lsp.config.layers import PROJECT_FILE
from nub_lsp.config.places import Project, config_home, logins_folder, real, state_home
from nub_lsp.config.reading import read_layer
from nub_lsp.core.errors import UsageError
from nub_lsp.platform.paths import with_slashes
from nub_lsp.platform.programs import program_name
from nub_lsp.platform.spelling import caseless
from nub_lsp.policy import stored_map
from nub_lsp.policy.deny_list import DenyList, comparable
from nub_lsp.policy.reader_table import UNASKED_PROGRAMS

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

_HOOK_SETUP = re.compile(r"[/\\]\.claude[/\\](hooks($|[/\\])|settings(\.local)?\.json$)")
_FOLDER_OF_A_COPY = re.compile(r"[/\\]\.nub[/\\](rescued|reverted)[/\\][0-9a-f]{8}", re.IGNORECASE)

_InnerLists = tuple[tuple[str, DenyList], ...]  # each with its project's folder


def is_run_later(name: str) -> bool:
    return caseless(name) in RUN_LATER or caseless(name).endswith(".code-workspace")


class Paths:
    """Judges a path both as written and with its links followed."""

    def __init__(
        self, project: Project, deny_paths: Sequence[str], hook_files: Collection[str] = ()
    ) -> None:
        self._hook_files = hook_files
        self._project = project
        # nub's own tokens come last, where no `!` pattern can open them again.
        tokens = [glob.escape(str(folder)) for folder in (logins_folder(), state_home() / "mcp")]
        patterns = (*SECRETS, *deny_paths, *tokens, *(f"{each}/**" for each in tokens))
        self._deny_list = DenyList(patterns, project.folders)
        self._bases = [os.path.join(base, "") for base in project.bases]
        self._outer_bases = [os.path.join(base, "") for base in project.outer_roots]
        self._inner_lists: dict[str, _InnerLists] = {str(base): () for base in project.bases}

    def is_denied(self, path: Path, target: Path | None = None) -> bool:
        """`target` is the real path, for a caller that has it already."""
        target = target or real(path)
        return self._is_listed(path, target) or self._maps_a_denied_file(path, target)

    def is_open(self, path: Path) -> bool:
        return not self.is_denied(path)

    def is_shareable(self, path: Path) -> bool:
        """Tell whether nub may send a file of the project unasked. A clone can link it anywhere.

        The stored map may be sent even when it lists a denied file, as nub takes those lines out.
        """
        target = real(path)
        if not any(map(target.is_relative_to, self._project.bases)):
            return False
        if _is_map(path):
            return not self._is_listed(path, target)
        return not self.is_denied(path, target)

    def is_open_entry(self, path: str) -> bool:
        """Do as `is_open`, quickly enough for a walk. This may not look behind a link."""
        is_suspect = any(rules.may_cover(name) for rules, name in self._lists_for(path))
        if is_suspect or _is_map(path):
            return self.is_open(Path(path))
        return True

    def denied_elsewhere(self) -> list[Path]:
        """List the denied paths outside the project that can be found without a search."""
        home = Path.home()
        candidates = list(home.glob("*"))
        for pattern in self._deny_list.patterns:
            if pattern.startswith(("~", "/")):
                from_the_top = str(Path(os.path.expanduser(pattern)))[1:]
                candidates += Path("/").glob(from_the_top or ".")
        return [home / ".ssh", home / ".gnupg", *filter(self.is_denied, candidates)]

    def runs_later(self, path: Path) -> bool:
        """Tell whether a change to this file could run code without another prompt."""
        target = real(path)
        forms = _forms(path, target)
        is_in_copy = self._project.site and self._project.contains(target)
        if not is_in_copy and any(map(target.is_relative_to, (config_home(), state_home()))):
            return True
        if _would_replace_a_program(path) or any(map(self._leads_to_hooks, forms)):
            return True
        names = [name for form in forms for name in self._relative(form)]
        # The scratch folder is the one part of `.nub` that runs nothing.
        names = [name.removeprefix(".nub/scratch") if _is_scratch(name) else name for name in names]
        return any(is_run_later(part) for name in names for part in name.split("/"))

    def is_for_hooks(self, path: str) -> bool:
        """Tell whether a file defines hooks, or is one that a trusted hook may run."""
        name = comparable(path)
        return name in self._hook_files or bool(_HOOK_SETUP.search(caseless(name)))

    def _leads_to_hooks(self, path: str) -> bool:
        """Tell the same of a folder too, since moving or deleting it replaces what it holds."""
        below = comparable(os.path.join(path, ""))
        holds_a_script = any(name.startswith(below) for name in self._hook_files)
        is_a_base = Path(path) in self._project.bases
        is_setup_folder = os.path.basename(path).lower() == ".claude"
        return self.is_for_hooks(path) or is_setup_folder or (holds_a_script and not is_a_base)

    def _is_listed(self, path: Path, target: Path) -> bool:
        is_folder = os.path.isdir(path)
        lists = (each for form in _forms(path, target) for each in self._lists_for(form))
        return any(name and rules.covers(name, is_folder) for rules, name in lists)

    def _maps_a_denied_file(self, path: Path, target: Path) -> bool:
        def is_allowed(name: str) -> bool:
            return not self._is_listed(Path(name), real(Path(name)))

        roots = [each.parents[1] for each in (path, target) if _is_map(each)]
        try:
            return any(stored_map.denied_lines(root, is_allowed) for root in roots)
        except UsageError:  # what cannot be checked is not shown
            return True

    def _lists_for(self, path: str) -> Iterator[tuple[DenyList, str]]:
        """Yield each list that applies to a path, with the name that the path has for it."""
        for name in self._relative(path):
            yield self._deny_list, name
        for base in self._outer_bases:  # the patterns of a project around start from its own root
            if path.startswith(base):
                yield self._deny_list, comparable(path[len(base) :])
        for base, deny_list in self._inner_lists_at(os.path.dirname(path)):
            yield deny_list, comparable(path[len(base) :])
        if (original := _FOLDER_OF_A_COPY.sub("", path)) != path:  # an undo or revert made it
            yield from self._lists_for(original)

    def _inner_lists_at(self, folder: str) -> _InnerLists:
        """Return the lists of inner projects, such as submodules, from here down to a folder."""
        if folder not in self._inner_lists:
            lists: _InnerLists = ()
            if folder.startswith(tuple(self._bases)) and folder != os.path.dirname(folder):
                lists = self._inner_lists_at(os.path.dirname(folder))
                if patterns := _own_denials(folder):
                    lists += ((os.path.join(folder, ""), DenyList(patterns, [Path(folder)])),)
            self._inner_lists[folder] = lists
        return self._inner_lists[folder]

    def _relative(self, path: str) -> list[str]:
        """Name a path from each base that holds it, or else from the top of the disk."""
        inside = [path[len(base) :] for base in self._bases if (path + os.sep).startswith(base)]
        return [comparable(name) for name in inside or [path.lstrip(os.sep)]]


def _own_denials(folder: str) -> Sequence[str]:
    file = os.path.join(folder, PROJECT_FILE)
    if not os.path.isfile(file):
        return ()
    try:
        permissions = read_layer(Path(file)).permissions
    except UsageError:  # a damaged file in a subfolder must not stop the work on the whole
        return ()
    return permissions.deny_paths if permissions else ()


def _would_replace_a_program(path: Path) -> bool:
    """Tell whether PATH could lead to this file in place of a program that runs unasked."""
    if program_name(path) not in UNASKED_PROGRAMS:
        return False
    return real(path.parent) in (real(Path(folder)) for folder in os.get_exec_path())


def _is_scratch(name: str) -> bool:
    return f"{name}/".startswith(".nub/scratch/")


def _forms(path: Path, target: Path) -> set[str]:
    return {os.path.abspath(path), str(target)}


def _is_map(path: Path | str) -> bool:
    return with_slashes(str(path)).lower().endswith(f"/{stored_map.FILE}".lower())
