"""The user's web browser."""

import subprocess
import sys
import threading
from collections.abc import Mapping

from nub_lsp.platform.environment import for_children


def is_remote(environ: Mapping[str, str]) -> bool:
    """Tell whether the user sits at another machine, whose browser cannot reach our loopback."""
    return bool(environ.get("SSH_CONNECTION") or environ.get("SSH_TTY"))


def has_browser(environ: Mapping[str, str]) -> bool:
    """Tell whether a page that nub opens would appear in front of the user."""
    if environ.get("BROWSER"):
        return True
    has_display = bool(environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY"))
    return not is_remote(environ) and (has_display or sys.platform in ("darwin", "win32"))


def open_in_browser(url: str, environ: Mapping[str, str]) -> None:
    """Open a page without waiting. The browser is the user's, so it stays open when nub ends."""
    opener = subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", url],
        env=for_children(environ),
        stdin=subprocess.DEVNULL,  # our own streams may be an editor's
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=opener.wait, daemon=True).start()
