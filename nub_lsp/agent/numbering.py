"""Events as JSON, the same for `nub/event` and for `nub -p --json`."""

from itertools import count

from nub_lsp.core.events import Event
from nub_lsp.core.record import Json


class Numbering:
    def __init__(self) -> None:
        self._numbers = count(1)

    def stamp(self, session: str, event: Event) -> Json:
        return {"sessionId": session, "seq": next(self._numbers), **event.model_dump(mode="json")}
