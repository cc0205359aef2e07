"""The folders in which programs keep a user's files.

The XDG variables are obeyed on every system. macOS gets the same folders as Linux, as is usual
for programs that run in a terminal.
"""

import os
import sys
from pathlib import Path

_IS_WINDOWS = sys.platform == "win32"

# The usual place of the user's own settings, for messages.
USER_CONFIG_NAME = r"%APPDATA%\nub\config.toml" if _IS_WINDOWS else "~/.config/nub/config.toml"


def user_config_folder() -> Path:
    default = _roaming_folder() if _IS_WINDOWS else Path.home() / ".config"
    return _named_by("XDG_CONFIG_HOME") or default


def user_state_folder() -> Path:
    default = _local_folder() if _IS_WINDOWS else Path.home() / ".local/state"
    return _named_by("XDG_STATE_HOME") or default


def user_cache_folder() -> Path:
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return _named_by("XDG_CACHE_HOME") or default


def neovim_data_folder() -> Path:
    """Return what `stdpath("data")` is in Neovim."""
    name = os.environ.get("NVIM_APPNAME") or "nvim"
    if _IS_WINDOWS:
        return (_named_by("XDG_DATA_HOME") or _local_folder()) / f"{name}-data"
    return (_named_by("XDG_DATA_HOME") or Path.home() / ".local/share") / name


def helix_config_folder() -> Path:
    return (_roaming_folder() if _IS_WINDOWS else user_config_folder()) / "helix"


def git_config_folder() -> Path:
    return (_named_by("XDG_CONFIG_HOME") or Path.home() / ".config") / "git"


def zed_config_folder() -> Path:
    return _roaming_folder() / "Zed" if _IS_WINDOWS else user_config_folder() / "zed"


def emacs_home() -> Path:
    """Return what `~` means to Emacs."""
    return (_named_by("HOME") or _roaming_folder()) if _IS_WINDOWS else Path.home()


def emacs_xdg_folder() -> Path:
    return _named_by("XDG_CONFIG_HOME") or emacs_home() / ".config"


def _roaming_folder() -> Path:
    return _named_by("APPDATA") or Path.home() / "AppData/Roaming"


def _local_folder() -> Path:
    return _named_by("LOCALAPPDATA") or Path.home() / "AppData/Local"


def _named_by(variable: str) -> Path | None:
    value = os.environ.get(variable, "")
    return Path(value) if os.path.isabs(value) else None
