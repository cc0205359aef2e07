"""What a slash command prints: text, tables and diffs, which each front end draws its own way."""

from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    rows: Sequence[Sequence[str]]

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows)


class Diff(NamedTuple):
    text: str

    def __str__(self) -> str:
        return self.text


Block = str | Table | Diff
Output = Block | list[Block]
"""Blocks stand one below the other, and an empty string among them is a blank line."""


def blocks_of(output: Output) -> list[Block]:
    return output if isinstance(output, list) else [output]


def plain_text(output: Output) -> str:
    return "\n".join(map(str, blocks_of(output)))
