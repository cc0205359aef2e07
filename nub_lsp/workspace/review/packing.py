"""Turns a record into the bytes that are stored, and back.

They are compressed: a line of JSON, and then the hunks' texts, which may be vast, in order.
"""

import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nub_lsp.workspace.changes.entries import PathState
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.review.hunks import TrackedHunk
from nub_lsp.workspace.review.record import FileRecord, TrackedFinding
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.text.lines import Lines

PACKED_AT_ONCE = 2**16  # characters
_IN_MEMORY_ONLY = ("id", "text", "unstored", "last_seen")
_PATHS = ("moved_from", "moved_to")


def pack(record: FileRecord, journal: Journal) -> bytes:
    fields = _stored(record)
    fields["is_text"] = record.text is not None
    fields["findings"] = [_stored(finding) for finding in record.findings]
    fields["hunks"] = []
    for key in _PATHS:
        fields[key] = fields[key] and os.fsdecode(journal.name_of(fields[key]))
    texts = []
    lines = Lines(record.text or "")
    for hunk in record.hunks:
        start, end = lines.offset(hunk.start), lines.offset(hunk.end)
        is_in_text = len(hunk.new) == end - start and lines.text.startswith(hunk.new, start)
        texts += [hunk.old] if is_in_text else [hunk.old, hunk.new]
        lengths = {"old": len(hunk.old), "new": None if is_in_text else len(hunk.new)}
        fields["hunks"].append(_stored(hunk) | lengths)

    compressor = zlib.compressobj(level=1)
    pieces = _pieces([json.dumps(fields), "\n", *texts])
    return b"".join([*map(compressor.compress, pieces), compressor.flush()])


def unpack(packed: bytes, path: Path, content: bytes, journal: Journal) -> FileRecord | None:
    """Return the record, given the bytes that it names as its content, or None if it is damaged."""
    try:
        header, _, texts = zlib.decompress(packed).decode(errors="surrogatepass").partition("\n")
        return _record(json.loads(header), texts, path, content, journal.root)
    except (zlib.error, ValueError, TypeError, KeyError):
        return None


def _record(
    fields: dict[str, Any], texts: str, path: Path, content: bytes, root: Path
) -> FileRecord:
    fields["content"] = PathState(*fields["content"])
    fields["replaced"] = fields["replaced"] and PathState(*fields["replaced"])
    for key in ("identity", "undone"):
        fields[key] = tuple(fields[key])
    for key in _PATHS:
        fields[key] = fields[key] and root / fields[key]
    text = Version.of(path, fields["content"], content).text if fields.pop("is_text") else None
    lines = Lines(text or "")
    offset = 0
    for hunk in fields["hunks"]:
        for side in ("old", "new"):
            if (length := hunk[side]) is None:
                hunk[side] = lines.between(hunk["start"], hunk["end"])
            else:
                hunk[side] = texts[offset : offset + length]
                offset += length
    fields["hunks"] = [TrackedHunk(**hunk) for hunk in fields["hunks"]]
    fields["findings"] = [TrackedFinding(**finding) for finding in fields["findings"]]
    return FileRecord(text=text, **fields)


def _stored(item: object) -> dict[str, Any]:
    return {name: value for name, value in vars(item).items() if name not in _IN_MEMORY_ONLY}


def _pieces(texts: list[str]) -> Iterator[bytes]:
    for text in texts:
        for start in range(0, len(text), PACKED_AT_ONCE):
            yield text[start : start + PACKED_AT_ONCE].encode(errors="surrogatepass")
