"""Gets one reply from the model, and sees that what the user has read of it is never lost."""

import asyncio
import time

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.errors import ModelError
from nub_lsp.core.events import Event, Replied, Retrying, TextDelta
from nub_lsp.core.messages import AssistantMessage
from nub_lsp.core.ports import Request

QUIET_SECONDS = 3  # a shorter silence is not worth a word
TICK_SECONDS = 1


async def stream_reply(turn: Turn, request: Request) -> AssistantMessage:
    agent, session = turn.agent, turn.session
    shown: list[str] = []

    def begin() -> None:
        shown.clear()
        agent.recovery.begin_reply(session.path, session.head, turn.model.name)
        agent.recovery.note_unsent(agent.inbox.queued_texts)

    def relay(event: Event) -> None:
        silence.end()
        if isinstance(event, TextDelta):
            shown.append(event.text)
            agent.recovery.add_text(event.text)
        elif isinstance(event, Retrying):
            session.bill(event.usage)
            begin()
        turn.emit(event)

    def keep_what_was_read() -> None:
        if (text := "".join(shown)).strip():  # the user may refer to it
            cut = AssistantMessage(text=text, stop="cancelled", model=turn.model.name)
            session.add_message(cut)

    begin()
    turn.context.seen.sent()
    silence = _Silence(agent)
    try:
        return await turn.model.reply(request, relay)
    except ModelError as error:
        if error.usage:
            session.bill(error.usage)
            turn.emit(Replied(usage=error.usage))
        if error.fault != "overflow":  # after which the reply starts again
            keep_what_was_read()
        raise
    except asyncio.CancelledError:
        keep_what_was_read()
        raise
    finally:
        silence.close()


class _Silence:
    """Tells the user for how long the model has sent nothing."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._since = time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)

    def end(self) -> None:
        self._since = time.monotonic()
        self._agent.set_activity("")

    def close(self) -> None:
        self._timer.cancel()
        self.end()

    def _tick(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)
        seconds = int(time.monotonic() - self._since)
        if seconds >= QUIET_SECONDS:
            self._agent.set_activity(f"waiting for the model, {seconds} s")
