"""The terminal that nub was started from."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from nub_lsp.platform.environment import for_children
from nub_lsp.platform.windows.command_lines import quoted_for_cmd

# On Windows, Python would write to a pipe in a legacy code page. None keeps the locale's.
OUTPUT_ENCODING = "utf-8" if sys.platform == "win32" else None
_LOCAL_MODES = 3  # their place in the list of a terminal's attributes


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":
        from nub_lsp.platform.windows.streams import is_console

        return is_console(stream.fileno())
    return True


def terminal_size() -> tuple[int, int]:
    """Return its columns and rows, even if the standard streams are pipes. Unknown is zero."""
    device = "CONOUT$" if sys.platform == "win32" else "/dev/tty"
    try:
        descriptor = os.open(device, os.O_RDWR)
    except OSError:
        return 0, 0
    try:
        columns, rows = os.get_terminal_size(descriptor)
    except OSError:
        return 0, 0
    finally:
        os.close(descriptor)
    return columns, rows


def edit_in_terminal(path: str) -> None:
    """Open a file in the user's own editor, and wait until they leave it."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if sys.platform == "win32":
        line = f"{editor or 'notepad'} {quoted_for_cmd(os.path.normpath(path))}"
        # Or cmd.exe would take a program of that name from the project.
        environ = for_children(os.environ) | {"NoDefaultCurrentDirectoryInExePath": "1"}
    else:
        line = f"{editor or 'vi'} {shlex.quote(path)}"
        environ = for_children(os.environ)
    subprocess.call(line, shell=True, env=environ)


@contextmanager
def echo_off(terminal: int) -> Iterator[None]:
    """Hide typing. Unlike `getpass`, this leaves the reading to a caller who can be cancelled."""
    if sys.platform == "win32":
        import msvcrt

        import win32console

        console = win32console.PyConsoleScreenBufferType(msvcrt.get_osfhandle(terminal))
        mode = console.GetConsoleMode()
        console.SetConsoleMode(mode & ~win32console.ENABLE_ECHO_INPUT)
        try:
            yield
        finally:
            console.SetConsoleMode(mode)
    else:
        import termios

        before = termios.tcgetattr(terminal)
        hidden = list(before)
        hidden[_LOCAL_MODES] = (before[_LOCAL_MODES] & ~termios.ECHO) | termios.ECHONL
        termios.tcsetattr(terminal, termios.TCSADRAIN, hidden)
        try:
            yield
        finally:
            termios.tcsetattr(terminal, termios.TCSAFLUSH, before)  # so no rest reaches the shell
