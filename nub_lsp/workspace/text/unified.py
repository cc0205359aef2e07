"""Writes the difference between two texts as a unified diff."""

import sys
from collections.abc import Iterator

from nub_lsp.workspace.text.diff import Span, changed_spans, common_end, common_start
from nub_lsp.workspace.text.lines import Lines, count_lines, each_line

MAX_WHOLE = 2_000_000  # characters
LONG_LINE = 2_000
MARGIN = 80  # characters of a long line that stay beside its change


def unified(name: str, before: str | None, after: str | None, context: int = 3) -> str:
    """Return the whole diff, unless the texts are vast. None stands for a missing file."""
    if max(len(before or ""), len(after or "")) > MAX_WHOLE:
        return abridged(name, before, after, context, limit=MAX_WHOLE)
    return "".join(_diff_lines(name, before, after, context, limit=None))


def abridged(
    name: str, before: str | None, after: str | None, context: int = 3, limit: int = sys.maxsize
) -> str:
    """Return a diff for reading, which leaves out the unchanged parts of long lines.

    It stops after `limit` characters, and says so.
    """
    lines: list[str] = []
    size = 0
    for line in _diff_lines(name, before, after, context, limit):
        if size + len(line) > limit:
            lines.append(f"{line[: limit - size]}…\n[the rest of this diff is left out]\n")
            break
        lines.append(line)
        size += len(line)
    return "".join(lines)


def _diff_lines(
    name: str, before: str | None, after: str | None, context: int, limit: int | None
) -> Iterator[str]:
    """Yield a diff's lines. With a `limit` it is abridged, and no change is copied beyond that."""
    old, new = Lines(before or ""), after or ""
    groups: list[list[tuple[range, Span]]] = []
    reached = 0
    for lines, span in changed_spans(old.text, new):
        if not groups or lines.start - reached > 2 * context:
            groups.append([])
        groups[-1].append((lines, span))
        reached = lines.stop
    if not groups:
        return
    yield "--- /dev/null\n" if before is None else f"--- a/{name}\n"
    yield "+++ /dev/null\n" if after is None else f"+++ b/{name}\n"

    abridge = limit is not None
    shift = 0  # how many lines the groups so far have added
    for group in groups:
        first, last = group[0][0], group[-1][0]
        start = max(first.start - context, 0)
        end = min(last.stop + context, len(old))
        growth = sum(
            count_lines(new, span.new_start, span.new_end) - len(lines) for lines, span in group
        )
        count = end - start
        yield f"@@ -{_place(start, count)} +{_place(start + shift, count + growth)} @@\n"
        for lines, span in group:
            yield from _unchanged(old, start, lines.start, abridge)
            yield from _changed(old.text, new, span, limit)
            start = lines.stop
        yield from _unchanged(old, start, end, abridge)
        shift += growth


def _place(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"


def _unchanged(old: Lines, start: int, end: int, abridge: bool) -> Iterator[str]:
    for line in each_line(old.text, old.offset(start), old.offset(end)):
        is_cut = abridge and len(line) > LONG_LINE
        yield f" {line[:MARGIN]}…\n" if is_cut else _marked(" ", line)


def _changed(old: str, new: str, span: Span, limit: int | None) -> Iterator[str]:
    head = tail = 0
    if limit is not None:
        shorter = min(span.end - span.start, span.new_end - span.new_start)
        head = min(common_start(old, new, span.start, span.new_start), shorter)
        rest = span._replace(start=span.start + head, new_start=span.new_start + head)
        tail = common_end(old, new, rest)
    sides = (("-", old, span.start, span.end), ("+", new, span.new_start, span.new_end))
    for mark, text, start, end in sides:
        opening = closing = ""
        if head > LONG_LINE:
            start += head - MARGIN
            opening = "…"
        if tail > LONG_LINE:
            end -= tail - MARGIN
            closing = "…\n"
        if limit is not None:
            end = min(end, start + limit)
        yield from (_marked(mark, line) for line in each_line(opening + text[start:end] + closing))


def _marked(mark: str, line: str) -> str:
    return mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
