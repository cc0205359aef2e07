"""Finds files by name and lines by pattern.

ripgrep only narrows down the files. Lines are always matched here, so that the results are the
same without it, and unsaved text is searched like any other.
"""

import asyncio
import heapq
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from nub_lsp.core.errors import ToolError
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.workspace.disk import MAX_FILE_BYTES, read_file, within_memory
from nub_lsp.workspace.search import ripgrep
from nub_lsp.workspace.search.ignoring import SEARCH_RULES
from nub_lsp.workspace.search.patterns import compiled
from nub_lsp.workspace.search.walk import (
    Listing,
    Unreadable,
    files_in,
    glob_matcher,
    listings_below,
)
from nub_lsp.workspace.text.formats import decode_file
from nub_lsp.workspace.text.lines import Lines

if TYPE_CHECKING:
    from regex import Pattern

SECONDS_PER_MATCH = 5
LINE_CHARACTERS = 240
BLOCK_CHARACTERS = 2**16
_BARE_LINE = re.compile(r"(?!\Z)(.*)\n?")  # its group is the line without its ending

T = TypeVar("T")
Item = TypeVar("Item")
Places = Iterator[tuple[int, int]]  # the index of each matching line, and its match's column
Report = Callable[[Path, str, Places], Iterator[T]]  # makes results of a file and its text


@dataclass(frozen=True)
class Match:
    path: Path
    index: int  # of the line
    excerpts: Mapping[int, str]  # of that line and those around it, by their indexes


@dataclass(frozen=True)
class Search:
    """The files below `base` that match a glob and are neither ignored nor denied."""

    base: Path  # a folder, or one file
    glob: str
    allowed: Callable[[Path], bool]
    unsaved: Mapping[Path, str]
    unreadable: Unreadable = field(default_factory=Unreadable)  # filled by searching

    async def files(self, limit: int) -> list[Path]:
        """Return the first files, in the order of their names."""
        listings = await self._walk(self.glob)
        return await self._collect(files_in(listings), os.path.isfile, iter, limit)

    async def lines(self, pattern: str, limit: int, context: int = 0) -> list[Match]:
        """Return the first matching lines, each with `context` lines on either side."""

        def matches(path: Path, text: str, places: Places) -> Iterator[Match]:
            lines = Lines(text)
            return (_match(path, lines, index, column, context) for index, column in places)

        return await self._grep(pattern, limit, matches)

    async def counts(self, pattern: str, limit: int, most: int | None) -> list[tuple[Path, int]]:
        """Return the first files that match, each with its number of such lines, up to `most`."""

        def count(path: Path, text: str, places: Places) -> Iterator[tuple[Path, int]]:
            if number := sum(1 for _ in islice(places, most)):
                yield path, number

        return await self._grep(pattern, limit, count)

    async def _grep(self, pattern: str, limit: int, report: Report[T]) -> list[T]:
        expression = await asyncio.to_thread(compiled, pattern)
        scan = partial(self._scan, pattern=expression, report=report)
        walk = partial(self._walk, "")  # as ripgrep must hear of every ignored file
        candidates = await ripgrep.candidates(pattern, self.base, walk, self.unreadable)
        return await self._collect(candidates, _is_plain_file, scan, limit)

    async def _walk(self, glob: str) -> list[Listing]:
        if not os.path.isdir(self.base):
            return []
        listings = listings_below(self.base, self.unreadable, SEARCH_RULES, glob)
        return await _in_thread(list, listings)

    async def _collect(
        self,
        candidates: Iterable[str],
        is_file: Callable[[str], bool],
        find: Callable[[Iterable[Path]], Iterator[T]],
        limit: int,
    ) -> list[T]:
        """Run `find` on the files that belong to the search, in the order of their names."""
        unsaved = {
            str(path)
            for path in self.unsaved
            if path == self.base or (path.is_relative_to(self.base) and not untitled_uri(path))
        }

        def work(names: Iterable[str]) -> list[T]:
            files = (
                name for name in self._matching_glob(names) if name in unsaved or is_file(name)
            )
            return list(islice(find(filter(self.allowed, map(Path, files))), limit))

        return await _in_thread(work, _in_order(chain([str(self.base)], unsaved, candidates)))

    def _matching_glob(self, names: Iterable[str]) -> Iterable[str]:
        if not self.glob:
            return names
        matches = glob_matcher(self.glob)
        folder = self.base if self.base.is_dir() else self.base.parent
        prefix_length = len(os.path.join(folder, ""))
        return (name for name in names if matches(name[prefix_length:]))

    def _scan(
        self, paths: Iterable[Path], pattern: "Pattern[str]", report: Report[T]
    ) -> Iterator[T]:
        for path in paths:
            with within_memory(path):
                text = self.unsaved[path] if path in self.unsaved else self._text_on_disk(path)
            try:
                if text and pattern.search(text, timeout=SECONDS_PER_MATCH, concurrent=True):
                    yield from report(path, text, _matching_lines(text, pattern))
            except TimeoutError:
                raise ToolError(f"the pattern is too slow on {path.name}; simplify it") from None

    def _text_on_disk(self, path: Path) -> str:
        try:
            file = decode_file(path, read_file(path) or b"")
        except ToolError as error:
            if isinstance(error.__cause__, PermissionError):  # on Windows, also if it is in use
                self.unreadable.refused.add(str(path))
            elif _is_huge_text(path):
                self.unreadable.too_large.add(str(path))
            return ""
        return file.text if file else ""


