"""Parses the patch format that OpenAI's models are trained on. It has no line numbers.

*** Begin Patch
*** Update File: app.py
@@ def main():
-    old()
+    new()
*** End Patch
"""

import re
from dataclasses import dataclass, field
from typing import Literal, cast

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ToolError
from nub_lsp.workspace.text.encoding import to_lf

BEGIN = "*** Begin Patch"
END = "*** End Patch"
_END_OF_FILE = "*** End of File"
_MOVE = "*** Move to:"
_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File:\s*(\S.*)")
_WRAPPER_START = re.compile(r"(apply_patch\s*)?<<\s*['\"]?EOF['\"]?|```\w*")
_LINE_NUMBERS = re.compile(r"-\d+(,\d+)? \+\d+(,\d+)? @@")  # as in a unified diff

Kind = Literal["Add", "Update", "Delete"]


@dataclass
class Chunk:
    """Some neighbouring lines of a file, and what becomes of them."""

    anchors: list[str] = field(default_factory=list)  # lines that come before it, from `@@`
    lines: list[str] = field(default_factory=list)  # each behind its space, `-` or `+`
    is_at_end: bool = False


@dataclass
class PatchSection:
    """What a patch does to one file."""

    kind: Kind
    path: str
    move_to: str = ""
    chunks: list[Chunk] = field(default_factory=list)
    content: str = ""  # of an added file


def parse_patch(text: str) -> list[PatchSection]:
    """Return a patch's sections. Raise ToolError if any part of it is malformed."""
    if "\0" in text:
        raise _malformed("it holds a NUL character")
    lines = to_lf(text).strip().split("\n")
    if _WRAPPER_START.fullmatch(lines[0].strip()) and lines[-1].strip() in ("EOF", "```"):
        lines = lines[1:-1]
    if not lines or lines[0].strip() != BEGIN:
        raise _malformed(f"its first line must be `{BEGIN}`")
    if lines[-1].strip() != END:
        raise _malformed(f"its last line must be `{END}`")

    bodies: list[tuple[PatchSection, list[str]]] = []
    for line in lines[1:-1]:
        # Among an update's lines, one that starts with a space is the file's own text.
        is_in_update = bool(bodies) and bodies[-1][0].kind == "Update"
        if header := _HEADER.fullmatch(line.rstrip() if is_in_update else line.strip()):
            bodies.append((PatchSection(cast(Kind, header[1]), header[2]), []))
        elif bodies:
            bodies[-1][1].append(line)
        elif line.strip():
            raise _unexpected(line, "`*** Add File:`, `*** Update File:` or `*** Delete File:`")
    if not bodies:
        raise _malformed("it names no file")
    for section, body in bodies:
        _fill(section, _without_last_empty_lines(body))
    return [section for section, _ in bodies]


def _fill(section: PatchSection, body: list[str]) -> None:
    if section.kind == "Add":
        for line in body:
            if line and not line.startswith("+"):
                raise _unexpected(line, f"`+` before each line of {section.path}")
        section.content = "".join(f"{line[1:]}\n" for line in body)
    elif section.kind == "Update":
        if body and body[0].strip().startswith(_MOVE):
            section.move_to = body.pop(0).strip().removeprefix(_MOVE).strip()
        section.chunks = _chunks_of(body)
        if not (section.chunks or section.move_to):
            raise _malformed(f"it does nothing to {section.path}")
    elif any(map(str.strip, body)):
        raise _malformed(f"no lines may follow `*** Delete File: {section.path}`")


def _chunks_of(body: list[str]) -> list[Chunk]:
    chunks = [Chunk()]
    for line in body:
        chunk = chunks[-1]
        if line.startswith("@@"):
            if chunk.lines:
                chunk = Chunk()
                chunks.append(chunk)
            if anchor := _LINE_NUMBERS.sub("", line[2:]).strip().removesuffix("@@").strip():
                chunk.anchors.append(anchor)
        elif line.rstrip() == _END_OF_FILE:
            chunk.is_at_end = True
            chunks.append(Chunk())
        elif line[:1] in ("", " ", "-", "+"):
            if line or chunk.lines:
                chunk.lines.append(line)
        else:
            raise _unexpected(line, "a space, `-` or `+` before each line of a chunk")
    for chunk in chunks:
        # An empty line is an empty line of context, unless it only parts two chunks.
        chunk.lines = [line or " " for line in _without_last_empty_lines(chunk.lines)]
    return [chunk for chunk in chunks if chunk.lines]


def _without_last_empty_lines(lines: list[str]) -> list[str]:
    end = len(lines)
    while end and not lines[end - 1]:
        end -= 1
    return lines[:end]


def _unexpected(line: str, expected: str) -> ToolError:
    return _malformed(f"expected {expected}, but found: {one_line(line, 200)}")


def _malformed(reason: str) -> ToolError:
    return ToolError(f"the patch is malformed, so nothing was changed: {reason}")
