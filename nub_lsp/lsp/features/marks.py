"""Shows nub's hunks, a review's findings and `nub:` comments in buffers, by standard LSP."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import TypeVar

from lsprotocol import types

from nub_lsp.agent.api import Comment, comment_on, comments_in
from nub_lsp.core.display import counted, escape_controls, fenced
from nub_lsp.core.events import ChangesChanged, Event, Finding, Hunk
from nub_lsp.lsp.buffers.document import Place
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import ClientFeatures
from nub_lsp.lsp.ext import protocol
from nub_lsp.lsp.features.actions import command
from nub_lsp.lsp.features.messages import Messages
from nub_lsp.lsp.rpc.dispatch import Rpc
from nub_lsp.lsp.rpc.params import AboutDocument, AtPosition, Range
from nub_lsp.workspace.review.pending import PendingChanges

PAUSE_SECONDS = 0.1  # marks catch up when typing pauses, or when they are asked for

Mark = TypeVar("Mark", Hunk, Finding)


class MarkPublisher:
    """Gives marks as diagnostics, lenses, hovers and code actions."""

    def __init__(
        self,
        rpc: Rpc,
        client: ClientFeatures,
        documents: Documents,
        messages: Messages,
        review: PendingChanges,
    ) -> None:
        self._rpc = rpc
        self._client = client
        self._documents = documents
        self._messages = messages
        self._review = review
        self._published: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None

    def emit(self, event: Event) -> None:
        if isinstance(event, ChangesChanged):
            self._publish()
            self.catch_up_soon()  # with whatever was typed while an edit was under way
            if self._client.lens_refresh:
                self._rpc.tell(types.WORKSPACE_CODE_LENS_REFRESH)

    def catch_up_soon(self) -> None:
        """Have the marks moved to where typing has put their text, once that pauses."""
        if self._timer:
            self._timer.cancel()
        if self._review.views:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(PAUSE_SECONDS, self._catch_up_and_publish)

    def _catch_up_and_publish(self) -> None:
        self._catch_up()
        self._publish()  # even marks that stayed put may have got wider

    def _catch_up(self) -> None:
        for path in {document.path for document in self._documents} & self._review.views.keys():
            document = self._documents.at(path)
            if document and not (document.is_behind_disk or document.is_misread):
                self._review.follow(path, document.reviewed_pieces())

    def actions(self, uri: str, span: Range) -> Iterator[types.Command]:
        if not (place := self._documents.place(uri)):
            return
        first, last = (line - 1 for line in span.lines)
        if found := comment_on(first, place.buffer.text.line(first)):
            yield _do_this(uri, found)
            aside = protocol.InstructParams(uri=uri, background=True, **found._asdict())
            yield command("Do this in the background", "instruct", aside)
        candidates = (each for each in self._documents if "nub:" in each.text)
        if any(next(comments_in(each.content), None) for each in candidates):
            yield command("Send all comments", "prompt", protocol.PromptParams(text="/comments"))
        self._catch_up()
        for finding in self._findings(place):
            if first <= finding.line <= last:
                yield _review("Fix this finding", "fix", uri, finding.id)
                yield _review("Dismiss this finding", "dismiss", uri, finding.id)
        if hunks := [each for each in self._hunks(place) if _covers(place, each, first, last)]:
            yield from _keep_and_revert("this hunk", uri, hunks[0].id)
        if place.document.path in self._review.listing.files:
            yield from _keep_and_revert("this file", uri, None)
        if self._review.listing.files:
            yield from _keep_and_revert("everything", None, None)

    def lenses(self, params: AboutDocument) -> list[types.CodeLens]:
        uri = params.text_document.uri
        if not (place := self._documents.place(uri)):
            return []
        self._catch_up()
        commands = [
            (hunk.line, each)
            for hunk in self._hunks(place)
            for each in _keep_and_revert("", uri, hunk.id)
        ]
        commands += [(each.line, _do_this(uri, each)) for each in comments_in(place.buffer.content)]
        return [types.CodeLens(place.buffer.text.span(line, 1), each) for line, each in commands]

    def hover(self, params: AtPosition) -> types.Hover | None:
        if place := self._documents.place(params.text_document.uri):
            self._catch_up()
            line = params.position.line
            for hunk in self._hunks(place):
                if _covers(place, hunk, line, line):
                    was = f" Before:\n\n{fenced(escape_controls(hunk.old))}" if hunk.old else ""
                    text = f"{_summary(hunk)}.{was}"
                    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))
        return None

    def _publish(self) -> None:
        """Publish the marks of open buffers, and the findings of closed files too."""
        listing = self._review.listing
        wanted = {}
        for path, findings in listing.findings.items():
            if not self._documents.at(path):
                wanted[path.as_uri()] = [_warning(each, _start_of(each.line)) for each in findings]
        for path in {document.path for document in self._documents}:
            document = self._documents.at(path)
            if document and (path in listing.files or path in listing.findings):
                for place in document.places:
                    wanted[place.buffer.uri] = list(self._diagnostics(place))
        for uri in self._published | wanted.keys():
            self._messages.diagnostics(uri, "review", wanted.get(uri, []))
        self._published = set(wanted)

    def _diagnostics(self, place: Place) -> Iterator[types.Diagnostic]:
        text = place.buffer.text
        for hunk in self._hunks(place):
            span = text.span(hunk.line, hunk.count)
            yield types.Diagnostic(
                span, _summary(hunk), types.DiagnosticSeverity.Hint, source="nub"
            )
        for finding in self._findings(place):
            yield _warning(finding, text.span(finding.line, 1))

    def _hunks(self, place: Place) -> list[Hunk]:
        file = self._review.listing.files.get(place.document.path)
        return _within(place, file.hunks) if file and file.kind != "deleted" else []

    def _findings(self, place: Place) -> list[Finding]:
        return _within(place, self._review.listing.findings.get(place.document.path, []))


def _within(place: Place, marks: Sequence[Mark]) -> list[Mark]:
    """Return the marks that show in a buffer, with their lines counted from its start."""
    inside = [mark for mark in marks if mark.line in place.marked]
    if not place.first_line:
        return inside
    return [mark.model_copy(update={"line": mark.line - place.first_line}) for mark in inside]


def _covers(place: Place, hunk: Hunk, first: int, last: int) -> bool:
    start, end = place.buffer.text.first_and_last(hunk.line, hunk.count)
    return start <= last and first <= end


def _start_of(line: int) -> types.Range:
    return types.Range(types.Position(line, 0), types.Position(line, 0))


def _warning(finding: Finding, span: types.Range) -> types.Diagnostic:
    message = escape_controls(finding.message)
    return types.Diagnostic(span, message, types.DiagnosticSeverity.Warning, source="nub")


def _summary(hunk: Hunk) -> str:
    if not hunk.count:
        removed = hunk.old_count or hunk.old.count("\n")
        return f"nub removed {counted(removed, 'line')} here"
    return f"nub {'changed' if hunk.old else 'added'} {counted(hunk.count, 'line')}"


def _keep_and_revert(scope: str, uri: str | None, hunk: str | None) -> Iterator[types.Command]:
    yield _review(f"Keep {scope}", "keep", uri, hunk)
    yield _review(f"Revert {scope}", "revert", uri, hunk)


def _do_this(uri: str, comment: Comment) -> types.Command:
    return command("Do this", "instruct", protocol.InstructParams(uri=uri, **comment._asdict()))


def _review(
    title: str, action: protocol.ReviewAction, uri: str | None, hunk: str | None
) -> types.Command:
    return command(title, "review", protocol.ReviewParams(action=action, uri=uri, hunk=hunk))
