"""A project's source files and their symbols, which are parsed only when a file has changed."""

import contextlib
import json
import os
import stat
from collections.abc import Callable
from pathlib import Path

from pydantic import TypeAdapter

from nub_lsp.context.symbols import LANGUAGES, Symbols, symbols
from nub_lsp.platform.paths import with_slashes
from nub_lsp.policy.stored_map import SYMBOL_CACHE
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder
from nub_lsp.workspace.search.walk import entries_below

MAX_SOURCE_BYTES = 2**20  # larger files are generated or minified
MAX_CACHE_BYTES = 128 * 2**20

Allowed = Callable[[str], bool]
Sources = dict[str, str]
"""A stamp for each file, by its name from the root."""

_Parsed = dict[str, tuple[str, str, str]]  # the stamp, the words defined, the words used


def find_sources(root: Path, allowed: Allowed) -> Sources:
    """Return the source files in a known language, each with its size and time as a stamp."""
    found = {}
    start = len(str(root)) + 1
    for name in sorted(entries_below(root)):
        if os.path.splitext(name)[1] in LANGUAGES and allowed(name):
            with contextlib.suppress(OSError):
                status = os.lstat(name)
                if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_SOURCE_BYTES:
                    found[with_slashes(name[start:])] = f"{status.st_size} {status.st_mtime_ns}"
    return found


def symbols_of(root: Path, sources: Sources) -> dict[str, Symbols]:
    """Return each file's symbols, from the cache wherever its stamp is unchanged."""
    cache = root / SYMBOL_CACHE
    known: _Parsed = {}
    with contextlib.suppress(OSError, ValueError):
        if cache.stat().st_size <= MAX_CACHE_BYTES:
            known = TypeAdapter(_Parsed).validate_python(json.loads(cache.read_bytes()))
    parsed = {}
    for name, stamp in sources.items():
        if name in known and known[name][0] == stamp:
            parsed[name] = known[name]
            continue
        with contextlib.suppress(OSError):
            path = root / name
            parsed[name] = stamp, *symbols(path.read_bytes(), LANGUAGES[path.suffix])
    if parsed != known:
        with contextlib.suppress(OSError):  # it only saves time
            private_folder(cache.parent)
            write_file(cache, json.dumps(parsed).encode())
    return {name: Symbols(*each[1:]) for name, each in parsed.items()}
