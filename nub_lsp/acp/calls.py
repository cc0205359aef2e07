"""Describes a call in the protocol's terms: its kind, its files and its content."""

import contextlib
import json
from pathlib import Path

from nub_lsp.acp.diffs import hunks_of
from nub_lsp.acp.paths import ClientPaths
from nub_lsp.core import items
from nub_lsp.core.display import escape_controls, fenced, one_line
from nub_lsp.core.record import Json

_STATUSES = {"pending": "pending", "running": "in_progress", "done": "completed"}
_KIND_BY_NAME = {
    "glob": "search",
    "grep": "search",
    "symbol": "search",
    "move": "move",
    "delete": "delete",
    "fetch": "fetch",
    "bash": "execute",
    "run": "execute",
    "todo": "think",
    "task": "think",
}
_KIND_BY_EFFECT = {"read": "read", "edit": "edit"}

Call = items.CallItem | items.CheckItem


def is_command(call: Call) -> bool:
    return isinstance(call, items.CheckItem) or call.name in ("bash", "run")


def describe_call(call: Call, paths: ClientPaths) -> Json:
    described: Json = {"toolCallId": call.id, "status": _STATUSES.get(call.status, "failed")}
    if call.text:
        described["content"] = text_content(call.text)
    if isinstance(call, items.CheckItem):
        return described | {"title": one_line(f"check {call.command}"), "kind": "execute"}
    described["title"] = call.subject if is_command(call) and call.subject else call.title
    described["kind"] = _KIND_BY_NAME.get(call.name) or _KIND_BY_EFFECT.get(call.effect, "other")
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(call.arguments)
        json.dumps(arguments, allow_nan=False)  # Python takes a NaN, which is not JSON
        described["rawInput"] = arguments
    first_lines: dict[Path, int] = {}
    for hunk in hunks_of(call.diff, paths.cwd):
        first_lines.setdefault(hunk.path, hunk.line)
    described["locations"] = [
        {"path": paths.name_of(path), "line": first_lines.get(path)}
        for path in map(Path, call.paths)
    ]
    if first_lines:
        described["content"] = diff_content(call.diff, paths)
    return described


def text_content(text: str) -> list[Json]:
    """Return a call's text in a code block, as clients draw it as Markdown."""
    return [{"type": "content", "content": text_block(fenced(escape_controls(text)))}]


def diff_content(diff: str, paths: ClientPaths) -> list[Json]:
    return [
        {"type": "diff", "path": paths.name_of(hunk.path), "oldText": hunk.old, "newText": hunk.new}
        for hunk in hunks_of(diff, paths.cwd)
    ]


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}
