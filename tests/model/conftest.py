import asyncio

import pytest

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.messages import ToolResult, ToolSpec, UserMessage
from nub_lsp.core.ports import Request
from nub_lsp.model.connect import connect

READ = ToolSpec(
    name="read",
    description="Read a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}},
)


class Talk:
    """A conversation with a model, kept as the agent keeps it."""

    def __init__(self, model):
        self.model = model
        self.system, self.tools, self.messages, self.events = "Be brief.", [READ], [], []
        self._changed = asyncio.Event()

    async def ask(self, *additions):
        """Add to the history and get a reply. Each call gets its result at once."""
        self.messages += [UserMessage(text=a) if isinstance(a, str) else a for a in additions]
        request = Request(self.system, self.tools, tuple(self.messages), cache_key="session")
        reply = await self.model.reply(request, self._record)
        stored = type(reply).model_validate_json(reply.model_dump_json())
        results = [ToolResult(call_id=c.id, name=c.name, text="result") for c in reply.calls]
        self.messages += [stored, *results]
        return reply

    async def until(self, holds):
        while not holds():
            self._changed.clear()
            await self._changed.wait()

    def _record(self, event):
        self.events.append(event)
        self._changed.set()

    def seen(self, kind):
        return [event for event in self.events if event.type == kind]

    def shown(self, kind="text"):
        return "".join(event.text for event in self.seen(kind))


@pytest.fixture
async def talk(endpoint):
    """Starts a conversation through the scripted endpoint, with these `[[endpoint]]` settings."""
    models = []

    async def start(model="scripted", *, effort=None, environ=None, **settings):
        configured = Endpoint.model_validate({"name": "test", "base_url": endpoint.url} | settings)
        models.append(await connect(model, [configured], environ or {}, effort))
        return Talk(models[-1])

    yield start
    for model in models:
        await model.aclose()


@pytest.fixture(params=["chat", "responses", "anthropic", "ollama"])
def api(request):
    return request.param
