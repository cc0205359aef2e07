"""The agent on a real disk and a real socket. Only the person is played."""

import asyncio

from nub_lsp.agent.api import AgentApi, CurrentSession, FrontEnd, Submission
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.workspace.disk import Disk
from tests.support.endpoint import call
from tests.support.waiting import until

SILENCE = object()


class Person:
    """Gives the `answers` in turn, and dismisses any prompt after them."""

    def __init__(self, can_answer):
        self.can_answer = can_answer
        self.answers = []
        self.asked = []

    async def ask(self, prompt):
        self.asked.append(prompt)
        answer = self.answers.pop(0) if self.answers else None
        return await asyncio.Future() if answer is SILENCE else answer


class Driver:
    def __init__(self, project, *, attended=True, cwd=None, workspace=None, **flags):
        self.endpoint = project.endpoint
        self.events = []
        self.person = Person(attended)
        self.api = AgentApi(
            FrontEnd(
                lambda: Project.at(cwd or project.root),
                workspace or Disk(),
                self.person,
                Flags(**flags),
            )
        )
        self.session = CurrentSession(self.api)
        self.session.subscribe(lambda _, event: self.events.append(event))

    @property
    def items(self):
        return self.api.transcript(self.session.id, limit=10_000)[0]

    def all(self, kind):
        return [event for event in self.events if event.type == kind]

    @property
    def notices(self):
        return "\n".join(event.text for event in self.all("notice"))

    def send(self, text, delivery="steer"):
        self.session.submit(Submission(text), delivery)

    async def until(self, kind, count=1):
        await until(lambda: len(self.all(kind)) >= count, f"{count} {kind} events")
        return self.all(kind)[count - 1]

    async def ended(self):
        await self.api.until_idle()
        return self.all("turnEnded")[-1]

    async def attempt(self, text, *replies):
        self.endpoint.script(*replies)
        self.send(text)
        return await self.ended()

    async def ask(self, text, *replies):
        """A turn or a slash command that must succeed. Returns its text."""
        start = len(self.events)
        end = await self.attempt(text, *replies)
        assert end.reason == "done", end.error
        return "".join(event.text for event in self.events[start:] if event.type == "text")

    async def tool(self, name, /, **arguments):
        """A turn of one call. Returns its result."""
        await self.ask("go", call(name, **arguments), "ok")
        return self.all("toolEnded")[-1]
