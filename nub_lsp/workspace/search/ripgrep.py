"""Lets ripgrep narrow down a search to the files that may match."""

import asyncio
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from nub_lsp.platform.processes import run_with_errors
from nub_lsp.platform.programs import installed
from nub_lsp.workspace.search.walk import NEVER_ENTERED, Unreadable, folders_below, is_in_repository
from nub_lsp.workspace.text.legacy import ISO_2022_ESCAPE

USUAL_SECONDS = 0.5  # enough for 100,000 files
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
    argv = [program, "--no-config", "--hidden", "--null", "--files-with-matches", "--crlf"]
    argv.append(f"--regexp={pattern}")
    if _MAY_MATCH_NON_ASCII.search(pattern):  # ripgrep cannot tell in a legacy encoding
        argv += [f"--regexp={_NOT_UTF8}", f"--regexp={ISO_2022_ESCAPE}"]
    argv.append("--require-git" if is_in_repository(folder) else "--no-require-git")
    argv += [f"--glob=!{name}" for name in NEVER_ENTERED]
    try:
        status, listing, errors = await _run_unless_stuck(argv, folder)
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


async def _run_unless_stuck(argv: Sequence[str], folder: Path) -> tuple[int, bytes, bytes]:
    """Run ripgrep, and stop it if it is slow because of a huge ignore file.

    It would fill the memory with that file. To look for one first would slow down every search.
    """

    def walk_until_it_ends() -> None:
        for _ in takewhile(lambda _: not ripgrep.done(), folders_below(folder)):
            pass

    # In nub's own working folder, from which rignore too reads the user's ignore rules.
    ripgrep = asyncio.create_task(run_with_errors([*argv, str(folder)], Path()))
    try:
        await asyncio.wait([ripgrep], timeout=USUAL_SECONDS)
        if not ripgrep.done():
            await asyncio.to_thread(walk_until_it_ends)
        return await ripgrep
    finally:
        ripgrep.cancel()
        await asyncio.wait([ripgrep])
