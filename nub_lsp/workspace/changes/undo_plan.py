"""Plans an undo or a redo as a whole, before any file is touched.

The rule: remove or overwrite only what nub is known to have put there, and never the last copy
of anything.
"""

import asyncio
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.core.ports import Workspace
from nub_lsp.platform.spelling import caseless, is_same_name
from nub_lsp.workspace.changes.entries import (
    EMPTY_DIGEST,
    NOTHING,
    REVERTS,
    Entry,
    PathState,
    by_path,
    file_state,
)
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import state_on_disk
from nub_lsp.workspace.changes.versions import CONFLICT, Typing, replay

PATHS_BETWEEN_PAUSES = 100  # a pause lets a cancel and the editor's messages through
NOT_COVERED = "it is too large, came from where nub keeps no copies, or changed on a full disk"
OUT_OF_REACH = "it is denied, behind a link or outside the project"


@dataclass(eq=False, slots=True)
class Step:
    """What is to become of one path."""

    path: Path
    entries: list[Entry]  # in the direction in which they are applied
    current: PathState = NOTHING
    target: PathState = NOTHING
    obstacle: "Step | None" = None  # the file or link that stands where a parent folder must be
    refusal: str = ""
    is_done: bool = False
    stays: bool = False  # a folder that was to go, but has other files in it
    typing: Typing = field(default_factory=Typing)
    merged: tuple[bytes | None, bytes | None] | None = None  # the file before and after a merge

    @property
    def is_pending(self) -> bool:
        is_a_change = self.current != self.target or self.changes_spelling
        return is_a_change and not self.refusal and not self.is_done

    @property
    def changes_spelling(self) -> bool:
        """Whether the file is to get a name that differs only in a way that its disk ignores."""
        lasts = "nothing" not in (self.current.kind, self.target.kind)
        return lasts and str(self.entries[0].path) != str(self.path)

    @property
    def wanted(self) -> PathState:
        """The state that the journal leads to, whatever is there now."""
        return self.entries[-1].after

    @property
    def is_as_journalled(self) -> bool:
        return self.current.has_same_content(self.entries[0].before)

    @property
    def is_unbroken(self) -> bool:
        """Whether nobody else changed the file between the entries, as by a revert."""
        pairs = pairwise(self.entries)
        return all(one.after.has_same_content(following.before) for one, following in pairs)

    @property
    def is_covered(self) -> bool:
        return all(each.before.is_covered and each.after.is_covered for each in self.entries)

    @property
    def discards_content(self) -> bool:
        is_worth_keeping = self.current.kind == "file" and self.current.digest != EMPTY_DIGEST
        return is_worth_keeping and not self.current.has_same_content(self.target)

    @property
    def misses_content(self) -> bool:
        """Whether a file will not come back, as it is refused or a revert has put another there."""
        is_other = self.target == self.current and not self.wanted.has_same_content(self.target)
        return self.wanted.has_content and bool(self.refusal or is_other)

    @property
    def stays_as_reverted(self) -> bool:
        """Whether the file is to stay as a revert left it, and not as the journal has it."""
        reverts = self.typing.reverts
        is_as_reverted = bool(reverts) and self.target.has_same_content(reverts[-1].after)
        return is_as_reverted and not self.target.has_same_content(self.wanted)

    @property
    def brings_a_file_back(self) -> bool:
        was_missing = any(each.before.kind in ("nothing", "folder") for each in self.entries)
        return was_missing and self.target.kind in ("file", "link")

    @property
    def swaps_with_folder(self) -> bool:
        kinds = {self.current.kind, self.target.kind}
        return "folder" in kinds and bool(kinds & {"file", "link"})


