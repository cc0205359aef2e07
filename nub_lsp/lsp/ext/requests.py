"""The `nub/*` requests, one method each under its name."""

from dataclasses import replace
from pathlib import Path

from nub_lsp.agent.api import (
    Comment,
    CurrentSession,
    Excerpt,
    State,
    Submission,
    task_for_comment,
    text_to_go_with,
)
from nub_lsp.config.places import real
from nub_lsp.core.background import BackgroundWork
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import Delivery
from nub_lsp.core.messages import Image
from nub_lsp.core.prompt import ALWAYS_ALLOW, DENY, with_addition
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.ext import protocol
from nub_lsp.workspace.uris import written_path


class Requests:
    def __init__(self, current: CurrentSession, documents: Documents) -> None:
        self._current = current
        self._api = current.api
        self._documents = documents
        self._reverting = BackgroundWork()

    def prompt(self, params: protocol.PromptParams) -> protocol.PromptResult:
        attachments = tuple(map(self._attachment, params.attachments))
        focus = self._excerpt(params.focus) if params.focus else self._documents.focus
        text = text_to_go_with(attachments, params.text)
        submission = Submission(text, attachments, focus, is_typed=params.typed)
        if params.id:
            submission = replace(submission, id=params.id)
        return self._submit(params, submission, params.delivery)

    def cancel(self, params: protocol.CancelParams) -> protocol.Returned:
        try:
            return _returned(self._api.cancel(self._session_id(params)))
        except UsageError:  # nothing runs in a session that does not exist
            return _returned([])

    def answer(self, params: protocol.AnswerParams) -> protocol.AnswerResult:
        additions = {DENY: params.reason, ALWAYS_ALLOW: params.rule}
        answer = with_addition(params.answer, additions.get(params.answer) or "")
        return protocol.AnswerResult(accepted=self._api.answer(params.prompt_id, answer))

    async def state(self, params: protocol.InSession) -> State:
        await self._api.review.pending.check_in_turn()
        return self._api.state(self._session_id(params))

    def dequeue(self, params: protocol.DequeueParams) -> protocol.Returned:
        return _returned(self._api.dequeue(self._session_id(params), params.id))

    def history(self, params: protocol.HistoryParams) -> protocol.HistoryResult:
        entries, more = self._api.history(self._session_id(params), params.before, params.limit)
        return protocol.HistoryResult(entries=tuple(entries), more=more)

    def transcript(self, params: protocol.TranscriptParams) -> protocol.TranscriptResult:
        items, more = self._api.transcript(self._session_id(params), params.before, params.limit)
        return protocol.TranscriptResult(items=tuple(items), more=more)

    def sessions(self, _: protocol.Nothing) -> protocol.SessionsResult:
        return protocol.SessionsResult(sessions=tuple(self._api.sessions()))

    def tree(self, params: protocol.InSession) -> protocol.TreeResult:
        session_id = self._session_id(params)
        return protocol.TreeResult(
            rows=tuple(self._api.tree(session_id)),
            messages=tuple(self._api.own_messages(session_id)),
        )

    async def complete(self, params: protocol.CompleteParams) -> protocol.CompleteResult:
        items = await self._api.complete(self._session_id(params), params.text)
        return protocol.CompleteResult(items=tuple(items))

    async def review(self, params: protocol.ReviewParams) -> protocol.Nothing:
        path = self._under_review(params.uri) if params.uri else None
        match params.action:
            case "keep":
                await self._api.review.keep(path, params.hunk)
            case "revert":
                # Emacs blocks until this is answered, and so could not apply the edit.
                session_id = self._session_id(params)
                self._reverting.start(self._api.review.revert(session_id, path, params.hunk))
            case "fix":
                if params.session_id:
                    self._current.switch(params.session_id)
                self._api.review.fix_findings(self._current.id, path, params.hunk)
            case "dismiss":
                self._api.review.dismiss_findings(path, params.hunk)
        return protocol.Nothing()

    async def original(self, params: protocol.OriginalParams) -> protocol.OriginalResult:
        return protocol.OriginalResult(
            text=await self._api.review.original(self._under_review(params.uri))
        )

    def instruct(self, params: protocol.InstructParams) -> protocol.PromptResult:
        place = self._documents.place(params.uri)
        line = params.line + (place.first_line if place else 0)
        comment = Comment(line, params.source, params.instruction)
        text = place.document.reviewed_text if place else ""
        task = task_for_comment(self._local(params.uri), comment, text)
        session_id = self._session_id(params)
        if params.background:
            self._api.start_task(session_id, task)
            return protocol.PromptResult(session_id=session_id, submission_id=task.id)
        if self._api.is_under_way(session_id, task):
            return protocol.PromptResult(session_id=session_id)
        return self._submit(params, task, "followUp")

    def _submit(
        self, params: protocol.InSession, submission: Submission, delivery: Delivery
    ) -> protocol.PromptResult:
        """Submit to the named session, which becomes the current one unless this is refused."""
        session_id = self._session_id(params)
        self._api.validate(session_id, submission)
        self._current.switch(session_id)
        self._current.submit(submission, delivery)
        is_held = self._api.holds(self._current.id, submission.id)
        return protocol.PromptResult(
            session_id=self._current.id, submission_id=submission.id, held=is_held
        )

    def _under_review(self, uri: str) -> Path:
        """Return the path that a URI has in the list of changes, where a link can be itself."""
        written = written_path(uri)
        if written and written in self._api.review.pending.views:
            return written
        return self._local(uri)

    def _session_id(self, params: protocol.InSession) -> str:
        return self._api.open_session(params.session_id or self._current.id)

    def _local(self, uri: str) -> Path:
        if path := self._documents.path_of(uri):
            return real(path)
        raise UsageError(f"{uri} is not a local file")

    def _attachment(self, item: protocol.Attachment) -> Excerpt | Image | str:
        if found := item.image or item.text or self._excerpt(item):
            return found
        raise UsageError("an attachment needs `text`, `image` or the `uri` of a local file")

    def _excerpt(self, item: protocol.Attachment) -> Excerpt | None:
        excerpt = self._documents.excerpt(item.uri or "", item.range)
        return excerpt._replace(text=item.content) if excerpt else None


def _returned(submissions: list[Submission]) -> protocol.Returned:
    return protocol.Returned(
        returned=tuple(each.text for each in submissions),
        returned_ids=tuple(each.id for each in submissions),
    )
