"""Finds the files that a message names with `@`."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from nub_lsp.agent.inbox import Excerpt
from nub_lsp.config.places import Project, real
from nub_lsp.core.ports import Workspace
from nub_lsp.tools.base import judged_path

PUNCTUATION = ".,;!?)]'`"
MOST_WORDS = 6  # of a name that is written without quotes

_BARE_NAME = r"""(?:[A-Za-z]:[/\\])?[^\s"\0:]+"""  # its only colon is that of a drive
_MENTION = re.compile(rf"""(?<![^\s(\[])@(?:"(?P<quoted>[^"\n\0]+)"|(?P<bare>{_BARE_NAME}))""")
_NEXT_WORD = re.compile(r""" [^\s"\0:@]+""")
_LINES = re.compile(r":(\d{1,9})(?:-(\d{1,9}))?")


class Mentions(NamedTuple):
    excerpts: list[Excerpt]
    warnings: list[str]  # about the names that lead to no file


def find_mentions(text: str, project: Project, workspace: Workspace) -> Mentions:
    found = Mentions([], [])
    unsaved = workspace.unsaved() if "@" in text else {}
    for mention in _MENTION.finditer(text):
        for name, end in _readings(mention):
            path = judged_path(project, name)
            if project.name_problem(path):  # Windows would find `a.py.`, with a sentence's dot
                continue
            if os.path.exists(path) or real(path) in unsaved:
                found.excerpts.append(Excerpt(path, _lines_at(text, end)))
                break
        else:
            name = mention["quoted"] or mention["bare"].rstrip(PUNCTUATION)
            if mention["quoted"] or re.search(r"[./\\]", name):  # or it is a handle or decorator
                found.warnings.append(f"@{name} was not attached: there is no such file")
    return found


def _readings(mention: re.Match[str]) -> Iterator[tuple[str, int]]:
    """Yield each name that a mention may stand for, the shortest first, and where it ends."""
    text, end = mention.string, mention.end()
    if mention["quoted"]:
        yield mention["quoted"], end
        return
    for _ in range(MOST_WORDS):
        name = text[mention.start("bare") : end]
        yield name, end
        if stripped := name.rstrip(PUNCTUATION):
            yield stripped, end
        word = _NEXT_WORD.match(text, end)
        if word is None:
            return
        end = word.end()


def _lines_at(text: str, position: int) -> tuple[int, int] | None:
    """Return the lines of a `:3` or `:3-5` that stands there."""
    numbers = _LINES.match(text, position)
    if numbers is None:
        return None
    first, last = sorted((int(numbers[1]), int(numbers[2] or numbers[1])))
    return (max(first, 1), last) if last else None
