"""Calls back a user who has looked away, with the terminal's title and its bell."""

from collections.abc import Callable

from nub_lsp.agent.api import CurrentSession
from nub_lsp.core import events
from nub_lsp.core.display import one_line
from nub_lsp.core.prompt import Prompt

BELL = "\a"
SAVE_TITLE = "\x1b[22;2t"
RESTORE_TITLE = "\x1b[23;2t"


class Attention:
    def __init__(self, session: CurrentSession, write: Callable[[str], None]) -> None:
        self._session = session
        self._write = write
        self._title = ""
        self._has_worked = False  # the running turn is more than a quick slash command

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted():
                self._has_worked = not event.text.startswith("/")
                self._update_title()
            case events.Replied() | events.ToolStarted():
                self._has_worked = True
            case events.PromptChanged(prompt=None):
                self._update_title()
            case events.PromptChanged(prompt=Prompt() as prompt):
                self._update_title()
                self._ring_if(self._has_worked or prompt.session_id != self._session.id)
            case events.TurnEnded():
                self._update_title(has_failed=bool(event.error))
                goes_on = bool(self._session.state().queues.follow_up)
                self._ring_if(self._has_worked and event.reason != "cancelled" and not goes_on)

    def close(self) -> None:
        if self._title:
            self._write(RESTORE_TITLE)

    def _ring_if(self, is_due: bool) -> None:
        if is_due:
            self._write(BELL)

    def _update_title(self, *, has_failed: bool = False) -> None:
        if self._session.api.pending_prompt:
            status = "waiting for you"
        elif self._session.is_busy:
            status = "working"
        else:
            status = "failed" if has_failed else "done"
        if not self._title:
            self._write(SAVE_TITLE)
        self._title = one_line(f"nub: {status} · {self._session.api.project.cwd.name}")
        self._write(f"\x1b]2;{self._title}\x1b\\")
