"""Lets ripgrep narrow down a search to the files that may match.

It reads ignore files otherwise than git, so it reads none, and is told which paths to skip.
"""

import asyncio
import os
import re
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from nub_lsp.platform.paths import with_slashes
from nub_lsp.platform.processes import run_with_errors
from nub_lsp.platform.programs import installed
from nub_lsp.workspace.search.walk import Listing, Unreadable, files_in
from nub_lsp.workspace.text.legacy import ISO_2022_ESCAPE

MAX_SKIPPED = 20_000  # a longer list would cost ripgrep more than to search those files
_SPECIAL = re.compile(r"[\\*?\[\]{}]")
_CANNOT_BE_A_RULE = re.compile(r"[\n\ud800-\udfff]|[\s\\]$")
_REFUSAL = re.compile(
    r"rg: (.*?): (?:IO error for operation on .*: )?"
    r"(?:Permission denied|Access is denied|The process cannot access).*"
)
_MAY_MATCH_NON_ASCII = re.compile(r"[^\x00-\x7f]|(?<!\\)\.|\[\^|\\[wSDpPxuUN]")
# A byte that cannot start a UTF-8 character, or a first byte that nothing continues.
_NOT_UTF8 = (
    r"(?-u:(?:^|[\x00-\x7f])[\x80-\xc1]|[\xf5-\xff]|[\xc2-\xf4](?:[^\x80-\xbf]|$)"
    r"|[\xc2-\xdf][\x80-\xbf]{2}|[\xe0-\xf4][\x80-\xbf](?:[^\x80-\xbf]|$))"
)

_last_rules: dict[Path, bytes | None] = {}  # by the folder that was searched


async def candidates(
    pattern: str, folder: Path, walk: Callable[[], Awaitable[list[Listing]]], unreadable: Unreadable
) -> Iterator[str]:
    """List those files of a walk that may match: all, if ripgrep is missing or cannot tell.

    What is ignored seldom changes, so ripgrep runs during the walk, with the last search's rules.
    """
    guess = _last_rules.get(folder)
    has_started = asyncio.Event()
    early = asyncio.create_task(_run(pattern, folder, guess, has_started.set))
    early.add_done_callback(lambda _: has_started.set())
    try:
        await has_started.wait()  # beside the walk, a start holds the editor up for 10 ms
        listings = await walk()
        rules = _last_rules[folder] = await asyncio.to_thread(_rules_for, listings)
        result = await early if rules == guess else None
    finally:
        early.cancel()
        await asyncio.wait([early])
    if rules != guess:
        result = await _run(pattern, folder, rules)
    if result is None:
        return files_in(listings)
    output, errors = result
    unreadable.refused.update(_walked(_REFUSAL.findall(errors), listings))
    return _walked(output.split("\0")[:-1], listings)


async def _run(
    pattern: str, folder: Path, rules: bytes | None, on_start: Callable[[], None] = lambda: None
) -> tuple[str, str] | None:
    """Return ripgrep's output and its errors, if it can tell."""
    program = installed("rg")
    if not program or rules is None:
        return None
    argv = [program, "--no-config", "--hidden", "--null", "--files-with-matches", "--crlf"]
    argv.append(f"--regexp={pattern}")
    if _MAY_MATCH_NON_ASCII.search(pattern):  # ripgrep cannot tell in a legacy encoding
        argv += [f"--regexp={_NOT_UTF8}", f"--regexp={ISO_2022_ESCAPE}"]
    try:
        with tempfile.TemporaryDirectory(prefix="nub-", ignore_cleanup_errors=True) as scratch:
            skipped = Path(scratch, "skipped")
            skipped.write_bytes(rules)
            argv += ["--no-ignore", f"--ignore-file={skipped}", "."]
            status, output, errors = await run_with_errors(argv, folder, on_start)
    except OSError:
        return None
    # The status is 2 for a pattern that ripgrep cannot use, but also for one unreadable file.
    if status not in (0, 1) and not (status == 2 and output):
        return None
    return os.fsdecode(output), os.fsdecode(errors)


def _rules_for(listings: Sequence[Listing]) -> bytes | None:
    """Return an ignore file for ripgrep, or None if there is no folder to search."""
    return "".join(islice(_rules_to_skip(listings), MAX_SKIPPED)).encode() if listings else None


def _rules_to_skip(listings: Sequence[Listing]) -> Iterator[str]:
    """Yield a line for each path that the walk left out, the shallowest first."""
    top_length = len(listings[0].prefix)
    for listing in sorted(listings, key=lambda each: each.prefix.count(os.sep)):
        for name in sorted(listing.left_out):
            path = with_slashes(listing.prefix[top_length:] + name)
            if not _CANNOT_BE_A_RULE.search(path):
                yield "/" + _SPECIAL.sub(r"\\\g<0>", path) + "\n"


def _walked(names: list[str], listings: Sequence[Listing]) -> Iterator[str]:
    """Yield the whole paths for ripgrep's `./NAME`, less any that the walk left out."""
    found: dict[str, set[str]] = {}
    for name in names:
        folder, separator, file = (listings[0].prefix + name[2:]).rpartition(os.sep)
        found.setdefault(folder + separator, set()).add(file)
    for listing in listings:
        if files := found.get(listing.prefix):
            yield from (listing.prefix + file for file in files.intersection(listing.files))
