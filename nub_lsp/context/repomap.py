"""`.nub/REPOMAP.md`: the project's files with their top symbols, the most referenced first."""

import hashlib
import re
from collections import Counter
from itertools import chain
from pathlib import Path

from nub_lsp.context.sources import Allowed, Sources, find_sources, symbols_of
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.display import counted, fenced, one_line
from nub_lsp.core.textfile import read_text
from nub_lsp.policy.stored_map import FILE as FILE
from nub_lsp.workspace.search.ignore_files import HugeIgnoreFile

BUDGET_TOKENS = 2_000
SYMBOLS_PER_FILE = 10
_MAX_CHARACTERS = 2 * BUDGET_TOKENS * BYTES_PER_TOKEN
_STAMP = re.compile(r"<!-- sources: (\w+) -->\n?")


def build(root: Path, allowed: Allowed) -> str:
    """Return the map's text. A file ranks by how many others mention what it defines."""
    sources = find_sources(root, allowed)
    files = symbols_of(root, sources)
    users = Counter(chain.from_iterable(file.used.split() for file in files.values()))
    offers = {name: [*filter(users.get, file.defined.split())] for name, file in files.items()}
    definers = Counter(chain.from_iterable(offers.values()))
    # The files that use a word, shared among those that define it.
    weights = {word: users[word] / count**2 for word, count in definers.items()}

    def weight(word: str) -> float:
        return weights.get(word, 0)

    def rank(name: str) -> float:
        return sum(map(weight, offers[name]))

    lines: list[str] = []
    room = BUDGET_TOKENS * BYTES_PER_TOKEN - 200  # less the heading and the last line
    for name in sorted(files, key=rank, reverse=True):
        top = sorted(files[name].defined.split(), key=weight, reverse=True)[:SYMBOLS_PER_FILE]
        line = one_line(f"- {name}: {', '.join(top)}".removesuffix(": "), 400)
        room -= len(line.encode()) + 1
        if room < 0:
            lines.append(f"- and {counted(len(files) - len(lines), 'more file')}")
            break
        lines.append(line)
    return "\n".join(["# Repository map", f"<!-- sources: {_stamp(sources)} -->", "", *lines, ""])


def load(root: Path, without: list[str]) -> str:
    """Return the map, less some lines, as a part of the system prompt; empty when there is none."""
    lines = (read_text(root / FILE) or "")[:_MAX_CHARACTERS].split("\n")
    text = _STAMP.sub("", "\n".join(line for line in lines if line not in without))
    return f"Files and their main symbols, the most used first:\n{fenced(text)}" if text else ""


def is_stale(root: Path, allowed: Allowed) -> bool:
    """Tell whether the source files have changed since the map was made."""
    stamp = _STAMP.search(read_text(root / FILE) or "")
    try:
        return stamp is not None and stamp[1] != _stamp(find_sources(root, allowed))
    except HugeIgnoreFile:  # which must not fail a turn; searches tell of it
        return False


def _stamp(sources: Sources) -> str:
    return hashlib.sha256(ascii(sources).encode()).hexdigest()[:16]
