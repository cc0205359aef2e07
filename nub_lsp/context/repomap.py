"""`.nub/REPOMAP.md`: the project's files with their top symbols, the most referenced first."""

import contextlib
import hashlib
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from nub_lsp.context.symbols import LANGUAGES, Symbols, symbols
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.display import counted, fenced, one_line
from nub_lsp.core.textfile import read_text
from nub_lsp.workspace.walk import walk

FILE = ".nub/REPOMAP.md"
BUDGET_TOKENS = 2_000
SYMBOLS_PER_FILE = 10
MAX_SOURCE_BYTES = 2**20  # larger files are generated or minified
_STAMP = re.compile(r"<!-- sources: (\w+) -->\n?")

Allowed = Callable[[Path], bool]


def build(root: Path, allowed: Allowed) -> str:
    sources = _sources(root, allowed)
    files: dict[str, Symbols] = {}
    for path in sources:
        with contextlib.suppress(OSError):
            found = symbols(path.read_bytes(), LANGUAGES[path.suffix])
            files[path.relative_to(root).as_posix()] = found

    definers = Counter(name for file in files.values() for name in file.defined)
    mentions = Counter(name for file in files.values() for name in file.mentioned & definers.keys())

    def weight(name: str) -> float:
        """Files that use the name without defining it, shared among those that do."""
        return (mentions[name] - definers[name]) / definers[name] ** 2

    def rank(name: str) -> float:
        return sum(map(weight, files[name].defined))

    lines: list[str] = []
    room = BUDGET_TOKENS * BYTES_PER_TOKEN - 200  # less the heading and the last line
    for name in sorted(files, key=rank, reverse=True):
        top = sorted(files[name].defined, key=weight, reverse=True)[:SYMBOLS_PER_FILE]
        line = one_line(f"- {name}: {', '.join(top)}".removesuffix(": "), 400)
        if (room := room - len(line.encode()) - 1) < 0:
            lines.append(f"- and {counted(len(files) - len(lines), 'more file')}")
            break
        lines.append(line)
    return "\n".join(["# Repository map", f"<!-- sources: {_stamp(sources)} -->", "", *lines, ""])


def load(root: Path) -> str:
    """The map as a part of the system prompt; empty when there is none."""
    text = _STAMP.sub("", read_text(root / FILE) or "")[: 2 * BUDGET_TOKENS * BYTES_PER_TOKEN]
    return text and f"Files and their main symbols, the most used first:\n{fenced(text)}"


def is_stale(root: Path, allowed: Allowed) -> bool:
    stamp = _STAMP.search(read_text(root / FILE) or "")
    return stamp is not None and stamp[1] != _stamp(_sources(root, allowed))


def _sources(root: Path, allowed: Allowed) -> dict[Path, tuple[int, int]]:
    """Each source file's size and time."""
    found = {}
    for path in sorted(walk(root)):
        if path.suffix in LANGUAGES and not path.is_symlink() and allowed(path):
            with contextlib.suppress(OSError):
                if (status := path.stat()).st_size <= MAX_SOURCE_BYTES:
                    found[path] = status.st_size, status.st_mtime_ns
    return found


def _stamp(sources: dict[Path, tuple[int, int]]) -> str:
    return hashlib.sha256(ascii(sources).encode()).hexdigest()[:16]
