"""The user keeps or reverts nub's changes: a hunk, a file's, or all."""

from pathlib import Path

from nub_lsp.agent.conversation import Conversation
from nub_lsp.core.errors import NubError
from nub_lsp.core.events import warning


def keep(conversation: Conversation, path: Path | None, hunk: str | None) -> None:
    review = conversation.files.review
    review.drop({each for ids in review.hunks_of(path, hunk).values() for each in ids})


async def revert(conversation: Conversation, path: Path | None, hunk: str | None) -> None:
    """Never raises, as nobody may be waiting for it."""
    files, emit = conversation.files, conversation.host.emit
    for each, ids in files.review.hunks_of(path, hunk).items():
        name = conversation.host.project().name_of(each)
        try:
            stuck = await files.revert(each, ids)
        except NubError as error:
            emit(warning(f"{name} was not reverted: {error}"))
            continue
        for mark in stuck:
            place = f"{name}:{mark.start + 1}"
            advice = "Edit it by hand, or keep it."
            emit(warning(f"{place} was not reverted: you have typed in it. {advice}"))
        if len(stuck) < len(ids):
            files.seen.notes.append(
                f"The user reverted a change of yours in {name}. Do not make it again unless asked."
            )
