"""The protocol's official SDK as the client. It validates every message that nub sends."""

import asyncio
import contextlib
import logging
import os
from pathlib import Path

import acp
import pytest
from acp import schema

from tests.support.project import BIN


class Client:
    """An editor with buffers, which saves what the agent writes, as Zed does."""

    def __init__(self, project):
        self.project = project
        self.buffers = {}  # by name: the text of those with unsaved changes
        self.updates = []
        self.asked = []
        self.answers = []  # names of options or the content of forms; after them, dismissals
        self.written = []
        self.after_read = lambda: None

    async def new(self, **options):
        self.session = await self.agent.new_session(cwd=str(self.project.root), **options)
        self.id = self.session.session_id

    async def prompt(self, text, *replies, blocks=()):
        self.project.endpoint.script(*replies)
        prompt = [schema.TextContentBlock(type="text", text=text), *blocks]
        return await self.agent.prompt(session_id=self.id, prompt=prompt)

    def all(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.all(kind))

    @property
    def calls(self):
        """The last state of each."""
        kinds = ("tool_call", "tool_call_update")
        return list({u.tool_call_id: u for u in self.updates if u.session_update in kinds}.values())

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append((tool_call, options))
        if not self.answers:
            return schema.RequestPermissionResponse(outcome={"outcome": "cancelled"})
        name = self.answers.pop(0)
        (chosen,) = [option.option_id for option in options if option.name == name]
        return schema.RequestPermissionResponse(outcome={"outcome": "selected", "optionId": chosen})

    async def create_elicitation(self, message, mode, **_):
        self.asked.append((message, mode))
        return schema.AcceptElicitationResponse(action="accept", content=self.answers.pop(0))

    async def read_text_file(self, session_id, path, **_):
        text = self.buffers.get(Path(path).name) or Path(path).read_text(encoding="utf-8-sig")
        self.after_read()
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, session_id, path, content, **_):
        if Path(path).name == "locked.txt":
            raise acp.RequestError(-32603, "the buffer is read-only")
        self.written.append(Path(path).name)
        self.buffers.pop(Path(path).name, None)
        Path(path).write_text(content)


@pytest.fixture
async def connect(project, caplog):
    async with contextlib.AsyncExitStack() as stack:

        async def connect(*command, **capabilities):
            client = Client(project)
            program, *arguments = command or ("nub", "acp")
            client.agent, client.process = await stack.enter_async_context(
                acp.spawn_agent_process(
                    client,
                    str(BIN / program),
                    *arguments,
                    env=os.environ,
                    cwd=project.home,
                    use_unstable_protocol=True,
                )
            )
            capabilities.setdefault("fs", {"readTextFile": True, "writeTextFile": True})
            client.offered = await client.agent.initialize(
                protocol_version=1, client_capabilities=schema.ClientCapabilities(**capabilities)
            )
            return client

        yield connect
        await asyncio.sleep(0)
    # The SDK only logs a notification that does not fit its schema.
    errors = [each for each in caplog.get_records("call") if each.levelno >= logging.ERROR]
    assert not [each for each in errors if "ValidationError" in caplog.handler.format(each)]


@pytest.fixture
async def client(connect):
    client = await connect()
    await client.new()
    return client
