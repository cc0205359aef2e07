"""The protocol's official SDK as the client. It validates every message that nub sends."""

import asyncio
import contextlib
import logging
import os
import socket
from pathlib import Path

import acp
import pytest
from acp import schema

from nub_lsp.acp.rpc import Rpc
from nub_lsp.acp.server import AcpServer
from nub_lsp.config.layers import Flags
from tests.support.project import BIN


class Client:
    """An editor with buffers, which saves what the agent writes, as Zed does."""

    def __init__(self, project):
        self.project = project
        self.cwd = project.root
        self.buffers = {}  # by name: the text of those with unsaved changes
        self.updates = []
        self.asked = []
        self.answers = []  # names of options or the content of forms; after them, dismissals
        self.written = []
        self.after_read = lambda: None

    async def new(self, cwd=None, **options):
        self.cwd = cwd or self.project.root
        self.session = await self.agent.new_session(cwd=str(self.cwd), **options)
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

    def check_access(self, path):
        if not Path(path).is_relative_to(self.cwd):
            raise acp.RequestError.resource_not_found(path)
        if Path(path).name == "private.txt":
            raise acp.RequestError.internal_error({"details": "permission denied"})

    async def read_text_file(self, session_id, path, **_):
        self.check_access(path)
        text = self.buffers.get(Path(path).name) or Path(path).read_text(encoding="utf-8-sig")
        self.after_read()
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, session_id, path, content, **_):
        self.check_access(path)
        if Path(path).name == "locked.txt":
            raise acp.RequestError(-32603, "the buffer is read-only")
        self.written.append(Path(path).name)
        self.buffers.pop(Path(path).name, None)
        Path(path).write_bytes(content.encode())


@contextlib.asynccontextmanager
async def served_here(client, flags):
    """The server in the test's own process, as starting one takes longer than most tests."""
    ours, theirs = socket.socketpair()
    client_reader, client_writer = await asyncio.open_connection(sock=theirs, limit=2**24)
    reader, writer = await asyncio.open_connection(sock=ours)
    rpc = Rpc(writer.write)
    server = AcpServer(rpc, flags, takes_questions=True)

    async def feed():
        while data := await reader.read(2**16):
            rpc.feed(data)

    feeding = asyncio.create_task(feed())
    agent = acp.connect_to_agent(client, client_writer, client_reader, use_unstable_protocol=True)
    yield agent
    await server.aclose()
    await agent.close()
    feeding.cancel()
    writer.close()
    client_writer.close()


def spawned(client, program, *arguments):
    options = {"env": os.environ, "cwd": client.project.home, "use_unstable_protocol": True}
    return acp.spawn_agent_process(client, str(BIN / program), *arguments, **options)


@pytest.fixture
async def connect(project, caplog):
    """Connects a client to a command, or with none to a server in this process."""
    async with contextlib.AsyncExitStack() as stack:
        enter = stack.enter_async_context

        async def connect(*command, flags=None, **capabilities):
            client = Client(project)
            if command:
                client.agent, client.process = await enter(spawned(client, *command))
            else:
                client.agent = await enter(served_here(client, flags or Flags()))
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
