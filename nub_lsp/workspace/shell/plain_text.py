"""Reduces a command's output to what a terminal would leave on the screen, without colours."""

import re

MAX_HELD_BYTES = 2**16  # of a line that has not ended
NOTED_FRAMES = 10  # with fewer, nothing is said of the dropped ones
MAX_REDRAWN_LINES = 100

# The cursor goes up some lines, and erases there.
_UP_AND_ERASE = re.compile(rb"\x1b\[(\d{0,3})[AF](?:\r|\x1b\[[01]?G)?\x1b\[[02]?[JK]")
_TO_LINE_START = re.compile(rb"\x1b\[[01]?G")
_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor movements
    rb"|\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles and links
    rb"|[()][0-~]|[=>78M])"
)


class PlainText:
    """Takes output in chunks. Of a line that is drawn again and again, it keeps the last frame."""

    def __init__(self) -> None:
        self._held = b""  # the last line, which may yet be drawn over
        self._dropped = 0  # frames of that line
        self._above: list[bytes] = []  # the lines before it, once the program has erased any
        self._redraws_lines = False

    def feed(self, chunk: bytes) -> bytes:
        """Return the lines that this chunk completes."""
        lines, newline, self._held = (self._held + chunk).rpartition(b"\n")
        done = self._cleaned(lines + newline)
        if len(self._held) > MAX_HELD_BYTES:
            done += self._shorten_held()
        return done

    def flush(self) -> bytes:
        """Return all that is held back, as it stands now."""
        last = self._finished(self._held)
        text = b"".join([*self._above, last])
        self._held = b""
        self._above = []
        return text

    def _cleaned(self, lines: bytes) -> bytes:
        is_plain = not any(sign in lines for sign in (b"\r", b"\x1b", b"\x08"))
        if not lines or (is_plain and not (self._dropped or self._above)):
            return lines
        for line in lines.split(b"\n")[:-1]:
            finished = self._finished(line)
            self._above.append(finished + b"\n")
        count = len(self._above)
        if self._redraws_lines:
            count = max(count - MAX_REDRAWN_LINES, 0)
        done = b"".join(self._above[:count])
        del self._above[:count]
        return done

    def _shorten_held(self) -> bytes:
        """Drop the frames of a long line that are over. Return it if it is long even so."""
        held = _TO_LINE_START.sub(b"\r", self._held)
        *over, previous, last = [b"", *held.split(b"\r")]
        self._dropped += sum(map(bool, over))
        self._held = b"\r".join((previous, last)) if previous else last
        return self.flush() if len(self._held) > MAX_HELD_BYTES else b""

    def _finished(self, line: bytes) -> bytes:
        """Return a line as it is left, and take back the lines above that it erases."""
        *erasures, line = _UP_AND_ERASE.split(line)
        for count in erasures[1::2]:
            self._redraws_lines = True
            del self._above[-max(int(count or 1), 1) :]
        plain = _ESCAPE.sub(b"", _TO_LINE_START.sub(b"\r", line))
        # In UTF-16, as some of Windows's programs write it, a NUL follows each carriage return.
        frames = [frame for frame in plain.split(b"\r") if frame.strip(b"\0").strip()]
        if not frames:
            return plain.replace(b"\r", b"")
        dropped = self._dropped + len(frames) - 1
        self._dropped = 0
        note = f" [{dropped} overwritten frames left out]" if dropped >= NOTED_FRAMES else ""
        return _without_backspaces(frames[-1]) + note.encode()


def _without_backspaces(frame: bytes) -> bytes:
    """Apply the backspaces with which spinners turn and manual pages make bold text."""
    if b"\x08" not in frame:
        return frame
    characters: list[str] = []
    for character in frame.decode(errors="replace"):
        if character != "\x08":
            characters.append(character)
        elif characters:
            characters.pop()
    return "".join(characters).encode()
