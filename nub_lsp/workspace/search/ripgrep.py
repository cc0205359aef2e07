"""Lets ripgrep narrow down a search. The answer is None where it is missing or cannot tell."""

import os
import re
from pathlib import Path

from nub_lsp.platform.processes import run_lightly
from nub_lsp.platform.programs import installed
from nub_lsp.workspace.search.ignore_files import refuse_huge_ignore_files
from nub_lsp.workspace.search.walk import Unreadable, is_in_repository, overrides

_MAY_MATCH_NON_ASCII = re.compile(r"[^\x00-\x7f]|(?<!\\)\.|\[\^|\\[wSDpPxuUN]")
# A byte that cannot start a UTF-8 character, or a first byte that nothing continues.
_NOT_UTF8 = (
    r"(?-u:(?:^|[\x00-\x7f])[\x80-\xc1]|[\xf5-\xff]|[\xc2-\xf4](?:[^\x80-\xbf]|$)"
    r"|[\xc2-\xdf][\x80-\xbf]{2}|[\xe0-\xf4][\x80-\xbf](?:[^\x80-\xbf]|$))"
)


async def files_holding(pattern: str, folder: Path, unreadable: Unreadable) -> list[str] | None:
    patterns = [f"--regexp={pattern}"]
    if _MAY_MATCH_NON_ASCII.search(pattern):  # ripgrep cannot tell in a legacy encoding
        patterns.append(f"--regexp={_NOT_UTF8}")
    return await _list(folder, "", unreadable, "--files-with-matches", "--crlf", *patterns)


async def files_named(name: str, folder: Path, unreadable: Unreadable) -> list[str] | None:
    """It lists a link to a file only if it follows all links, so some may lie behind one."""
    return await _list(folder, name, unreadable, "--files", "--follow")


async def _list(folder: Path, name: str, unreadable: Unreadable, *options: str) -> list[str] | None:
    if not (program := installed("rg")) or not folder.is_dir():
        return None
    refuse_huge_ignore_files(folder)
    argv = [
        *(program, "--no-config", "--hidden", "--null", *options),
        "--require-git" if is_in_repository(folder) else "--no-require-git",
        *(f"--glob={each}" for each in overrides(name)),
        str(folder),
    ]
    try:
        # In nub's own working folder, from which rignore too reads the user's ignore rules.
        status, listing, errors = await run_lightly(argv)
    except OSError:
        return None
    for message in os.fsdecode(errors).split("\n"):
        unreadable.note(message.removeprefix("rg: "))
    # The status is 2 for a pattern that ripgrep cannot use, but also for one unreadable file.
    if status not in (0, 1) and not (status == 2 and listing):
        return None
    names = listing.decode(errors="replace")
    if names.encode() != listing:
        unreadable.has_undecodable_name = True
    return names.split("\0")[:-1]
