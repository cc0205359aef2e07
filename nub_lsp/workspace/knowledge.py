"""What the model has seen of each file, which is all that it may overwrite."""

from dataclasses import dataclass
from pathlib import Path

from nub_lsp.workspace.diff import merge


@dataclass
class _Seen:
    text: str
    unread: list[range]  # of line indexes


class Knowledge:
    def __init__(self) -> None:
        self._files: dict[Path, _Seen] = {}

    def whole(self, path: Path) -> str | None:
        """The text as the model believes it to be, if it has seen every line."""
        seen = self._files.get(path)
        return seen.text if seen and not seen.unread else None

    def saw(self, path: Path, text: str, shown: range, line_count: int) -> None:
        seen = self._files.get(path)
        if seen is None or seen.text != text:
            seen = self._files[path] = _Seen(text, [range(line_count)])
        seen.unread = [
            rest
            for gap in seen.unread
            for rest in (
                range(gap.start, min(gap.stop, shown.start)),
                range(max(gap.start, shown.stop), gap.stop),
            )
            if rest
        ]

    def wrote(self, path: Path, text: str) -> None:
        self._files[path] = _Seen(text, [])

    def edited(self, path: Path, before: str, after: str) -> None:
        """The model knows its own edit, but not what else may have changed since it read."""
        known = self.whole(path)
        if known is not None and (merged := merge(before, after, known)) is not None:
            self.wrote(path, merged)
        else:
            self._files.pop(path, None)

    def forget(self) -> None:
        self._files.clear()
