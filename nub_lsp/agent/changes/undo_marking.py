"""Writes into the journal how far an undo or a redo has got with each entry."""

from collections.abc import Iterable, Sequence

from nub_lsp.core.errors import StorageError
from nub_lsp.workspace.changes.entries import Entry, JournalPosition, Status, file_state
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.undo_plan import Plan, Step


class EntryMarker:
    """Works on one session's entries, as they were when the operation began."""

    def __init__(self, journal: Journal, session: str, entries: Sequence[Entry]) -> None:
        self._last_undo = max([0, *(entry.undone for entry in entries)])
        self._journal = journal
        self._session = session
        self._entries = entries

    def number_for(self, entries: Sequence[Entry]) -> int:
        """Return this undo's number. A stopped undo keeps its own, so one redo reverses it all."""
        stopped = {entry.turn for entry in entries if entry.undone == Status.UNDER_WAY}
        last = self._last_undo
        if last and any(each.undone == last and each.turn in stopped for each in self._entries):
            return last
        return last + 1

    def mark(self, steps: Iterable[Step], status: int) -> None:
        self._journal.set_undone([entry for step in steps for entry in step.entries], status)

    def mark_done(self, steps: Sequence[Step], status: int) -> None:
        """Mark the steps that were carried out. One that had to leave some typing is a conflict."""
        try:
            self.mark(steps, status)
            self.mark((step for step in steps if step.typing.stays), Status.CONFLICTED)
            if status != Status.IN_EFFECT:  # it is an undo, and not a redo
                for step in steps:
                    self._note_merge(step, status)
        except StorageError as error:
            raise StorageError(
                f"the journal could not note which files were changed back ({error.__cause__}). "
                "Each file is whole; make room, then give the command again to go on."
            ) from error

    def mark_the_rest(self, plan: Plan, number: int) -> None:
        """Mark the steps that an undo did not carry out."""
        by_status: dict[int, list[Step]] = {}
        for step in plan.steps.values():
            if step.is_done:
                continue
            status = Status.ABSENT if was_absent(step) else number
            if step.refusal:
                status = Status.CONFLICTED if step.is_covered else Status.ABANDONED
            by_status.setdefault(status, []).append(step)
        for status, steps in by_status.items():
            self.mark(steps, status)
        # A later change that was not there can no longer come back, now that its ground is gone.
        done = {step.path: step.entries[0].id for step in plan.steps.values() if step.is_done}
        absent = [each for each in self._entries if each.undone == Status.ABSENT]
        groundless = [each.id for each in absent if each.id > done.get(each.path, each.id)]
        self._journal.discard(groundless)

    def retire_merges(self, plan: Plan, superseded: Sequence[Entry]) -> None:
        """After a redo, put a file's own entries back in place of the merge that stood for them."""
        redone = [step for step in plan.steps.values() if not (step.refusal or step.is_pending)]
        paths = {step.path for step in redone}
        self._journal.set_undone(
            [each for each in superseded if each.path in paths], Status.IN_EFFECT
        )
        merges = [each.id for step in redone for each in step.entries if each.source == "merge"]
        self._journal.discard(merges)

    def _note_merge(self, step: Step, number: int) -> None:
        if step.merged:
            old, new = step.merged
            before = file_state(new)._replace(mode=step.target.mode)
            after = file_state(old)._replace(mode=step.current.mode)
            first = step.entries[-1]
            self._journal.add(
                JournalPosition(self._session, first.turn, first.node),
                [Entry(step.path, before, after, "merge", undone=number)],
                [data for data in step.merged if data is not None],
            )


def was_interrupted(step: Step) -> bool:
    """Tell whether nub was killed in an earlier undo, before it could mark this step."""
    return step.entries[0].undone == Status.UNDER_WAY


def was_absent(step: Step) -> bool:
    """Tell whether a step had nothing to do because someone else took the change out."""
    came_and_went = step.entries[0].before == step.wanted
    return not (was_interrupted(step) or came_and_went or step.wanted.kind == "folder")
