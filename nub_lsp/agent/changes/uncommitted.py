"""The changes since a commit as numbered diffs, in parts that each fit into one request."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.errors import ToolError, UsageError
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.policy.effects import Effects
from nub_lsp.workspace.files import text_of
from nub_lsp.workspace.git import Repository
from nub_lsp.workspace.text.lines import split_lines, terminated
from nub_lsp.workspace.text.unified import unified

MAX_PARTS = 10


@dataclass
class Changes:
    part_size: int  # in characters
    parts: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # each a name, with the reason

    def add(self, diff: str) -> None:
        """Add a file's diff whole, or raise ToolError and add none of it."""
        parts = self.parts.copy()
        for piece in _pieces(diff, self.part_size):
            if parts and len(parts[-1]) + len(piece) <= self.part_size:
                parts[-1] += piece
            else:
                parts.append(piece)
            if len(parts) > MAX_PARTS:
                raise ToolError(f"past the limit of {MAX_PARTS} requests")
        self.parts = parts


class Base(NamedTuple):
    """What the files are compared with."""

    commit: str = "HEAD"
    name: str = ""  # as the user gave it


async def base_named(turn: Turn, argument: str) -> Base:
    """Return where the work left the branch that is named first. Other words are only a remark."""
    words = argument.split()
    if words and (commit := await _repository(turn).fork_point(words[0])):
        return Base(commit, words[0])
    if len(words) == 1:
        raise UsageError(
            f'"{words[0]}" is no branch or commit that shares history with this one; '
            "name one, or a file as in /review @app.py"
        )
    return Base()


async def changes_since(turn: Turn, base: Base, part_size: int) -> Changes:
    project, files = turn.context.project, turn.context.files
    repository = _repository(turn)
    assert project.repository
    changed = {*await repository.changed(), *turn.context.workspace.unsaved()}
    if base.name:
        changed.update(await repository.committed_since(base.commit))
    changes = Changes(part_size)
    for path in sorted(changed):
        if untitled_uri(path) or not path.is_relative_to(project.repository):
            continue
        if ".nub" in path.relative_to(project.repository).parts:
            continue
        name = project.name_of(path)
        try:
            if not may_read(turn, path):
                raise ToolError("denied, or a link out of the project")
            if os.path.isdir(path):
                raise ToolError("a submodule at another commit, or a folder")
            before = text_of(path, await repository.committed(path, base.commit))
            after = await files.read(path)
            diff = unified(name, before and terminated(before), after and terminated(after))
            changes.add(_numbered(diff))
        except ToolError as error:
            changes.left_out.append(f"{name} ({error})")
    return changes


def _repository(turn: Turn) -> Repository:
    if not (root := turn.context.project.repository):
        raise UsageError("this is not a git repository; name what to review, as in /review @app.py")
    return Repository(root)


def may_read(turn: Turn, path: Path) -> bool:
    policy = turn.context.policy
    is_denied = policy.judge("read", Effects(reads=(path,))).mode == "deny"
    return policy.paths.is_shareable(path) and not is_denied


def _numbered(diff: str) -> str:
    """Start each line of a diff with the number that it has in the file now."""
    lines = split_lines(diff)
    number = 0
    for index, line in enumerate(lines[2:], 2):
        if header := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(header[1])
        elif line[0] in "+ ":
            lines[index] = f"{number}\t{line}"
            number += 1
        else:
            lines[index] = f"\t{line}"
    return "".join(lines)


def _pieces(diff: str, size: int) -> Iterator[str]:
    """Cut a diff between lines, and start each piece with the two lines that name the file."""
    lines = split_lines(diff)
    header = "".join(lines[:2])
    piece = header
    for line in lines[2:]:
        if len(header) + len(line) > size:
            raise ToolError("a line is too long")
        if len(piece) + len(line) > size:
            yield piece
            piece = header
        piece += line
    if piece:
        yield piece