async def _in_thread(work: Callable[[Iterable[Item]], T], items: Iterable[Item]) -> T:
    """Work through the items in a thread, which a cancel stops at the next one."""
    cancelled = threading.Event()
    try:
        return await asyncio.to_thread(work, takewhile(lambda _: not cancelled.is_set(), items))
    finally:
        cancelled.set()


def _is_plain_file(name: str) -> bool:
    return os.path.isfile(name) and not os.path.islink(name)  # as ripgrep passes over links


def _is_huge_text(path: Path) -> bool:
    """Tell whether a file is past the size limit and starts like text."""
    try:
        if path.stat().st_size <= MAX_FILE_BYTES:
            return False
        with path.open("rb") as file:
            return b"\0" not in file.read(BLOCK_CHARACTERS)
    except OSError:
        return False


def _matching_lines(text: str, pattern: "Pattern[str]") -> Iterator[tuple[int, int]]:
    """Yield each line's index and its match's column. The text is split a block at a time."""
    start = 0
    first_index = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK_CHARACTERS) + 1 or len(text)
        if pattern.search(text, start, end, timeout=SECONDS_PER_MATCH, concurrent=True):
            for index, line in enumerate(_BARE_LINE.finditer(text, start, end), first_index):
                if (column := _column_of(pattern, line)) is not None:
                    yield index, column
        first_index += text.count("\n", start, end)
        start = end


def _column_of(pattern: "Pattern[str]", line: re.Match[str]) -> int | None:
    """Search a line by itself or, if it is too long to copy, in its place."""
    start, end = line.span(1)
    if end - start <= BLOCK_CHARACTERS:
        found = pattern.search(line[1], timeout=SECONDS_PER_MATCH)
        return found.start() if found else None
    found = pattern.search(line.string, start, end, timeout=SECONDS_PER_MATCH)
    return found.start() - start if found else None


def _match(path: Path, lines: Lines, index: int, column: int, context: int) -> Match:
    excerpts = {}
    for number in range(max(index - context, 0), min(index + context + 1, len(lines))):
        excerpts[number] = _excerpt(lines, number, column if number == index else 0)
    return Match(path, index, excerpts)


def _excerpt(lines: Lines, number: int, column: int) -> str:
    """Return a line, or of a long one the part around a column."""
    line_start, line_end = lines.offset(number), lines.offset(number + 1)
    if lines.text.endswith("\n", line_start, line_end):
        line_end -= 1
    if line_end - line_start <= LINE_CHARACTERS:
        return lines.text[line_start:line_end]
    start = line_start + max(column - LINE_CHARACTERS // 3, 0)
    end = min(start + LINE_CHARACTERS, line_end)
    before = "…" if start > line_start else ""
    after = "…" if end < line_end else ""
    return before + lines.text[start:end] + after


def _in_order(names: Iterable[str]) -> Iterator[str]:
    """Yield each name once and in order, without sorting all, as often only a few are wanted."""
    heap = list(set(names))
    heapq.heapify(heap)
    while heap:
        yield heapq.heappop(heap)
