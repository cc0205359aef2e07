"""Sends one edit to a buffer, and finds out what became of it.

Editors answer `applied: true` for an edit that they dropped, report it seconds late, or apply it
to text that the user has meanwhile shifted. Only the changes that they report afterwards count.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from lsprotocol import types

from nub_lsp.core.errors import ToolError
from nub_lsp.lsp.capabilities import dig
from nub_lsp.lsp.document import Document
from nub_lsp.lsp.documents import Documents
from nub_lsp.lsp.rpc import Refused, Rpc
from nub_lsp.lsp.standard import Range
from nub_lsp.lsp.text import Text
from nub_lsp.workspace.splices import combine, splices

REPLY_SECONDS = 60  # Emacs may first ask its user
REPORT_SECONDS = 5
STRAGGLER_SECONDS = 1.5
REPAIRS = 6

Edits = list[tuple[Range, str]]


@dataclass(frozen=True)
class _Misplaced:
    before: str
    after: str


def plan(text: Text, wanted: str) -> Edits:
    old = str(text)
    # Neovim adds a blank line when text goes in after the last line break, so stay before it.
    for ending in ("\r\n", "\n"):
        if _ends_with(old, ending) and _ends_with(wanted, ending):
            old, wanted = old.removesuffix(ending), wanted.removesuffix(ending)
            break
    found = splices(old, wanted)
    spans = text.ranges((start, end) for start, end, _ in found)
    return [(span, splice.text) for span, splice in zip(spans, found, strict=True)]


async def request(rpc: Rpc, uri: str, version: int | None, edits: Edits) -> str | None:
    """None if the editor claims success, else its reason."""
    change = types.TextDocumentEdit(
        types.OptionalVersionedTextDocumentIdentifier(uri, version),
        [types.TextEdit(span.to_lsp(), text) for span, text in edits],
    )
    params = types.ApplyWorkspaceEditParams(types.WorkspaceEdit(document_changes=[change]), "nub")
    try:
        async with asyncio.timeout(REPLY_SECONDS):
            reply = await rpc.ask(types.WORKSPACE_APPLY_EDIT, params)
    except Refused as error:
        return str(error)
    except TimeoutError:
        return "it did not answer"
    return None if dig(reply, "applied") else str(dig(reply, "failureReason") or "no reason given")


async def edit_buffer(rpc: Rpc, documents: Documents, document: Document, wanted: str) -> bool:
    """False when the user typed first; the buffer then holds nothing of this edit."""
    outcome = await _attempt(rpc, documents, document, wanted)
    if not isinstance(outcome, _Misplaced):
        return outcome
    mistakes = [outcome]
    for _ in range(REPAIRS):
        repaired = str(document.text)
        for mistake in reversed(mistakes):
            repaired = combine(mistake.after, mistake.before, repaired)
        outcome = await _attempt(rpc, documents, document, repaired)
        if outcome is True:
            return False
        if outcome:
            mistakes.append(outcome)
    raise ToolError(
        f"the editor put the edit to {document.path.name} in the wrong place while the user typed, "
        "and nub could not take it out. Tell the user, and read the file before you go on."
    )


async def _attempt(
    rpc: Rpc, documents: Documents, document: Document, wanted: str
) -> bool | _Misplaced:
    if not (edits := plan(document.text, wanted)):
        return True
    with document.recorded() as texts:
        witness = _Witness(texts, edits, wanted, document.text.encoding)
        refusal = await request(rpc, document.uri, document.version, edits)

        def has_moved() -> bool:
            return len(texts) > 1 or not document.is_open

        moved = await documents.until(has_moved, STRAGGLER_SECONDS if refusal else REPORT_SECONDS)
        if moved and not refusal:
            await documents.until(witness.verdict, STRAGGLER_SECONDS)
        if moved:
            return witness.verdict()
    if refusal:
        raise ToolError(f"the editor refused the edit to {document.path.name}: {refusal}")
    raise ToolError(
        f"the editor did not confirm the edit to {document.path.name}, so it was probably not "
        "applied; read the file before you try again"
    )


class _Witness:
    """Looks for the edit among the texts that the buffer has gone through."""

    def __init__(self, texts: Sequence[str], edits: Edits, wanted: str, encoding: str) -> None:
        self._texts = texts
        self._edits = edits
        self._wanted = wanted
        self._encoding = encoding
        self._if_applied = {wanted: texts[0]}  # from what would result, to what it came from
        self._examined = 1
        self._verdict: bool | _Misplaced = False

    def verdict(self) -> bool | _Misplaced:
        """True: it landed where it should. False: no sign of it."""
        while not self._verdict and self._examined < len(self._texts):
            self._verdict = self._examine(self._texts[self._examined])
            self._examined += 1
        return self._verdict

    def _examine(self, text: str) -> bool | _Misplaced:
        base = self._texts[0]
        if text.removesuffix("\n") == self._wanted.removesuffix("\n"):
            return True
        if (before := self._if_applied.get(text)) is not None:
            return text == combine(base, self._wanted, before) or _Misplaced(before, text)
        if combine(base, self._wanted, text) == text:  # it came in one change with some typing
            return True
        blindly = Text(text, self._encoding)
        for span, new in reversed(self._edits):
            blindly.replace(span, new)
        self._if_applied[str(blindly)] = text
        return False


def _ends_with(text: str, ending: str) -> bool:
    return text.endswith(ending) and (ending == "\r\n" or not text.endswith("\r\n"))
