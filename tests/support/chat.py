"""The test editor, as one that opens the chat document and types in it."""

import asyncio
import json
from functools import partial
from types import SimpleNamespace
from unittest import mock
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from nub_lsp.lsp import server
from nub_lsp.lsp.chat.page import DIVIDER
from tests.support.editor import Editor
from tests.support.endpoint import Raw, sse
from tests.support.waiting import until


def streamed(*parts):
    """A reply of these pieces of text. An Event among them holds it."""

    def chunk(delta, finish=None):
        return sse({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    pieces = [chunk({"content": each}) if isinstance(each, str) else each for each in parts]
    return Raw([*pieces, chunk({}, "stop"), sse("[DONE]")])


def said(project):
    return [text.split("\n\nThe user is in")[0] for text in project.sent("user")]


class ChatEditor(Editor):
    """Its server runs in the test's own process, as starting one takes longer than most tests."""

    chat = None

    async def start(self):
        self.client.start_io = self._connect
        await super().start()

    async def close(self):
        await super().close()
        await self._serving

    @property
    def above(self):
        return self.chat.text.rpartition(DIVIDER)[0] if self.chat else ""

    @property
    def typed(self):
        return self.chat.text.rpartition(DIVIDER)[2].strip("\n")

    def type(self, text):
        self.chat.insert(len(self.chat.text) - 1, text)

    def close_chat(self):
        del self.buffers[self.chat.uri]
        self.notify("textDocument/didClose", textDocument={"uri": self.chat.uri})
        self.chat = None

    async def open_chat(self):
        await self.execute("nub.chat")
        await self.shows("_idle")

    async def say(self, text, *replies, action="nub: Send"):
        self.project.endpoint.script(*replies)
        self.type(text)
        await self.choose(action, self.chat)
        await until(lambda: not self.typed, "the input to be cleared")

    async def complete(self, buffer, position):
        """Past pytest-lsp's check of the result, which cannot read plain JSON."""
        params = self._converter.structure(
            {"textDocument": {"uri": buffer.uri}, "position": position}, types.CompletionParams
        )
        sent = self.client.protocol.send_request("textDocument/completion", params)
        return self._plain(await asyncio.wrap_future(sent))

    async def shows(self, *texts):
        try:
            await until(lambda: all(text in self.above for text in texts), f"{texts} in the chat")
        except AssertionError as error:
            error.add_note(self.chat.text[-3000:] if self.chat else "no chat is open")
            raise

    async def _connect(self, *_, **__):
        protocol, soon = self.client.protocol, asyncio.get_running_loop().call_soon

        def deliver(framed):
            body = framed.partition(b"\r\n\r\n")[2]
            soon(protocol.handle_message, json.loads(body, object_hook=protocol.structure_message))

        def stdio(receive, _hung_up):
            writer = SimpleNamespace(write=partial(soon, receive))
            protocol.set_writer(writer, include_headers=False)
            return SimpleNamespace(write=deliver, close=lambda: None)

        with mock.patch.object(server, "Stdio", stdio):
            self._serving = asyncio.create_task(server.Server().serve())
            await asyncio.sleep(0)

    def _listen(self, method, handler):
        super()._listen(method, self._show if method == "window/showDocument" else handler)

    def _show(self, params):
        def load():
            if params["uri"] not in self.buffers:
                buffer = self.open(unquote(urlsplit(params["uri"]).path))
                self.chat = buffer if "/chat/" in buffer.uri else self.chat

        asyncio.get_running_loop().call_soon(load)
        return types.ShowDocumentResult(True)
