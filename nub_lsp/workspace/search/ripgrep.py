"""Lets ripgrep narrow down a search to the files that may match."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from nub_lsp.platform.paths import with_slashes
from nub_lsp.platform.processes import run_with_errors
from nub_lsp.platform.programs import installed
from nub_lsp.workspace.search.walk import Listing, Unreadable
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


async def files_holding(
    pattern: str, listings: Sequence[Listing], unreadable: Unreadable
) -> list[str] | None:
    """List those files of a walk that may match. Return None if ripgrep is missing or cannot tell.

    It reads ignore files otherwise than git, so it reads none, and is told which paths to skip.
    """
    program = installed("rg")
    if not program or not listings:
        return None
    top = listings[0].prefix
    argv = [program, "--no-config", "--hidden", "--null", "--files-with-matches", "--crlf"]
    argv.append(f"--regexp={pattern}")
    if _MAY_MATCH_NON_ASCII.search(pattern):  # ripgrep cannot tell in a legacy encoding
        argv += [f"--regexp={_NOT_UTF8}", f"--regexp={ISO_2022_ESCAPE}"]
    try:
        with tempfile.TemporaryDirectory(prefix="nub-", ignore_cleanup_errors=True) as scratch:
            rules = Path(scratch, "skipped")
            rules.write_bytes("".join(islice(_rules_to_skip(listings), MAX_SKIPPED)).encode())
            argv += ["--no-ignore", f"--ignore-file={rules}", "."]
            status, output, errors = await run_with_errors(argv, Path(top))
    except OSError:
        return None
    # The status is 2 for a pattern that ripgrep cannot use, but also for one unreadable file.
    if status not in (0, 1) and not (status == 2 and output):
        return None
    refused = _REFUSAL.findall(os.fsdecode(errors))
    unreadable.refused.update(_walked(refused, listings))
    return _walked(os.fsdecode(output).split("\0")[:-1], listings)


def _rules_to_skip(listings: Sequence[Listing]) -> Iterator[str]:
    """Yield a line for each path that the walk left out, the shallowest first."""
    top_length = len(listings[0].prefix)
    for listing in sorted(listings, key=lambda each: each.prefix.count(os.sep)):
        for name in listing.left_out:
            path = with_slashes(listing.prefix[top_length:] + name)
            if not _CANNOT_BE_A_RULE.search(path):
                yield "/" + _SPECIAL.sub(r"\\\g<0>", path) + "\n"


def _walked(names: list[str], listings: Sequence[Listing]) -> list[str]:
    """Return the whole paths for ripgrep's `./NAME`, less any that the walk left out."""
    found: dict[str, set[str]] = {}
    for name in names:
        folder, separator, file = (listings[0].prefix + name[2:]).rpartition(os.sep)
        found.setdefault(folder + separator, set()).add(file)
    return [
        listing.prefix + file
        for listing in listings
        if listing.prefix in found
        for file in found[listing.prefix].intersection(listing.files)
    ]
