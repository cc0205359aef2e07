"""The `nub/*` requests, one method each under its name."""

import asyncio
from pathlib import Path

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.changes import hunks
from nub_lsp.agent.changes.comments import Comment, task_for
from nub_lsp.agent.changes.review import task_for_finding
from nub_lsp.agent.commands.completion import complete
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.agent.state import State
from nub_lsp.core.errors import UsageError
from nub_lsp.core.messages import Image
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.ext import protocol
from nub_lsp.lsp.rpc.uris import real_path, written_path
from nub_lsp.session import catalog, tree
from nub_lsp.session.nodes import MessageNode


class Requests:
    def __init__(self, agent: Agent, documents: Documents) -> None:
        self._agent = agent
        self._conversation = agent.conversation
        self._documents = documents
        self._reverting: set[asyncio.Task[None]] = set()

    def prompt(self, params: protocol.PromptParams) -> protocol.PromptResult:
        attachments = tuple(map(_attachment, params.attachments))
        focus = _excerpt(params.focus) if params.focus else self._documents.focus
        if params.session_id:
            self._agent.switch(params.session_id)
        self._agent.submit(Submission(params.text, attachments, focus), params.delivery)
        return protocol.PromptResult(session_id=self._conversation.session.id)

    def cancel(self, params: protocol.CancelParams) -> protocol.Returned:
        ours = params.session_id in (None, self._conversation.session.id)
        return protocol.Returned(returned=self._agent.cancel() if ours else ())

    def answer(self, params: protocol.AnswerParams) -> protocol.AnswerResult:
        accepted = self._conversation.host.prompts.answer(params.prompt_id, params.answer)
        return protocol.AnswerResult(accepted=accepted)

    def state(self, _: protocol.Nothing) -> State:
        return self._agent.state()

    def dequeue(self, params: protocol.DequeueParams) -> protocol.Returned:
        return protocol.Returned(returned=self._conversation.queue.withdraw(params.id))

    def history(self, params: protocol.HistoryParams) -> protocol.HistoryResult:
        said = [node for node in self._conversation.session.branch if isinstance(node, MessageNode)]
        if params.before:
            ids = [node.id for node in said]
            if params.before not in ids:
                raise UsageError(f'"{params.before}" is not a message of the current branch')
            said = said[: ids.index(params.before)]
        page = said[-params.limit :]
        entries = tuple(protocol.HistoryEntry(node=each.id, message=each.message) for each in page)
        return protocol.HistoryResult(entries=entries, more=len(page) < len(said))

    def sessions(self, _: protocol.Nothing) -> protocol.SessionsResult:
        found = catalog.summaries(self._conversation.sessions_folder)
        return protocol.SessionsResult(sessions=tuple(found))

    def tree(self, _: protocol.Nothing) -> protocol.TreeResult:
        return protocol.TreeResult(rows=tuple(tree.rows(self._conversation.session)))

    async def complete(self, params: protocol.CompleteParams) -> protocol.CompleteResult:
        return protocol.CompleteResult(items=tuple(await complete(self._conversation, params.text)))

    def review(self, params: protocol.ReviewParams) -> protocol.Nothing:
        path = _local(params.uri) if params.uri else None
        review = self._conversation.files.review
        if params.action == "keep":
            hunks.keep(self._conversation, path, params.hunk)
        elif params.action == "revert":
            # Emacs blocks until this is answered, and so could not apply the edit.
            task = asyncio.create_task(hunks.revert(self._conversation, path, params.hunk))
            self._reverting.add(task)
            task.add_done_callback(self._reverting.discard)
        else:
            for finding in review.shown.findings:
                if params.hunk in (None, finding.id) and path in (None, Path(finding.path)):
                    if params.action == "fix":
                        self._agent.submit(task_for_finding(finding), "followUp")
                    review.drop([finding.id])
        return protocol.Nothing()

    async def original(self, params: protocol.OriginalParams) -> protocol.OriginalResult:
        files, path = self._conversation.files, _local(params.uri)
        files.review.follow(path, text := await files.read(path))
        marked = files.review.files.get(path)
        return protocol.OriginalResult(text=marked.original if marked else text or "")

    def instruct(self, params: protocol.InstructParams) -> protocol.PromptResult:
        comment = Comment(params.line, params.source, params.instruction)
        document = self._documents.named(params.uri)
        task = task_for(_local(params.uri), comment, document.content if document else "")
        self._agent.submit(task, "followUp")
        return protocol.PromptResult(session_id=self._conversation.session.id)


def _local(uri: str) -> Path:
    if path := real_path(uri):
        return path
    raise UsageError(f"{uri} is not a local file")


def _attachment(item: protocol.Attachment) -> Excerpt | Image | str:
    if found := item.image or item.text or _excerpt(item):
        return found
    raise UsageError("an attachment needs `text`, `image` or the `uri` of a local file")


def _excerpt(item: protocol.Attachment) -> Excerpt | None:
    path = written_path(item.uri or "")
    return Excerpt(path, item.range.lines if item.range else None) if path else None
