"""Lets ripgrep narrow down a search to the files that may match."""

import os
import re
from pathlib import Path

from nub_lsp.platform.processes import run_with_errors
from nub_lsp.platform.programs import installed
from nub_lsp.workspace.search.ignore_files import refuse_huge_ignore_files
from nub_lsp.workspace.search.walk import NEVER_ENTERED, Unreadable, is_in_repository

_MAY_MATCH_NON_ASCII = re.compile(r"[^\x00-\x7f]|(?<!\\)\.|\[\^|\\[wSDpPxuUN]")
# A byte that cannot start a UTF-8 character, or a first byte that nothing continues.
_NOT_UTF8 = (
    r"(?-u:(?:^|[\x00-\x7f])[\x80-\xc1]|[\xf5-\xff]|[\xc2-\xf4](?:[^\x80-\xbf]|$)"
    r"|[\xc2-\xdf][\x80-\xbf]{2}|[\xe0-\xf4][\x80-\xbf](?:[^\x80-\xbf]|$))"
)


async def files_holding(pattern: str, folder: Path, unreadable: Unreadable) -> list[str] | None:
    """List the files that may match. Return None where ripgrep is missing or cannot tell."""
    program = installed("rg")
    if not program or not folder.is_dir():
        return None
    refuse_huge_ignore_files(folder)
    argv = [program, "--no-config", "--hidden", "--null", "--files-with-matches", "--crlf"]
    argv.append(f"--regexp={pattern}")
    if _MAY_MATCH_NON_ASCII.search(pattern):  # ripgrep cannot tell in a legacy encoding
        argv.append(f"--regexp={_NOT_UTF8}")
    argv.append("--require-git" if is_in_repository(folder) else "--no-require-git")
    argv += [f"--glob=!{name}" for name in NEVER_ENTERED]
    try:
        # In nub's own working folder, from which rignore too reads the user's ignore rules.
        status, listing, errors = await run_with_errors([*argv, str(folder)], Path())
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
