"""AGENTS.md files: the user's own, then the project's from its root down to the working folder."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nub_lsp.config.places import Project, config_home, real
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text

NAMES = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
BUDGET_TOKENS = 8_000
MAX_FILE_BYTES = 16 * 2**20


def instructions(
    project: Project, shareable: Callable[[Path], bool], warn: Callable[[str], None]
) -> dict[str, str]:
    found: dict[Path, tuple[str, bytes]] = {}
    for folder, own in _folders(project):
        for path in (folder / name for name in NAMES):
            try:
                text = (read_text(path, MAX_FILE_BYTES) or "").strip()
            except UsageError as error:
                warn(f"instructions were left out: {error}")
                continue
            if text:
                if own or shareable(path):
                    found.setdefault(real(path), (project.name_of(path), text.encode()))
                    break
                warn(f"{path} was left out: it is denied, or links to a file outside the project")

    # Shared out from the shortest up, so that one huge file cannot crowd out the others.
    room, shares = BUDGET_TOKENS * BYTES_PER_TOKEN, {}
    for served, (name, data) in enumerate(sorted(found.values(), key=lambda file: len(file[1]))):
        shares[name] = min(len(data), room // (len(found) - served))
        room -= shares[name]

    parts = {}
    for name, data in found.values():
        text = data[: shares[name]].decode(errors="ignore")
        if shares[name] < len(data):
            text += "\n[The rest is cut; read the file for it.]"
            warn(f"{name} was cut to fit the {BUDGET_TOKENS}-token budget for instructions")
        parts[name] = f"Follow these instructions from {name}:\n{fenced(text)}"
    return parts


def _folders(project: Project) -> Iterator[tuple[Path, bool]]:
    """Yield each folder, and whether it is the user's own."""
    yield config_home(), True
    top = project.repository or project.root or project.cwd
    for folder in (*reversed(project.cwd.parents), project.cwd):
        if folder.is_relative_to(top):
            yield folder, False
    for folder in project.folders[1:]:
        yield folder, False
