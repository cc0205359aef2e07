"""The folders in which programs keep a user's files."""

import os
from pathlib import Path


def user_config_folder() -> Path:
    return _folder("XDG_CONFIG_HOME", ".config")


def user_state_folder() -> Path:
    return _folder("XDG_STATE_HOME", ".local/state")


def user_data_folder() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share")


def _folder(variable: str, default: str) -> Path:
    chosen = os.environ.get(variable, "")
    return Path(chosen) if os.path.isabs(chosen) else Path.home() / default
