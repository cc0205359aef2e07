"""Keeps a background task away from the project that it has a copy of."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from nub_lsp.config.places import CopySite, real
from nub_lsp.platform.paths import shell_spellings, with_slashes
from nub_lsp.platform.programs import installed
from nub_lsp.policy.effects import Effects
from nub_lsp.workspace.copies import node_modules

_GIT_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")
_HOME = re.compile(r"(?<![\w/])~(?=/)|\$HOME\b|\$\{HOME\}")
_QUOTING = re.compile(r"""["'\\]""")


def objections(site: CopySite, effects: Effects) -> Iterator[str]:
    """Yield why a file tool may not touch its paths. It may read the original's shared folders."""
    for path in (*effects.reads, *effects.writes):
        target = real(path)
        is_in_copy = target.is_relative_to(site.tree)
        original = site.root / target.relative_to(site.tree) if is_in_copy else target
        is_shared = any(map(original.is_relative_to, site.shared))
        if is_shared and path in effects.writes:
            yield "that folder is shared with the user, so nothing in it may change"
        elif is_shared and is_in_copy and site.is_mounted:
            yield f"only commands see that folder here; read it as {original}"
        elif not is_shared and not is_in_copy and target.is_relative_to(site.root):
            in_copy = site.tree / target.relative_to(site.root)
            yield f"that is the user's own file; your copy of it is {in_copy}"


def names_original(site: CopySite, command: str) -> bool:
    """Tell whether a command spells the original's path out, however it is quoted."""
    bare = _HOME.sub(lambda _: Path.home().as_posix(), _QUOTING.sub("", with_slashes(command)))
    names = "|".join(re.escape(_QUOTING.sub("", name)) for name in shell_spellings(site.root))
    return re.search(rf"(?:{names})(?![\w.-])", bare, re.IGNORECASE) is not None


def mounting_words(site: CopySite) -> list[str]:
    """Return the words that run a command with the copy at the original's own path too.

    An editable install then leads to the copy, and the command cannot change the original.
    """
    if not site.is_mounted:
        return []
    words = [installed("bwrap") or "bwrap", "--dev-bind", "/", "/"]
    words += ["--bind", str(site.tree), str(site.root)]
    for folder in site.shared:
        caches = node_modules.cache_folders(folder) if folder.name == node_modules.NAME else []
        for base in (site.tree, site.root):
            words += ["--ro-bind-try", str(folder), str(base / folder.relative_to(site.root))]
            for cache in caches:
                words += ["--tmpfs", str(base / cache.relative_to(site.root))]
    return [*words, "--"]


def environment_at(site: CopySite, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that keep a command's git and Python away from the original."""
    changed = {name: value for name, value in environ.items() if name not in _GIT_PLACES}
    ceilings = (site.tree.parent, site.root.parent)
    changed["GIT_CEILING_DIRECTORIES"] = os.pathsep.join(map(str, ceilings))
    changed["UV_NO_SYNC"] = "1"  # or `uv run` would install the copy into the shared environment
    if not site.is_mounted:
        first = [str(site.tree / "src"), str(site.tree), environ.get("PYTHONPATH", "")]
        changed["PYTHONPATH"] = os.pathsep.join(filter(None, first))
    return changed
