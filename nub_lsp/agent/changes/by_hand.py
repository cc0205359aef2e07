"""Tells what the user has changed by hand from what nub has changed."""

import asyncio
import contextlib
import os
import re
from collections import Counter
from pathlib import Path

from nub_lsp.agent.changes.uncommitted import may_read
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.errors import StorageError, ToolError
from nub_lsp.core.untitled import untitled_uri
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.versions import runs_of
from nub_lsp.workspace.files import text_of
from nub_lsp.workspace.git import Repository
from nub_lsp.workspace.review.likeness import is_reformatted
from nub_lsp.workspace.text.lines import terminated
from nub_lsp.workspace.text.merging import merge_what_fits

MAX_FILES = 200
MAX_REPLAYED = 30

ChangedTexts = dict[Path, tuple[str | None, str | None]]
"""Each file's text before the user's change and now. None stands for no file."""


async def changed_by_hand(turn: Turn) -> ChangedTexts:
    """Return what the user has changed, with the unsaved files first."""
    project = turn.context.project
    journal = turn.agent.folder.journal
    has_journal = journal and journal.existing_folder(search=True)
    saved = await Repository(project.repository).changed() if project.repository else []
    opened = turn.agent.runtime.front_end.texts_as_opened()
    without_git = [path for path in opened if not _repository_of(turn, path)]
    texts: ChangedTexts = {}
    for path in dict.fromkeys([*turn.context.workspace.unsaved(), *saved, *without_git]):
        is_ours = path.is_relative_to(project.records) or not project.contains(path)
        if is_ours or untitled_uri(path) or os.path.isdir(path) or not may_read(turn, path):
            continue
        if len(texts) == MAX_FILES:
            turn.agent.warn(f"only the first {MAX_FILES} changed files were given to the model")
            break
        with contextlib.suppress(ToolError):  # it is no text
            now = await turn.context.files.read(path)
            before = opened.get(path)
            if repository := _repository_of(turn, path):
                before = text_of(path, await repository.committed(path))
            if journal and has_journal:
                arguments = (journal, path, before or "", now or "")
                before = await asyncio.to_thread(_with_nubs_changes, *arguments) or None
            if terminated(before or "") != terminated(now or ""):
                texts[path] = (before, now)
    return texts


def _repository_of(turn: Turn, path: Path) -> Repository | None:
    root = turn.context.project.repository
    return Repository(root) if root and path.is_relative_to(root) else None


def _with_nubs_changes(journal: Journal, path: Path, before: str, now: str) -> str:
    """Add nub's changes to a file's earlier text, so that only the user's remain to be seen.

    A change that leads away from the present text was thrown away, or made on another branch.
    """
    text = before
    for old, new in _texts_of_runs(journal, path):
        changed = merge_what_fits(old, text, new)
        if _words_between(changed, now) <= _words_between(text, now):
            text = changed
    return now if text != before and is_reformatted(text, now) else text


def _texts_of_runs(journal: Journal, path: Path) -> list[tuple[str, str]]:
    """Return a file's text before and after each of nub's latest runs of changes to it."""
    entries = [e for e in journal.entries_at(path) if e.is_in_effect and e.source != "merge"]
    runs = runs_of(entries)
    texts = []
    for states in runs[-MAX_REPLAYED:]:
        if all(state.kind in ("file", "nothing") for state in states):
            with contextlib.suppress(StorageError, ToolError):  # no longer stored, or no text
                old, new = (text_of(path, journal.blob(state.digest)) for state in states)
                texts.append((old or "", new or ""))
    return texts


def _words_between(first: str, second: str) -> int:
    """Count the words and signs that only one of two texts has."""
    in_first, in_second = (Counter(re.findall(r"\w+|\S", text)) for text in (first, second))
    return (in_first - in_second).total() + (in_second - in_first).total()
