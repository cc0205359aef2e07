"""`nub setup zed`: adds nub to the external agents in Zed's settings."""

import os
import shutil
from pathlib import Path

from nub_lsp.cli.printer import ABORTED, DONE
from nub_lsp.cli.setup.changes import change_files
from nub_lsp.cli.setup.programs import server_program
from nub_lsp.core import jsonc
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.core.record import Json
from nub_lsp.platform.places import zed_config_folder
from nub_lsp.workspace.disk import read_file

SERVERS = "agent_servers"


async def set_up(yes: bool, undo: bool) -> int:
    path = _settings_path()
    stored = read_file(path)
    text, servers = _read(path, stored)
    entry = servers.get("nub", {})
    # The user's own arguments and variables stay.
    wanted = {"type": "custom", "args": ["acp"], **entry, "command": server_program()}
    data = stored
    if undo and "nub" in servers:
        keys = (SERVERS, "nub") if len(servers) > 1 else (SERVERS,)
        data = jsonc.without_member(text, keys).encode()
    elif not undo and entry != wanted:
        data = jsonc.with_member(text, (SERVERS, "nub"), wanted).encode()
    if not await change_files({path: data}, yes):
        return ABORTED
    if not undo:
        print("In Zed, open the agent panel, and choose nub from its + menu.")
    return DONE


def is_set_up() -> bool:
    return bool(_command())


async def check() -> str | None:
    """Return what is wrong with the set-up, or None. The user may name a command of their own."""
    if shutil.which(os.path.expanduser(command := _command())):
        return None
    return f"{_settings_path()} starts {command}, which was not found; run `nub setup zed`"


def _command() -> str:
    """Return the command that Zed starts for nub, or "" if its settings show none."""
    path = _settings_path()
    try:
        _, servers = _read(path, read_file(path))
    except NubError:
        return ""
    return str(servers.get("nub", {}).get("command", ""))


def _settings_path() -> Path:
    return zed_config_folder() / "settings.json"


def _read(path: Path, stored: bytes | None) -> tuple[str, Json]:
    """Return the text of the settings, and the agents that they name."""
    try:
        text = (stored or b"").decode()
        if jsonc.is_empty(text):
            text += "\n{}\n" if text.strip() else "{}\n"
        settings = jsonc.parse(text)
    except ValueError:
        raise UsageError(f"{path} is not valid JSON; mend that first") from None
    servers = settings.get(SERVERS, {}) if isinstance(settings, dict) else None
    if not (isinstance(servers, dict) and isinstance(servers.get("nub", {}), dict)):
        raise UsageError(f'{path} should hold {{"{SERVERS}": {{"NAME": {{…}}}}}}; mend that first')
    return text, servers
