"""Writes the difference between two texts as a unified diff."""

from collections.abc import Iterator

from nub_lsp.workspace.text.diff import LineChange, changed_lines, common_end, common_start
from nub_lsp.workspace.text.lines import Lines, each_line

LONG_LINE = 2_000  # characters
MARGIN = 80  # characters of a long line that stay beside its change


def unified(name: str, before: str | None, after: str | None, context: int = 3) -> str:
    """Return the whole diff. None stands for a file that does not exist."""
    return "".join(_diff_lines(name, before, after, context, abridge=False))


def abridged(
    name: str, before: str | None, after: str | None, context: int = 3, limit: int | None = None
) -> str:
    """Return a diff for reading, which leaves out the unchanged parts of long lines.

    It stops after `limit` characters, and says so.
    """
    lines: list[str] = []
    size = 0
    for line in _diff_lines(name, before, after, context, abridge=True):
        if limit is not None and size + len(line) > limit:
            lines.append(f"{line[: limit - size]}…\n[the rest of this diff is left out]\n")
            break
        lines.append(line)
        size += len(line)
    return "".join(lines)


def _diff_lines(
    name: str, before: str | None, after: str | None, context: int, abridge: bool
) -> Iterator[str]:
    groups: list[list[LineChange]] = []
    for change in changed_lines(before or "", after or ""):
        if groups and change.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(change)
        else:
            groups.append([change])
    if not groups:
        return
    yield "--- /dev/null\n" if before is None else f"--- a/{name}\n"
    yield "+++ /dev/null\n" if after is None else f"+++ b/{name}\n"

    old = Lines(before or "")
    shift = 0  # how many lines the groups so far have added
    for group in groups:
        start = max(group[0].start - context, 0)
        end = min(group[-1].end + context, len(old))
        growth = sum(change.growth for change in group)
        yield f"@@ -{_span(start, end - start)} +{_span(start + shift, end - start + growth)} @@\n"
        for change in group:
            yield from _unchanged(old.between(start, change.start), abridge)
            yield from _changed(old.between(change.start, change.end), change.text, abridge)
            start = change.end
        yield from _unchanged(old.between(start, end), abridge)
        shift += growth


def _span(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"


def _unchanged(text: str, abridge: bool) -> Iterator[str]:
    for line in each_line(text):
        is_cut = abridge and len(line) > LONG_LINE
        yield f" {line[:MARGIN]}…\n" if is_cut else _marked(" ", line)


def _changed(old: str, new: str, abridge: bool) -> Iterator[str]:
    if abridge:
        head = common_start(old, new)
        tail = common_end(old, new, head)
        old, new = _around_change(old, head, tail), _around_change(new, head, tail)
    yield from (_marked("-", line) for line in each_line(old))
    yield from (_marked("+", line) for line in each_line(new))


def _around_change(text: str, head: int, tail: int) -> str:
    """Cut the first `head` and last `tail` characters down to a margin, where they are many."""
    start = head - MARGIN if head > LONG_LINE else 0
    end = len(text) - tail + MARGIN if tail > LONG_LINE else len(text)
    opening = "…" if start else ""
    closing = "…\n" if end < len(text) else ""
    return opening + text[start:end] + closing


def _marked(mark: str, line: str) -> str:
    return mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
