"""Which system the tests run on."""

import shlex
import signal
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
SIGKILL = getattr(signal, "SIGKILL", 9)  # so that a module that names it loads on Windows

posix_only = pytest.mark.skipif(IS_WINDOWS, reason="it needs POSIX's signals, modes or programs")


def is_private(path):
    """Whether only its owner can open a file. Windows has no modes, so its folder decides."""
    return path.exists() and (IS_WINDOWS or path.stat().st_mode & 0o777 == 0o600)


def write_program(path, source):
    """Make Python source a program that runs by the name of `path`, and return the program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if IS_WINDOWS:
        script, path = path.with_suffix(".py"), path.with_suffix(".cmd")
        script.write_text(source, encoding="utf-8")
        path.write_text(f'@"{sys.executable}" "{script}" %*\n', encoding="oem")
    else:
        path.write_text(f"#!{sys.executable}\n{source}\n")
        path.chmod(0o755)
    return path


def browser_that_runs(statement, folder):
    """A value for BROWSER. The statement has `url`. A batch file would cut it at an `&`."""
    script = folder / "browser.py"
    script.write_text(f"import sys, urllib.request\nurl = sys.argv[1]\n{statement}\n")
    return shlex.join([sys.executable, str(script), "%s"])