class Plan:
    """The steps that apply some entries, with parents before their children."""

    def __init__(self, journal: Journal, lost: Sequence[Path], overwrite: bool = False) -> None:
        """`lost` names the files that went along with these changes and cannot come back.

        With `overwrite`, a hunk goes even if the user has typed in it.
        """
        self._overwrite = overwrite
        self.steps: dict[Path, Step] = {}
        self._journal = journal
        self._lost = lost
        self._blockers: dict[Path, Path | None] = {}

    async def add(
        self, workspace: Workspace, entries: Sequence[Entry], in_reach: Callable[[Path], bool]
    ) -> None:
        chains = _by_file(entries)
        reverts = by_path(self._journal.entries(REVERTS.session))
        for count, path in enumerate(sorted(chains, key=str)):
            step = self.steps[path] = Step(path, chains[path])
            step.typing = Typing(self._overwrite, reverts.get(path, ()))
            try:
                await self._work_out(step, workspace, in_reach)
            except NubError as error:
                step.refusal = str(error)
            if count % PATHS_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)
        self.hold_back()

    def pending(self) -> list[Step]:
        return [step for step in self.steps.values() if step.is_pending]

    def discarding(self) -> list[Step]:
        """Return the steps that discard a content which no other step puts anywhere."""
        pending = self.pending()
        surviving = {step.target.digest for step in pending}
        discarding = (step for step in pending if step.discards_content)
        return [step for step in discarding if step.current.digest not in surviving]

    @property
    def is_exact(self) -> bool:
        """Whether every path is to become just what the journal leads to."""
        steps = self.steps.values()
        return all(not step.refusal and step.target.has_same_content(step.wanted) for step in steps)

    def refuse_incomplete(self) -> None:
        """For a redo, leave a whole file alone where the user has typed in one of its hunks.

        While any file is left alone, none is deleted, as its text may have been bound for that one.
        """
        for step in self.pending():
            if step.typing.stays:
                step.refusal = CONFLICT
        self._lost = [step.path for step in self.steps.values() if step.misses_content]
        self.hold_back()

    def hold_back(self) -> None:
        """Refuse each step that depends on a refused one. Call it again after a step has failed."""
        while refusals := [*self._obstructed(), *self._last_copies()]:
            for step, reason in refusals:
                step.refusal = reason

    async def _work_out(
        self, step: Step, workspace: Workspace, in_reach: Callable[[Path], bool]
    ) -> None:
        if not step.is_covered:
            raise ToolError(NOT_COVERED)
        if not in_reach(step.path):
            raise ToolError(OUT_OF_REACH)
        data = None
        if blocker := self._blocker_at(step.path.parent):
            step.obstacle = self.steps.get(blocker)
            if step.obstacle is None:
                raise ToolError(OUT_OF_REACH)
        else:
            step.current = state_on_disk(step.path)
            if step.current.kind in ("file", "nothing"):
                data = await self._read(step, workspace)
        step.target, _ = replay(self._journal, step.entries, step.current, data, step.typing)
        if step.typing.stays and step.target.has_same_content(step.current):
            raise ToolError(CONFLICT)
        if step.target.mode is None and step.target.kind == step.current.kind:
            step.target = step.target._replace(mode=step.current.mode)

    async def _read(self, step: Step, workspace: Workspace) -> bytes | None:
        """Complete the step's current state with the file's content, as the user sees it."""
        mode, expected = step.current.mode, step.entries[0].before
        if mode is not None and not mode & stat.S_IRUSR and mode == expected.mode:
            step.current = expected  # the command made it unreadable; it is checked once it is not
            return None
        if step.current.kind == expected.kind == "nothing":
            return None  # as the change left it, whatever a buffer of that name still holds
        data = await workspace.read(step.path)
        step.current = file_state(data)._replace(mode=mode)
        return data

    def _blocker_at(self, folder: Path) -> Path | None:
        """Return the link or file that stands at this folder's path, or above it."""
        if folder not in self._blockers:
            blocker = None if folder.parent == folder else self._blocker_at(folder.parent)
            if not blocker and state_on_disk(folder).kind not in ("folder", "nothing"):
                blocker = folder
            self._blockers[folder] = blocker
        return self._blockers[folder]

    def _obstructed(self) -> Iterator[tuple[Step, str]]:
        for step in self.pending():
            obstacle = step.obstacle
            if obstacle and (obstacle.refusal or obstacle.target.kind != "folder"):
                yield step, f"{obstacle.path.name} is no longer a folder"
            elif (
                step.swaps_with_folder
                and step.current.kind == "folder"
                and not self._will_be_empty(step.path)
            ):
                yield step, "it is now a folder, with files that have to stay"

    def _will_be_empty(self, top: Path) -> bool:
        for folder, folders, files in os.walk(top):
            for name in (*folders, *files):
                step = self.steps.get(Path(folder, name))
                if step is None or step.refusal or step.target.kind != "nothing":
                    return False
        return True

    def _last_copies(self) -> Iterator[tuple[Step, str]]:
        """Find the steps that would discard what may be all that is left of another file."""
        steps = self.steps.values()
        surviving = {step.target.digest for step in steps if not step.refusal}
        missing = [step for step in steps if step.misses_content]
        missing_by_digest = {step.wanted.digest: step.path for step in missing}
        # A file that is gone may live on in any new one, in a form that nub cannot recognise.
        gone = [*self._lost]
        gone += (step.path for step in missing if not step.entries[0].before.has_content)
        for step in self.pending():
            if not step.discards_content or step.current.digest in surviving:
                continue
            original = missing_by_digest.get(step.current.digest) or self._missing_origin(step)
            if not original and gone and step.target.kind != "file":
                original = gone[0]
            if original:
                yield step, f"it may hold the last copy of {original.name}"

    def _missing_origin(self, step: Step) -> Path | None:
        for entry in step.entries:
            if entry.origin is None or entry.origin == step.path:
                continue
            origin = self.steps.get(entry.origin)
            if origin and origin.refusal:
                return entry.origin
            if not origin and (os.path.islink(entry.origin) or not os.path.isfile(entry.origin)):
                return entry.origin
        return None


def _by_file(entries: Sequence[Entry]) -> dict[Path, list[Entry]]:
    """Group entries by their file's last name. Where the disk ignores case, `a` is also `A`."""
    lookalikes: dict[str, list[list[Entry]]] = {}
    for entry in entries:
        chains = lookalikes.setdefault(caseless(str(entry.path)), [])
        if chain := next((each for each in chains if is_same_name(each[0].path, entry.path)), None):
            chain.append(entry)
        else:
            chains.append([entry])
    return {chain[-1].path: chain for chains in lookalikes.values() for chain in chains}
