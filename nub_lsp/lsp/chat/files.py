"""Chooses the file of this server's chat document. Each editor on a project gets its own."""

import re
from itertools import count
from pathlib import Path
from typing import BinaryIO

from nub_lsp.config.places import real, state_home
from nub_lsp.core.textfile import as_text
from nub_lsp.platform.locks import try_lock
from nub_lsp.workspace.records import open_log, private_folder


def is_chat(path: Path) -> bool:
    """Tell whether this is the chat document of any server, in a project or the state folder."""
    folder = path.parent
    if folder.name != "chat" or not re.fullmatch(r"chat(-\d+)?\.md", path.name):
        return False
    return folder.parent.name == ".nub" or folder.parent == state_home()


def saved_text(path: Path) -> str:
    """Return the file's text if nub made it. One from a clone must not speak for the user."""
    is_ours = not path.is_symlink() and path.is_file() and not path.stat().st_mode & 0o077
    return as_text(path.read_bytes()) if is_ours else ""


def lock(path: Path) -> BinaryIO | None:
    """Lock a document until the result is closed. Return None if another server has it."""
    if path.with_suffix(".lock").is_symlink():
        return None
    file = open_log(path.with_suffix(".lock"))
    if try_lock(file):
        return file
    file.close()
    return None


def claim(records: Path, left_open: list[Path]) -> tuple[Path, BinaryIO]:
    """Lock a free document, preferring one that the editor still shows from an earlier server."""
    for path in left_open:
        if held := lock(path):
            return path, held
    folder = records / "chat"
    if real(folder) != folder:  # a clone could point it anywhere
        folder = state_home() / "chat"
    private_folder(folder)
    numbers = count(2)
    path = folder / "chat.md"
    while not (held := lock(path)):
        path = folder / f"chat-{next(numbers)}.md"
    return path, held
