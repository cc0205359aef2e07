"""Undo and redo for files, with what the user must confirm and what the model must hear."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from nub_lsp.agent.commands.base import confirm
from nub_lsp.agent.conversation import Conversation
from nub_lsp.config.places import real
from nub_lsp.core.errors import NubError, ToolError, UsageError
from nub_lsp.core.events import TextDelta
from nub_lsp.core.messages import UserMessage
from nub_lsp.policy.paths import Paths
from nub_lsp.workspace import undo
from nub_lsp.workspace.journal import CONFLICTED, Entry, Journal


class Undoing:
    def __init__(self, conversation: Conversation, journal: Journal, paths: Paths) -> None:
        self.journal = journal
        self.entries = journal.entries(conversation.session.id)
        self.in_effect = [entry for entry in self.entries if entry.undone <= 0]
        self._conversation = conversation
        self._project = conversation.host.project()
        self._paths = paths
        self._done: list[str] = []
        self._left: list[str] = []

    @classmethod
    async def begin(cls, conversation: Conversation) -> "Undoing":
        if not (journal := conversation.journal):
            raise UsageError("nub keeps no old versions of files outside a project folder")
        conversation.session.claim()
        rules = (await conversation.configuration()).settings.rules
        return cls(conversation, journal, Paths(conversation.host.project(), rules.deny_paths))

    @property
    def turns(self) -> list[list[Entry]]:
        """Their changes that are in effect, the latest turn first."""
        return [list(each) for _, each in groupby(self.in_effect, lambda entry: entry.turn)][::-1]

    async def undo_last_turn(self) -> str:
        """A conflict that was reported before does not stand in the way of earlier turns."""
        for entries in self.turns:
            is_known = all(entry.undone == CONFLICTED for entry in entries)
            if not await self.confirmed(entries):
                return "nothing was undone"
            await self.undo(entries)
            if self._done or not is_known or entries == self.turns[-1]:
                self.report("undid")
                return ""
            self._left.clear()
        return "nothing to undo"

    async def confirmed(self, entries: Sequence[Entry]) -> bool:
        """A snapshot cannot tell a command's changes from another program's at the same time."""
        unsure = [e for e in entries if e.source == "command" or self._paths.runs_later(e.path)]
        listing = [
            f"{_effect(each)} {self._project.name_of(path)}"
            for path, each in undo.by_file(unsure).items()
        ]
        question = "These changed while a command ran, perhaps not by it. Undo them too?"
        return not unsure or await confirm(self._conversation, question, "Undo", "\n".join(listing))

    async def undo(self, entries: Sequence[Entry]) -> None:
        number = max([0, *(entry.undone for entry in self.entries)]) + 1
        await self._apply(undo.inverse(entries), number)

    async def redo(self) -> bool:
        last = max((entry.undone for entry in self.entries), default=0)
        await self._apply([entry for entry in self.entries if entry.undone == last > 0], 0)
        return last > 0

    def report(self, verb: str, tell_model: bool = True) -> None:
        """Raises NubError if a file had to be left alone."""
        if self._done and tell_model:
            names = ", ".join(self._done)
            note = f"The user {verb} your changes to {names}. Read them again before you go on."
            self._conversation.session.say(UserMessage(context=(note,)))
        if text := "".join(f"{verb} {name}\n" for name in self._done):
            self._conversation.host.emit(TextDelta(text=text, plain=True))
        if self._left:
            advice = "/diff shows nub's changes; /undo again goes on to the turn before."
            raise NubError("\n".join([*self._left, advice]))

    async def _apply(self, entries: Sequence[Entry], undone: int) -> None:
        files = self._conversation.files
        for path, each in undo.by_file(entries).items():
            name = self._project.name_of(path)
            try:
                self._require_reach(path)
                await undo.apply(files, self.journal, each)
            except NubError as error:
                self._left.append(f"conflict: {name} was left alone: {error}")
                if undone and each[0].source == "uncovered":  # no later try could do better
                    self.journal.strike(*(entry.id for entry in each))
                elif undone:
                    self.journal.set_undone(each, CONFLICTED)
            else:
                self.journal.set_undone(each, undone)
                files.knowledge.forget(path)
                self._done.append(name)

    def _require_reach(self, path: Path) -> None:
        """A journal can come with a clone, and a file can have become a link since."""
        if real(path) != path or not self._paths.is_shareable(path):
            raise ToolError("it is denied, behind a link or outside the project")


def _effect(entries: Sequence[Entry]) -> str:
    if entries[0].before is None:
        return "delete "
    return "restore" if entries[-1].after is None else "revert "
