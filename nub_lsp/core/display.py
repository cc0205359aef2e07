"""Keeps text from users, models and tools inert wherever nub shows it."""

import re
from collections.abc import Sequence

# Terminal controls, and the marks that reorder text on screen.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spell out control characters, other than newline and tab."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 80) -> str:
    line = escape_controls(" ".join(text[: width * 4].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def clipped(text: str, size: int) -> str:
    """Cut the middle out of a text that has more than `size` characters."""
    if len(text) <= size:
        return text
    half = max(size // 2, 1)
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters cut …]\n{text[-half:]}"


def shortened(text: str, first: int, last: int, width: int) -> str:
    """Keep only the first and the last lines of a text, each clipped to `width`."""
    lines = text.rstrip("\n").split("\n")
    hidden = len(lines) - first - last
    if hidden > 1:
        lines[first : first + hidden] = [f"… {counted(hidden, 'more line')}"]
    return "\n".join(clipped(line, width) for line in lines)


def fenced(text: str, language: str = "") -> str:
    """Return a Markdown code block that no backticks in `text` can close."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def without_password(url: str) -> str:
    return re.sub(r"(?<=://)([^/@:?#]*):[^/?#]*@", r"\1:…@", url)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def some_of(names: Sequence[str], most: int = 12) -> str:
    """List the first few names, and show if there are more."""
    listed = ", ".join(names[:most])
    return f"{listed}, …" if len(names) > most else listed
