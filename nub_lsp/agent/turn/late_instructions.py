"""Appends the instructions for a subfolder or a glob once a call touches such a file.

They are notes in the history, since a change to the system prompt would void the cache.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nub_lsp.agent.turn.instructions import approve_imports, warn_of_fault
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.config.places import real
from nub_lsp.context import system
from nub_lsp.context.instructions.budget import BUDGET_TOKENS, as_parts
from nub_lsp.context.instructions.reader import Instruction, InstructionReader
from nub_lsp.context.tokens import BYTES_PER_TOKEN
from nub_lsp.core.messages import UserMessage
from nub_lsp.session import history
from nub_lsp.session.nodes import MessageNode


class _Note(NamedTuple):
    digest: str  # of the whole file
    text: str


async def append_due(turn: Turn) -> None:
    """Append what holds for the files touched since the last request, unless it has been sent."""
    agent = turn.agent
    project = turn.context.project
    touched = dict.fromkeys(map(real, turn.scope.touched))
    turn.scope.touched.clear()
    reader = turn.setup.instructions
    found = _holding_for(touched, reader)
    while await approve_imports(agent, reader):
        reader.forget_subfolders()
        found = _holding_for(touched, reader)
    for left_out in reader.left_out:
        warn_of_fault(agent, left_out)
    if not found:
        return

    by_name = {project.name_of(each.path): each for each in found}
    digests = system.digests({name: each.text for name, each in by_name.items()})
    sent = _sent_in(history.live_nodes(turn.session.branch)[1])
    current = {name for name, note in sent.items() if note.digest == digests.get(name)}
    due = [each for name, each in by_name.items() if name not in current]
    parts = as_parts(due, project, agent.warn, _room(turn) // BYTES_PER_TOKEN)
    _append(turn, {name: _Note(digests[name], text) for name, text in parts.items()})


def restore(turn: Turn, summarised: Sequence[MessageNode]) -> None:
    """Append again what a compaction has taken, the latest first as far as there is room."""
    project = turn.context.project
    paths = turn.context.policy.paths
    still_there = _sent_in(history.live_nodes(turn.session.branch)[1])
    room = _room(turn)
    restored = {}
    for name, note in reversed(_sent_in(summarised).items()):
        path = project.absolute(name)
        is_wanted = name not in still_there and os.path.isfile(path) and paths.is_open(path)
        if is_wanted and room > 0:
            restored[name] = _up_to_date(turn, name, note)
            room -= len(restored[name].text)
    _append(turn, dict(reversed(restored.items())))


def _up_to_date(turn: Turn, name: str, note: _Note) -> _Note:
    """Return a note as its file reads now. That of a file which was only imported stays."""
    project = turn.context.project
    instruction = turn.setup.instructions.reread(project.absolute(name))
    if instruction is None:
        return note
    digest = system.digest(instruction.text)
    if digest == note.digest:
        return note
    parts = as_parts([instruction], project, turn.agent.warn, _room(turn) // BYTES_PER_TOKEN)
    return _Note(digest, parts[project.name_of(instruction.path)])


def _holding_for(paths: Iterable[Path], reader: InstructionReader) -> list[Instruction]:
    return [each for path in paths for each in reader.for_file(path)]


def _room(turn: Turn) -> int:
    return min(BUDGET_TOKENS * BYTES_PER_TOKEN, turn.context.max_result_characters)


def _sent_in(nodes: Sequence[MessageNode]) -> dict[str, _Note]:
    """Return the note for each file, as it was last sent."""
    sent: dict[str, _Note] = {}
    for node in nodes:
        if node.instructions and node.message.role == "user":
            notes = zip(node.instructions.items(), node.message.context, strict=False)
            sent |= {name: _Note(digest, text) for (name, digest), text in notes}
    return sent


def _append(turn: Turn, notes: dict[str, _Note]) -> None:
    if notes:
        texts = tuple(turn.context.redact(note.text) for note in notes.values())
        digests = {name: note.digest for name, note in notes.items()}
        turn.session.add(MessageNode(message=UserMessage(context=texts), instructions=digests))
