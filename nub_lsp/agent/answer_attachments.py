"""Sends what is attached to an answer after it, as a question's result has no place for that."""

from nub_lsp.agent.folder import Folder
from nub_lsp.agent.inbox import Inbox, Submission
from nub_lsp.agent.mentions import find_mentions
from nub_lsp.agent.selections import with_snapshots
from nub_lsp.core.events import Emit, warning


def queue_attachments(answer: Submission, folder: Folder, inbox: Inbox, emit: Emit) -> None:
    mentions = find_mentions(answer.text, folder.project, folder.workspace)
    for text in mentions.warnings:
        emit(warning(text))
    if attachments := (*answer.attachments, *mentions.excerpts):
        addition = Submission("This is attached to my answer.", attachments, is_task=True)
        inbox.enqueue(with_snapshots(addition, folder.project, folder.workspace), "steer")
