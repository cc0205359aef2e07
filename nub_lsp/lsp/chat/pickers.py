"""Picks a session, a node or a model with a `choice` prompt, and sends the command for it."""

import asyncio
from datetime import datetime

from nub_lsp.agent.api import CurrentSession, Submission
from nub_lsp.core.errors import UsageError
from nub_lsp.core.prompt import CANCEL, Prompt

TITLES = {"session": "Switch session…", "node": "Rewind to…", "model": "Choose model…"}
MAX_CHOICES = 20


class Pickers:
    def __init__(self, session: CurrentSession) -> None:
        self._session = session
        self._picking: asyncio.Task[None] | None = None

    def pick(self, what: object) -> None:
        if not isinstance(what, str) or what not in TITLES:
            raise UsageError(f"nub.pick takes one of: {', '.join(TITLES)}")
        if self._session.is_busy and what != "session":
            raise UsageError("a turn is running; wait for it or cancel it")
        self.withdraw()
        if what == "model":
            self._session.submit(Submission("/model"))
            return
        title, options = self._sessions() if what == "session" else self._nodes()
        if not options:
            raise UsageError(f"there is no other {what} yet")
        self._picking = asyncio.create_task(self._ask(title, options))

    def withdraw(self) -> None:
        """Close an open picker, as it would hold up a turn's prompts: one is shown at a time."""
        if self._picking:
            self._picking.cancel()

    async def _ask(self, title: str, options: dict[str, str]) -> None:
        prompt = Prompt(kind="choice", title=title, choices=(CANCEL, *options))
        picked = await self._session.api.ask(self._session.id, prompt)
        if picked in options:
            self._picking = None
            self._session.submit(Submission(options[picked]))

    def _sessions(self) -> tuple[str, dict[str, str]]:
        """Return the question, and for each other session the command that switches to it."""
        options = {}
        for each in self._session.api.sessions()[:MAX_CHOICES]:
            if each.id != self._session.id:
                time = datetime.fromisoformat(each.time).astimezone()
                label = f"{each.title} ({time:%b %d %H:%M}, {each.id[-4:]})"
                options[label] = f"/sessions {each.id}"
        return "Go on with which session? `/sessions` lists them all.", options

    def _nodes(self) -> tuple[str, dict[str, str]]:
        """Return the question, and for each place in the session the command that rewinds."""
        messages = self._session.api.own_messages(self._session.id)[:MAX_CHOICES]
        options = {
            f"Take back: {row.label} ({row.id})": f"/rewind {row.id} --before" for row in messages
        }
        rows = self._session.api.tree(self._session.id)
        rows = [row for row in rows if row.kind in ("start", "assistant") and not row.head]
        options |= {f"{row.id} {row.summary}": f"/rewind {row.id}" for row in rows[-MAX_CHOICES:]}
        return "Go on from where? Files stay as they are. `/tree` shows all nodes.", options
