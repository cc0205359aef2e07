"""The server in the test's own process, as starting one takes longer than most tests."""

import asyncio
import json
from functools import partial
from types import SimpleNamespace
from unittest import mock

from nub_lsp.lsp import server


async def serve(protocol):
    """Joins it to a client's protocol, and returns its task."""
    soon = asyncio.get_running_loop().call_soon

    def deliver(framed):
        body = framed.partition(b"\r\n\r\n")[2]
        soon(protocol.handle_message, json.loads(body, object_hook=protocol.structure_message))

    def stdio(receive, _hung_up):
        protocol.set_writer(SimpleNamespace(write=partial(soon, receive)), include_headers=False)
        return SimpleNamespace(write=deliver, close=lambda: None)

    with mock.patch.object(server, "open_stdio", stdio):
        serving = asyncio.create_task(server.LanguageServer().serve())
        await asyncio.sleep(0)
    return serving
