"""The test editor, as one that opens the chat document and types in it."""

import asyncio
from urllib.parse import urlsplit
from urllib.request import url2pathname

from lsprotocol import types

from nub_lsp.lsp.chat.text import DIVIDER
from tests.support.editor import CONVERTER, Editor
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
    chat = None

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
        params = CONVERTER.structure(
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

    def _listen(self, method, handler):
        super()._listen(method, self._show if method == "window/showDocument" else handler)

    def _show(self, params):
        def load():
            if params["uri"] not in self.buffers:
                buffer = self.open(url2pathname(urlsplit(params["uri"]).path))
                self.chat = buffer if "/chat/" in buffer.uri else self.chat

        asyncio.get_running_loop().call_soon(load)
        return types.ShowDocumentResult(True)
