"""The transport to a server that is a child process. The library's own lets it outlive nub."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from textwrap import shorten
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

from nub_lsp.config.mcp import McpServer
from nub_lsp.core.errors import ToolError
from nub_lsp.core.record import encodable
from nub_lsp.platform.processes import Process

MAX_MESSAGE_BYTES = 64 * 2**20
KEPT_STDERR_BYTES = 8_000
SHOWN_LINES = 4
PARTING_SECONDS = 1


class ExitReport:
    """What a process leaves behind to explain its silence or its end."""

    def __init__(self, on_end: Callable[[], None]) -> None:
        self.stderr = b""
        self.ending = ""
        self._on_end = on_end

    def end(self, ending: str) -> None:
        self.ending = ending
        self._on_end()

    def __str__(self) -> str:
        """Describe the end. Text is cut only between words, so that a secret can be recognised."""
        text = self.stderr.decode(errors="replace")
        if len(self.stderr) == KEPT_STDERR_BYTES:
            text = re.sub(r"\A\S*\s*", "", text)
        lines = [line for line in text.splitlines() if line[:1].strip()]  # not a stack's frames
        said = " | ".join(
            shorten(line, 300, placeholder="…", break_on_hyphens=False, break_long_words=False)
            for line in lines[-SHOWN_LINES:]
        )
        return "; ".join(filter(None, (self.ending, said and f"stderr: {said}")))


@asynccontextmanager
async def stdio_transport(
    server: McpServer, root: Path, environ: Mapping[str, str], exit_report: ExitReport
) -> AsyncIterator[Any]:
    """Start the server, yield the streams of messages from and to it, and stop it afterwards."""
    cwd = root / os.path.expanduser(server.cwd)
    if not cwd.is_dir():
        raise ToolError(f"its working folder {cwd} does not exist")
    argv = [os.path.expanduser(server.command), *server.args]
    process = await Process.start(argv, cwd, {**environ, **server.env}, stdin=PIPE, stderr=PIPE)
    received, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, unsent = anyio.create_memory_object_stream[SessionMessage]()
    status = asyncio.create_task(process.status())
    logging = asyncio.create_task(_keep_stderr(process, exit_report))
    reading = asyncio.create_task(_read(process, received))
    writing = asyncio.create_task(_write(process, unsent))

    async def watch() -> None:
        await asyncio.wait([status, reading], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([status, reading, logging], timeout=PARTING_SECONDS)
        if status.done():
            exit_report.end(f"it exited with status {status.result()}")
        else:
            exit_report.end(reading.result())
        received.close()

    watching = asyncio.create_task(watch())
    try:
        with received, incoming, outgoing, unsent:
            yield incoming, outgoing
    finally:
        watching.cancel()
        process.stdin.close()  # the protocol's way to say goodbye
        try:
            await asyncio.wait([status], timeout=PARTING_SECONDS)
        finally:
            tasks = (status, logging, reading, writing)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await process.stop()


async def _keep_stderr(process: Process, exit_report: ExitReport) -> None:
    while chunk := await process.stderr.read(2**16):
        exit_report.stderr = (exit_report.stderr + chunk)[-KEPT_STDERR_BYTES:]


async def _read(process: Process, received: MemoryObjectSendStream[SessionMessage]) -> str:
    """Pass messages on, and return why they stopped. Only LF ends one; U+2028 is text."""
    pending = bytearray()
    while chunk := await process.stdout.read(2**16):
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for message in filter(None, map(_parse, lines)):
                with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                    await received.send(SessionMessage(message))
        if len(pending) > MAX_MESSAGE_BYTES:
            return f"it sent a message of over {MAX_MESSAGE_BYTES >> 20} MiB"
    return "it closed its output"


def _parse(line: bytearray) -> types.JSONRPCMessage | None:
    """Parse a message. Return None for the logging that many servers mix into their output."""
    data: Any = None
    with suppress(ValueError, RecursionError):
        data = json.loads(line.decode(errors="replace"))
        mended = encodable(json.dumps(data, ensure_ascii=False))
        return types.jsonrpc_message_adapter.validate_json(mended, by_name=False)
    match data:
        case {"jsonrpc": _, "id": int(request) | str(request)} if "method" not in data:
            error = types.ErrorData(code=types.PARSE_ERROR, message="its answer is malformed")
            return types.JSONRPCError(jsonrpc="2.0", id=request, error=error)
    return None


async def _write(process: Process, unsent: MemoryObjectReceiveStream[SessionMessage]) -> None:
    async for each in unsent:
        text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
        # As ASCII, since some servers split their input at any Unicode line break.
        process.stdin.write(json.dumps(json.loads(text)).encode() + b"\n")
        with suppress(OSError):  # its end is reported with its status
            await process.stdin.drain()
