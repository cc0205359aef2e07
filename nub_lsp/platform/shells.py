"""The shells that run the model's commands and the user's own."""

import os
import shlex
import sys
from pathlib import Path

from nub_lsp.platform.programs import installed
from nub_lsp.platform.windows.command_lines import quoted_for_cmd


def bash_program() -> str | None:
    """Return the shell that understands bash's language. Only Windows can be without one."""
    if sys.platform == "win32":
        return git_bash(installed("git"))
    return installed("bash") or "/bin/sh"


def git_bash(git: str | None) -> str | None:
    """Find the bash of Git for Windows. The one on PATH is usually WSL's, in another system."""
    installations = list(Path(git).parents)[1:3] if git else []  # from cmd/ or mingw64/bin/
    for variable, folder in (("PROGRAMFILES", "Git"), ("LOCALAPPDATA", "Programs/Git")):
        if os.path.isabs(base := os.environ.get(variable, "")):
            installations.append(Path(base, folder))
    programs = (folder / "bin" / "bash.exe" for folder in installations)
    return next((str(program) for program in programs if program.is_file()), None)


def shell_argv(script: str) -> list[str]:
    """Return what runs one of the model's commands: bash if it can be, as the policy reads that."""
    bash = bash_program()
    return [bash, "-c", script] if bash else system_shell_argv(script)


def quoted(word: str) -> str:
    """Quote a word for the shell of `shell_argv`."""
    return shlex.quote(word) if bash_program() else quoted_for_cmd(word)


def system_shell_argv(command: str) -> list[str]:
    """Return what runs a command from the user's configuration."""
    if sys.platform == "win32":
        windows = os.environ.get("SYSTEMROOT", "C:\\Windows")
        return [os.path.join(windows, "System32", "cmd.exe"), "/c", command]
    return ["/bin/sh", "-c", command]
