"""Tells which commands the policy cannot look into on Windows. Those always ask."""

import re
from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.platform.shells import bash_program
from nub_lsp.policy.script import parse

_STARTS_WITH_A_HOST = r"(?:^|[=,@]|^-[A-Za-z]+)([\\/]{2}[^\\/\s]+[\\/].*)"


def obstacle_to_analysis(command: str, project: Project) -> str:
    """Return why nub cannot tell what a command does, or an empty string if it can try."""
    if not bash_program():
        return "nub cannot check a command for cmd.exe; install Git for Windows to be asked less"
    script = parse(command)
    words = [word for part in script.parts for word in part.words]
    for word in (*words, *script.reads, *script.writes):
        found = re.search(_STARTS_WITH_A_HOST, word)
        if found and not project.may_look_at(Path(found[1])):
            return f"{found[1]} may be a device or a network share"
    return ""
