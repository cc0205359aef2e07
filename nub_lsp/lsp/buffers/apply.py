"""Sends one edit to a buffer, and finds out what became of it.

Editors answer `applied: true` for an edit that they dropped, report it seconds late, or apply it
to text that the user has meanwhile shifted. Only the changes that they report afterwards count.
"""

import asyncio
from pathlib import Path

from lsprotocol import types

from nub_lsp.core.errors import ToolError, UnconfirmedError
from nub_lsp.lsp.buffers.confirm import EditConfirmation, Landing
from nub_lsp.lsp.buffers.confirm import Edits as Edits
from nub_lsp.lsp.buffers.document import Document
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.buffers.text import Text
from nub_lsp.lsp.capabilities import dig
from nub_lsp.lsp.features.messages import Messages
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc
from nub_lsp.workspace.text.splices import combine, splices

REPLY_SECONDS = 60  # Emacs may first ask its user
REPORT_SECONDS = 5
STRAGGLER_SECONDS = 1.5
LATE_SECONDS = 120
REPAIRS = 6
PAUSE_SECONDS = 0.08
PAUSES_AWAITED = 20


def plan(text: Text, wanted: str) -> Edits:
    """Return the smallest edits that turn a buffer's text into the wanted one."""
    return _edits_between(text, text.rewritten(wanted))


def _edits_between(text: Text, wanted: Text) -> Edits:
    offset, old, new = text.difference(wanted)
    # Neovim adds a blank line when text goes in after the last line break, so stay before it.
    for ending in ("\r\n", "\n"):
        if _ends_with(old, ending) and _ends_with(new, ending):
            old, new = old.removesuffix(ending), new.removesuffix(ending)
            break
    found = splices(old, new)
    spans = text.ranges((offset + start, offset + end) for start, end, _ in found)
    return [(span, splice.text) for span, splice in zip(spans, found, strict=True)]


async def request(rpc: Rpc, uri: str, version: int | None, edits: Edits) -> str | None:
    """Ask the editor to apply edits. Return None if it claims success, and else its reason."""
    change = types.TextDocumentEdit(
        types.OptionalVersionedTextDocumentIdentifier(uri, version),
        [types.TextEdit(span.to_lsp(), text) for span, text in edits],
    )
    return await request_change(rpc, change)


async def request_change(rpc: Rpc, change: types.TextDocumentEdit | types.RenameFile) -> str | None:
    """Ask the editor to make one change. Return None if it claims success, or its reason."""
    params = types.ApplyWorkspaceEditParams(types.WorkspaceEdit(document_changes=[change]), "nub")
    try:
        async with asyncio.timeout(REPLY_SECONDS):
            reply = await rpc.ask(types.WORKSPACE_APPLY_EDIT, params)
    except Refused as error:
        return str(error)
    except TimeoutError:
        return "it did not answer"
    if dig(reply, "applied"):
        return None
    return str(dig(reply, "failureReason") or "no reason given")


async def edit_buffer(rpc: Rpc, documents: Documents, document: Document, wanted: Text) -> bool:
    """Make a buffer read as wanted. Return False, with nothing changed, if the user typed first.

    An edit cannot be called back, so it is seen through even when nobody waits for it.
    """
    editing = _Editing(rpc, documents, document)
    task = document.editing = asyncio.create_task(editing.see_through(wanted, document.revision))
    # Its error is fetched, or asyncio would log it when nobody is waiting any more.
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait([task, editing.unanswered], return_when=asyncio.FIRST_COMPLETED)
    if task.done():
        return task.result()
    raise UnconfirmedError(
        f"the editor did not confirm the edit to {document.path.name}; "
        "read the file before you try again"
    )


async def settle(document: Document) -> None:
    """Wait for an earlier edit that a cancel, or the editor's silence, has left open."""
    if (task := document.editing) and not task.done():
        await asyncio.wait([task], timeout=STRAGGLER_SECONDS)
        task.cancel()


async def until_typing_pauses(document: Document) -> None:
    """Wait for a pause in typing, as an edit sent again at once would lose the next race too."""
    for _ in range(PAUSES_AWAITED):
        revision = document.revision
        await asyncio.sleep(PAUSE_SECONDS)
        if document.revision == revision:
            return


def warn_of_misplaced_edit(rpc: Rpc, path: Path) -> UnconfirmedError:
    """Warn the user, and return the error for the model."""
    problem = f"the editor may have put an edit to {path.name} in the wrong place"
    advice = "Check it; the editor's own undo takes it back."
    Messages(rpc).message(f"{problem} as you typed. {advice}", types.MessageType.Warning)
    return UnconfirmedError(f"{problem} as the user typed; read the file before you go on")


class _Editing:
    """Follows one edit until it is confirmed, and takes it out again if it was misplaced."""

    def __init__(self, rpc: Rpc, documents: Documents, document: Document) -> None:
        self.unanswered: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._rpc = rpc
        self._until = documents.until
        self._document = document

    async def see_through(self, wanted: Text, revision: int) -> bool:
        """Tell whether the edit has landed. If not, the buffer holds nothing of it."""
        if self._document.revision != revision:  # a keystroke came before this task's first step
            return False
        landing = await self._attempt(wanted)
        if isinstance(landing, bool):
            return landing
        misplaced = landing
        for _ in range(REPAIRS):
            repaired = str(self._document.text)
            for edit in reversed(misplaced):
                repaired = combine(edit.after, edit.before, repaired)
            if (landing := await self._attempt(self._document.text.rewritten(repaired))) is True:
                return False
            misplaced += landing or []
        raise warn_of_misplaced_edit(self._rpc, self._document.path)

    async def _attempt(self, wanted: Text) -> Landing:
        """Send one edit, and watch the buffer for what becomes of it."""
        document, version = self._document, self._document.version
        if not (edits := _edits_between(document.text, wanted)):
            return True
        with document.recorded() as texts:
            confirmation = EditConfirmation(texts, edits, wanted)
            refusal = await request(self._rpc, document.uri, version, edits)

            def has_moved() -> bool:
                return len(texts) > 1 or not document.is_open

            if refusal:
                if await self._until(has_moved, STRAGGLER_SECONDS):
                    return confirmation.landing()
                raise ToolError(f"the editor refused the edit to {document.path.name}: {refusal}")
            if not await self._until(has_moved, REPORT_SECONDS):
                if not self.unanswered.done():
                    self.unanswered.set_result(True)
                # Emacs reports nothing for as long as its user types without a pause.
                await self._until(has_moved, LATE_SECONDS)
            if await self._until(confirmation.landing, STRAGGLER_SECONDS):
                return confirmation.landing()
        if not version and (traces := confirmation.traces()):  # some editors do not check version 0
            # The editor may have done more than it reports, so the user is warned even so.
            warn_of_misplaced_edit(self._rpc, document.path)
            return traces
        if confirmation.is_mixed_with_typing():
            raise warn_of_misplaced_edit(self._rpc, document.path)
        return False


def _ends_with(text: str, ending: str) -> bool:
    return text.endswith(ending) and (ending == "\r\n" or not text.endswith("\r\n"))
