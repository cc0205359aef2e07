"""Undo and redo for files, with what the user must confirm and what the model must hear."""

import asyncio
import contextlib
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes.undo_losses import Losses, gone_for_good
from nub_lsp.agent.changes.undo_marking import EntryMarker, was_absent, was_interrupted
from nub_lsp.agent.changes.undo_questions import Extent, extent_of_undo
from nub_lsp.agent.changes.undo_report import UndoReport
from nub_lsp.agent.changes.undo_rescue import Rescuer
from nub_lsp.core.errors import NubError, StorageError, UsageError
from nub_lsp.core.events import Notice
from nub_lsp.core.messages import UserMessage
from nub_lsp.policy.paths import Paths
from nub_lsp.workspace.changes import running
from nub_lsp.workspace.changes.entries import Entry, Status, inverse
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.undo import Restorer
from nub_lsp.workspace.changes.undo_plan import Plan, Step

PATHS_BETWEEN_REPORTS = 1_000
NOTHING_TO_UNDO = "nothing to undo"
_ALREADY_REPORTED = (Status.CONFLICTED, Status.ABSENT)


class UndoOperation:
    """One `/undo`, `/redo`, `/rewind --files` or `/diff`, on one session's part of the journal."""

    def __init__(self, agent: Agent, owner: Agent, journal: Journal, paths: Paths) -> None:
        self.journal = journal
        self.entries = journal.entries(owner.id)
        self._owner = owner
        self.in_effect = [entry for entry in self.entries if entry.is_in_effect]
        self._agent = agent
        self._project = agent.folder.project
        self._paths = paths
        self._report = UndoReport(self._name_of)
        self._losses = Losses(journal, self.entries)
        self._marker = EntryMarker(journal, owner.id, self.entries)

    @classmethod
    async def begin(
        cls, agent: Agent, owner: Agent | None = None, *, beside_a_turn: bool = False
    ) -> "UndoOperation":
        """Start on the changes of the agent's own session, or on those of `owner`."""
        owner = owner or agent
        if not (journal := agent.folder.journal):
            raise UsageError("nub keeps no old versions of files outside a project folder")
        if not beside_a_turn:  # whose command may still be running
            owner.claim()
            running.enter_unrecorded(journal, owner.id)
        rules = (await agent.configuration()).settings.rules
        return cls(agent, owner, journal, Paths(agent.folder.project, rules.deny_paths))

    @property
    def turns(self) -> list[list[Entry]]:
        """The changes of each turn that are in effect, the latest turn first."""
        return [list(each) for _, each in groupby(self.in_effect, lambda entry: entry.turn)][::-1]

    async def undo_last_turn(self) -> str:
        """Undo the latest turn, passing over those whose conflicts the user has already seen."""
        turns = self.turns
        for entries in turns:
            self._stop_at_losses(after_turn=entries[0].turn)
            was_reported = all(entry.undone in _ALREADY_REPORTED for entry in entries)
            if not await self.undo(entries, insisting=not was_reported or entries is turns[-1]):
                return "nothing was undone"
            is_news = not self._report.is_empty and not was_reported
            is_stuck = self._report.refused and entries is turns[-1]
            if self._report.done or self._report.lost or is_news or is_stuck:
                self.report("undid")
                return ""
            self._report = UndoReport(self._name_of)
        self._stop_at_losses(after_turn=-1)
        return NOTHING_TO_UNDO

    def _stop_at_losses(self, after_turn: int) -> None:
        """Stop once at a turn that only deleted ignored files, as the user means that turn."""
        self._report.lost += self._losses.take_untold(after_turn)
        if self._report.lost:
            raise NubError(f"{self._report.losses()}\n/undo again goes on to the turn before.")

    async def undo(self, entries: Sequence[Entry], insisting: bool = True) -> bool:
        """Take these entries back. Return False if the user would rather not."""
        if not entries:
            return True
        losses = self._losses.since(entries)
        lost = gone_for_good(losses, {entry.turn for entry in entries})
        with await asyncio.to_thread(self.journal.hold_blobs):
            plan = await self._plan(inverse(entries), lost)
            extent = await extent_of_undo(self._agent, plan, self._paths, self._name_of, insisting)
            if extent is Extent.NOTHING:
                return False
            if extent is Extent.EVERYTHING:
                plan = await self._plan(inverse(entries), lost, overwrite=True)
            await self._rescuer.keep_users_versions(plan)
            await self._rescuer.keep_outlived_copies(plan)
            if losses:
                await self._rescuer.keep_what_goes(plan)
            else:
                await self._rescuer.set_aside_unless_exact(plan)
            number = self._marker.number_for(entries)
            self._marker.mark(plan.pending(), Status.UNDER_WAY)
            await self._carry_out(plan, number, "undid")
            self._report_the_rest(plan)
            self._rescuer.keep_old_versions(plan)
            self._marker.mark_the_rest(plan, number)
        self._report.lost += self._losses.take_untold(after_turn=entries[0].turn - 1)
        self._agent.folder.checkpoints.reconsider_size()
        return True

    async def redo_last_undo(self) -> bool:
        """Reverse the last undo that changed anything. Return False if there is none."""
        numbers = {entry.undone for entry in self.entries if entry.undone > 0}
        for number in sorted(numbers, reverse=True):
            await self.redo([entry for entry in self.entries if entry.undone == number])
            if not self._report.is_empty:
                return True
        return False

    async def redo(self, entries: Sequence[Entry]) -> None:
        """Make undone changes again: of a file that had changed, just what the undo took out."""
        merged = {(each.path, each.undone) for each in entries if each.source == "merge"}
        applied: list[Entry] = []
        superseded: list[Entry] = []
        for entry in entries:
            has_a_merge = entry.source != "merge" and (entry.path, entry.undone) in merged
            (superseded if has_a_merge else applied).append(entry)
        with await asyncio.to_thread(self.journal.hold_blobs):
            plan = await self._plan(applied, lost=())
            plan.refuse_incomplete()
            await self._rescuer.keep_users_versions(plan)
            await self._rescuer.set_aside_unless_exact(plan)
            try:
                await self._carry_out(plan, Status.IN_EFFECT, "redid")
            finally:
                self._marker.retire_merges(plan, superseded)
        untouched = [step for step in plan.steps.values() if not step.is_done]
        self._report.refused += (step for step in untouched if step.refusal)
        in_place = [step for step in untouched if not step.refusal]
        # A file that holds others back stays undone with them, or the next redo would not see it.
        is_held_back = len(in_place) < len(untouched)
        settled = [step for step in in_place if not (is_held_back and step.misses_content)]
        self._marker.mark(settled, Status.IN_EFFECT)
        for step in in_place:
            if step.stays_as_reverted:
                self._report.reverted.append(step)
            elif step.entries[0].before != step.wanted:
                self._report.done.append(step)

    def report(self, verb: str, tell_model: bool = True) -> None:
        """Say what was done. Raises NubError if a file had to be left alone."""
        self._announce(verb, tell_model)
        if self._report.refused:
            raise NubError(self._report.refusals(verb))

    @property
    def _rescuer(self) -> Rescuer:
        return Rescuer(self._agent.folder, self.journal, self._report)

    def _name_of(self, path: Path) -> str:
        """Spell out a line break, so that a name cannot pose as another line of a list."""
        return self._project.name_of(path).replace("\n", "\\n")

    def _announce(self, verb: str, tell_model: bool) -> None:
        if text := self._report.for_user(verb):
            self._agent.show(text.removesuffix("\n"))
        if self._report.done and tell_model:
            self._owner.session.add_message(UserMessage(context=(self._report.for_model(verb),)))

    async def _plan(
        self, entries: Sequence[Entry], lost: Sequence[Path], overwrite: bool = False
    ) -> Plan:
        @cache
        def is_in_project(folder: Path) -> bool:
            return ".." not in folder.parts and any(map(folder.is_relative_to, self._project.bases))

        def in_reach(path: Path) -> bool:  # a journal can come with a clone
            return is_in_project(path.parent) and self._paths.is_open_entry(str(path))

        rewritten = {each.path for each in entries if each.before.kind == each.after.kind == "file"}
        await self._agent.folder.pending.check(rewritten)
        plan = Plan(self.journal, lost, overwrite)
        await plan.add(self._agent.folder.workspace, entries, in_reach)
        return plan

    async def _carry_out(self, plan: Plan, status: int, verb: str) -> None:
        """Run the plan, and give what got done this status even if the rest is cut short."""
        total = len(plan.pending())
        interval = max(PATHS_BETWEEN_REPORTS, total // 10)

        def show_progress(count: int) -> None:
            if count % interval == 0 and count < total:
                self._agent.emit(Notice(text=f"{verb} {count:,} of {total:,} changes"))

        try:
            try:
                await Restorer(plan, self._agent.folder.files, self.journal, show_progress).run()
            finally:
                await self._note_what_is_done(plan, status)
        except (asyncio.CancelledError, StorageError):
            with contextlib.suppress(StorageError):
                self._announce(verb, tell_model=True)
            raise

    async def _note_what_is_done(self, plan: Plan, status: int) -> None:
        """Bring the report, what the model has read, the journal and the marks up to date."""
        done = [step for step in plan.steps.values() if step.is_done]
        self._report.done += done
        self._report.refused += (step for step in done if step.typing.stays)
        for step in done:
            self._owner.seen.forget(step.path)
        self._marker.mark_done(done, status)
        await self._update_review(done)

    async def _update_review(self, done: Sequence[Step]) -> None:
        pending = self._agent.folder.pending
        await pending.check({step.path for step in done})
        if restored := [step.path for step in done if step.brings_a_file_back]:
            pending.note_originals(restored, self.journal)
        carried_out = {entry.id for step in done for entry in step.entries}
        still_in_effect = (each for each in self.in_effect if each.id not in carried_out)
        deleted = {each.path for each in still_in_effect if each.removes_content}
        removed = {step.path for step in done if step.target.kind == "nothing"}
        pending.note_deleted_again(deleted & removed)
        pending.flush()

    def _report_the_rest(self, plan: Plan) -> None:
        """Report the steps that an undo did not carry out."""
        for step in plan.steps.values():
            if step.is_done:
                continue
            if step.refusal:
                self._report.refused.append(step)
            elif was_interrupted(step):
                self._report.done.append(step)
            elif was_absent(step):
                self._report.absent.append(step)
