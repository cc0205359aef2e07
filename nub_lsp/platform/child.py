"""Starts one child process, in such a way that nub can let go of its pipes."""

import asyncio
from asyncio.subprocess import Process, SubprocessStreamProtocol
from typing import Any, NamedTuple

_BUFFER_BYTES = 2**16


class Child(NamedTuple):
    process: Process
    transport: asyncio.SubprocessTransport

    def close_pipes(self) -> None:
        """Stop waiting for the end of output, which never comes if a stray process holds a pipe."""
        for descriptor in (0, 1, 2):
            if pipe := self.transport.get_pipe_transport(descriptor):
                pipe.close()


async def start_child(command: list[str] | str, **options: Any) -> Child:
    """Start a program from its arguments, or a line in the system's shell."""
    loop = asyncio.get_running_loop()

    def new_protocol() -> SubprocessStreamProtocol:
        return SubprocessStreamProtocol(_BUFFER_BYTES, loop)

    if isinstance(command, str):
        transport, protocol = await loop.subprocess_shell(new_protocol, command, **options)
    else:
        transport, protocol = await loop.subprocess_exec(new_protocol, *command, **options)
    return Child(Process(transport, protocol, loop), transport)
