"""Ends a turn that has run away."""

from collections import deque
from collections.abc import Sequence

from nub_lsp.agent.calls.pipeline import PendingCall
from nub_lsp.agent.turn.limits import StepLimitError
from nub_lsp.core.errors import NubError

REMEMBERED_STEPS = 12  # enough to notice two or three calls that take turns
WARN_AT, STOP_AT = 3, 4
WARNING = "You keep making the same call and getting the same result. Do something else, or stop."


class RunawayGuard:
    def __init__(self, max_steps: int) -> None:
        self._max_steps = max_steps
        self._steps = 0
        self._recent: deque[object] = deque(maxlen=REMEMBERED_STEPS)

    def check(self, calls: Sequence[PendingCall]) -> str | None:
        """Count a step that is not the last, and return a warning for the model if one is due."""
        self._steps += 1
        if self._steps >= self._max_steps:
            raise StepLimitError(
                f"stopped at the step limit of {self._max_steps} for one turn. "
                "Send a message to go on, or raise `max_steps`."
            )
        if not calls or any(call.changed for call in calls):
            self._recent.clear()
            return None
        if any(call.outcome and call.outcome.waited for call in calls):
            return None
        step = [(call.name, call.arguments, call.outcome and call.outcome.text) for call in calls]
        self._recent.append(step)
        if (repeats := self._recent.count(step)) >= STOP_AT:
            raise NubError(
                f"stopped: the model repeated the same {calls[0].name} call {repeats} times with "
                "the same result. Send a message to point it elsewhere."
            )
        return WARNING if repeats == WARN_AT else None
