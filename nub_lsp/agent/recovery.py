"""Brings back what a turn had not yet stored when its process ended."""

import contextlib
from typing import TYPE_CHECKING

from nub_lsp.core.errors import NubError
from nub_lsp.core.messages import AssistantMessage
from nub_lsp.session.nodes import INTERRUPTED, MarkNode
from nub_lsp.session.recovery import Remains, has_remains, read_remains

if TYPE_CHECKING:
    from nub_lsp.agent.agent import Agent


def recover(agent: "Agent") -> None:
    """Store the half-read reply, and show the queued messages as not sent."""
    session = agent.session
    if agent.recovery.is_recording or not has_remains(session.path):
        return
    was_claimed = session.is_claimed
    with contextlib.suppress(NubError):  # the other process is alive, or the disk is full
        if session.claim():
            agent.transcript.rebuild()
        _restore(agent, read_remains(session.path))
    if not was_claimed:
        session.release()


def _restore(agent: "Agent", remains: Remains) -> None:
    session = agent.session
    text = remains.reply
    if text.strip() and remains.after == session.head:  # or the whole reply has been stored
        session.add_message(AssistantMessage(text=text, stop="cancelled", model=remains.model))
    if remains.after:
        session.add(MarkNode(ending=INTERRUPTED))
    unsent = {key: text for key, text in remains.unsent.items() if not session.has_submission(key)}
    agent.transcript.add_returned(unsent)
    was_shown = agent.runtime.front_end.draws_transcript
    agent.recovery.finish(session.path, {} if was_shown else unsent)
