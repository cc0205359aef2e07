"""Tells the model the date and the state of git, which would spoil a constant system prompt."""

import re
from datetime import date
from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.textfile import read_text
from nub_lsp.workspace.git import git_folder

# What git keeps in its folder while each is under way.
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
}


def situation(project: Project) -> str:
    """Describe both in a line. It starts no process, so that the first request does not wait."""
    today = f"Today is {date.today():%A, %Y-%m-%d}."
    if not project.repository:
        return f"[{today} The project is not a git repository.]"
    try:
        return f"[{today} {_git_state(git_folder(project.repository))}]"
    except (UsageError, OSError, ValueError):
        return f"[{today}]"


def _git_state(folder: Path) -> str:
    head = (read_text(folder / "HEAD") or "").strip()
    if re.fullmatch(r"[0-9a-f]{40,64}", head):
        state = f"Git is at the commit {head[:10]}, on no branch"
    elif branch := re.fullmatch(r"ref: refs/heads/([^\s.]\S*)", head):
        state = f"Git is on the branch {one_line(branch[1], 200)}"
    else:  # as with reftables, where this file is only a placeholder
        state = "The project is a git repository"
    for name, operation in _OPERATIONS.items():
        if (folder / name).exists():
            return f"{state}, in the middle of a {operation}."
    return f"{state}."
