"""The limits at which a turn stops: its steps, its cost, and the provider's own."""

from nub_lsp.config.settings import Settings
from nub_lsp.core.errors import ModelError, NubError
from nub_lsp.session.session import Session

UNFINISHED = {
    "length": "the reply was cut off by the token limit; "
    "send a message to go on, or raise caps.max_output",
    "refused": "the provider refused to go on with this reply; "
    "reword the request, or choose another model",
    "unknown": "the reply may be unfinished; send a message to go on",
}


class UnfinishedReplyError(ModelError):
    def __init__(self, stop: str) -> None:
        super().__init__(UNFINISHED[stop])
        self.code = None if stop == "unknown" else stop


class StepLimitError(NubError):
    code = "maxSteps"


class CostLimitError(NubError):
    code = "maxCost"


class CostLimit:
    """Counts all that a turn is billed for: replies, failed attempts and summaries."""

    def __init__(self, settings: Settings, session: Session) -> None:
        self._dollars = settings.max_cost
        self._session = session
        self._start = session.last_number

    def check(self) -> None:
        """Raise an error if the turn may make no further request."""
        if self._dollars is None:
            return
        cost = self._session.usage_since(self._start).cost
        if cost is None:
            raise CostLimitError(
                "stopped, as this model's price is unknown and so `max_cost` cannot be kept. "
                "Limit the run with `max_steps` instead."
            )
        if cost >= self._dollars:
            raise CostLimitError(
                f"stopped at the cost limit of ${self._dollars:g} for one turn, after ${cost:.4f}. "
                "Send a message to go on, or raise `max_cost`."
            )
