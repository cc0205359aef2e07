"""Takes nub's changes out of one file, as the user asked."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from nub_lsp.core.errors import ToolError
from nub_lsp.platform.files import remove_file
from nub_lsp.platform.paths import leads_elsewhere
from nub_lsp.platform.spelling import is_same_name, respell
from nub_lsp.workspace.changes.entries import NOTHING, REVERTS, Entry, PathState, file_state
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.changes.path_states import is_on_disk, set_mode, state_on_disk, write_state
from nub_lsp.workspace.changes.recorder import Recorder
from nub_lsp.workspace.disk import draft_in, read_file
from nub_lsp.workspace.files import Files
from nub_lsp.workspace.review import hunks
from nub_lsp.workspace.review.hunks import PlacedHunk
from nub_lsp.workspace.review.record import FileRecord
from nub_lsp.workspace.review.surroundings import Surroundings
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.review.view import FileView, present_hunks
from nub_lsp.workspace.text.formats import decode_file
from nub_lsp.workspace.text.lines import count_lines

MAX_ROUNDS = 5  # hunks that a formatter has joined into one line come out one after the other


class Reverter:
    """Journals each revert, so that undo knows of it and no running command is credited with it."""

    def __init__(self, files: Files, journal: Journal | None, surroundings: Surroundings) -> None:
        self._files = files
        self._ledger = files.pending.ledger
        self._journal = journal
        self._recorder = Recorder.of_reverts(files.workspace, journal)
        self._surroundings = surroundings

    async def revert(
        self, path: Path, hunk: str | None = None, accepted: Mapping[str, str] | None = None
    ) -> list[PlacedHunk]:
        """Revert one hunk or the whole file. Return the hunks that stay, as they hold typing.

        `accepted` has the ids of those whose typing may go, each with the text that the user saw.
        Raises ToolError if the file is no longer as the change needs it.
        """
        view = self._ledger.views.get(path)
        if view is None or view.kind is None:
            return []
        origin = view.record.moved_from if view.kind == "moved" and not hunk else None
        if leads_elsewhere(path.parent) or (origin and leads_elsewhere(origin.parent)):
            raise ToolError("it is now behind a link")
        try:
            if view.kind == "deleted":
                self._put_back(path, view)
                return []
            if origin:
                if self._is_back_already(path, view):
                    self._remove_copy(path)
                    return []
                path = self._move_back(path, view)
            if view.has_new_mode and not hunk:
                set_mode(path, view.record.old_mode)
            if view.record.text is None:
                self._exchange(path, view.record)
                return []
            return await self._revert_hunks(path, hunk, accepted or {})
        except OSError as error:
            raise ToolError(error.strerror or str(error)) from error

    async def _revert_hunks(
        self, path: Path, hunk: str | None, accepted: Mapping[str, str]
    ) -> list[PlacedHunk]:
        stuck: list[PlacedHunk] = []

        def chosen_in(record: FileRecord, text: str) -> list[PlacedHunk]:
            return [each for each in present_hunks(record, text) if hunk in (None, each.hunk.id)]

        def transform(old: bytes | None) -> bytes | None:
            found, record = Version.of_file(path, old), self._ledger.record(path)
            if old is None or found.text is None or record is None:
                return old
            text, is_open_ended = found.text, found.is_open_ended
            stuck[:] = chosen_in(record, text)
            if record.was_open_ended is not None and _reaches_end(stuck, text):
                is_open_ended = record.was_open_ended
            for _ in range(MAX_ROUNDS):
                forced = {each.hunk.id for each in stuck if accepted.get(each.hunk.id) == each.text}
                earlier, text = text, hunks.without(text, stuck, forced)
                if text == earlier:
                    break
                stuck[:] = _still_to_do(stuck, forced, chosen_in(record, text))
            if record.is_created and not record.is_committed and not text:
                return None
            file = decode_file(path, old)
            assert file  # as it has a text
            return file.encode(text.removesuffix("\n") if is_open_ended else text)

        async with self._files.changing(path):
            _, new = await self._files.swap(path, transform, self._recorder)
            if record := self._ledger.record(path):
                for each in record.hunks:
                    if hunk in (None, each.id) and each not in [left.hunk for left in stuck]:
                        each.is_gone, each.last_seen = True, None
                self._ledger.put(path, record, Version.of_file(path, new))
        if new is None:
            self._surroundings.remove_new_folders(path)
        return stuck

    def _put_back(self, path: Path, view: FileView) -> None:
        record = view.record
        state = record.replaced or record.content
        data = self._blob(state)
        has_hunks = record.text is not None and view.original != record.text
        if has_hunks and (file := decode_file(path, data)):
            is_open_ended = not file.text.endswith("\n")
            data = file.encode(view.original.removesuffix("\n") if is_open_ended else view.original)
            state = file_state(data)._replace(mode=state.mode)
        if record.old_mode is not None:
            state = state._replace(mode=record.old_mode)
        _require_free(path)
        self._note([Entry(path, NOTHING, state)], data)
        self._surroundings.make_folders(path)
        write_state(path, state, data)
        self._ledger.put(path, None)

    def _is_back_already(self, path: Path, view: FileView) -> bool:
        """Tell whether the old name holds all that a revert would put there, as after a stash."""
        origin = view.record.moved_from
        assert origin
        at_origin = self._ledger.views.get(origin)
        is_nubs = at_origin and at_origin.kind not in (None, "deleted")
        if is_nubs or is_same_name(origin, path) or path in self._files.workspace.unsaved():
            return False
        if state_on_disk(origin).kind != "file" or view.found.state.kind != "file":
            return False
        if view.found.text is None or not view.hunks:
            return read_file(origin) == read_file(path)
        reverted = hunks.without(view.found.text, view.hunks)
        return Version.of_file(origin, read_file(origin)).text == reverted

    def _remove_copy(self, path: Path) -> None:
        data = read_file(path)
        self._note([Entry(path, file_state(data), NOTHING)], data or b"")
        remove_file(path)
        self._ledger.put(path, None)
        self._surroundings.remove_new_folders(path)

    def _move_back(self, path: Path, view: FileView) -> Path:
        record, origin = view.record, view.record.moved_from
        assert origin
        if path in self._files.workspace.unsaved():
            raise ToolError("it has unsaved changes; save it first")
        state = view.found.state
        source = path
        passing = None
        if origin in path.parents and _holds_only(origin, path):  # a folder took the file's name
            passing = draft_in(origin.parent)
            source = origin.rename(passing) / path.relative_to(origin)
        is_respelling = is_same_name(origin, path)
        if not is_respelling:
            _require_free(origin)
        self._note([Entry(path, state, NOTHING), Entry(origin, NOTHING, state)])
        self._surroundings.make_folders(origin)
        (respell if is_respelling else os.rename)(source, origin)
        if passing:
            shutil.rmtree(passing)
        record.moved_from = None
        self._ledger.put(path, None)
        self._ledger.put(origin, record, view.found)
        self._surroundings.remove_new_folders(path)
        return origin

    def _exchange(self, path: Path, record: FileRecord) -> None:
        """Put back what a file held before, or remove a new one, where there are no hunks."""
        if not (record.replaced or record.is_created):
            return
        if not is_on_disk(path, record.content) or path in self._files.workspace.unsaved():
            raise ToolError("it has changed since")
        self._note([Entry(path, record.content._replace(mode=None), record.replaced or NOTHING)])
        if record.replaced:
            write_state(path, record.replaced, self._blob(record.replaced))
        else:
            remove_file(path)
            self._surroundings.remove_new_folders(path)
        self._ledger.put(path, None)

    def _note(self, entries: list[Entry], *blobs: bytes) -> None:
        if self._journal:
            self._journal.add(REVERTS, entries, blobs)

    def _blob(self, state: PathState) -> bytes:
        if not self._journal:
            raise ToolError("nub keeps no old versions of files outside a project folder")
        return self._journal.blob(state.digest) or b""


def _still_to_do(
    tried: list[PlacedHunk], forced: set[str], present: list[PlacedHunk]
) -> list[PlacedHunk]:
    """Leave out the hunks that were reverted, as the typing left behind can resemble them."""
    done = set()
    reach = 0
    for each in tried:
        if each.start >= reach and (each.without_change is not None or each.hunk.id in forced):
            done.add(each.hunk)
            reach = each.end
    left = {each.hunk for each in tried} - done
    return [each for each in present if each.hunk in left]


def _reaches_end(placed: list[PlacedHunk], text: str) -> bool:
    return bool(placed) and placed[-1].end >= count_lines(text)


def _holds_only(top: Path, path: Path) -> bool:
    folders = (folder for folder in path.parents if folder.is_relative_to(top))
    return all(len(os.listdir(folder)) == 1 for folder in folders)


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise ToolError(f"something else is now at {path.name}")
