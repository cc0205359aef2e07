"""Keys that can change while nub runs: a stored one, and one that a command prints."""

import asyncio
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from subprocess import PIPE
from typing import Protocol

from nub_lsp.config.endpoint import Endpoint
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ModelError
from nub_lsp.core.textfile import as_text
from nub_lsp.model.signin import store
from nub_lsp.platform.processes import Process
from nub_lsp.platform.shells import system_shell_argv

MAX_KEY_CHARACTERS = 16_000
_COMMAND_SECONDS = 60
_EXPIRY_MARGIN = 60  # seconds, so that a token does not expire on its way

# Every key that this process has used, to be redacted even after it has been replaced.
used_keys: set[str] = set()


class KeySource(Protocol):
    async def key(self, refused: str | None = None) -> str:
        """Return the key to send, and if possible another than `refused`. Raise ModelError."""


def is_one_key(text: str) -> bool:
    """Tell whether this could be a key: one word that fits in a header."""
    return len(text) <= MAX_KEY_CHARACTERS and bool(re.fullmatch("[!-~]+", text))


class StoredKey:
    """Reads the file for each request, since another nub may have renewed or removed it."""

    def __init__(
        self, name: str, origin: str, endpoint: Endpoint, environ: Mapping[str, str]
    ) -> None:
        self._name = name
        self._origin = origin
        self._endpoint = endpoint
        self._environ = environ

    async def key(self, refused: str | None = None) -> str:
        login = store.read_login(self._name)
        if login and login.grant:
            has_expired = login.grant.expires_at - _EXPIRY_MARGIN < time.time()
            if has_expired or login.key == refused:
                login = await self._renewed(login)
        if not login or login.origin != self._origin:
            remedy = f"run `nub login {self._name}`, or choose another model"
            raise ModelError(f"{self._name}: you are signed out; {remedy}", "authentication")
        used_keys.add(login.key)
        return login.key

    async def _renewed(self, stale: store.Login) -> store.Login | None:
        from nub_lsp.model.signin import chatgpt
        from nub_lsp.model.signin.web import Web

        # A thread runs on after a cancel. That matters: the old refresh token is spent once the
        # request is out, so the new one must be stored whatever becomes of the turn.
        return await asyncio.to_thread(chatgpt.renew, stale, Web(self._endpoint, self._environ))


class CommandKey:
    """Runs `api_key_command` once, and again when the server refuses what it printed."""

    def __init__(self, name: str, command: str, environ: Mapping[str, str]) -> None:
        self._command = command
        self._environ = environ
        self._label = f'the api_key_command of endpoint "{name}"'
        self._key: str | None = None
        self._one_at_a_time = asyncio.Lock()

    async def key(self, refused: str | None = None) -> str:
        async with self._one_at_a_time:
            if self._key is None or self._key == refused:
                self._key = await self._run()
                used_keys.add(self._key)
            return self._key

    async def _run(self) -> str:
        # Not in the project, where a clone could supply the script or module that it names.
        environ = {"PATH": os.defpath, **self._environ}
        argv = system_shell_argv(self._command)
        process = await Process.start(argv, Path.home(), environ, stderr=PIPE)
        try:
            async with asyncio.timeout(_COMMAND_SECONDS):
                output, complaint = await asyncio.gather(
                    _read_to_end(process.stdout), _read_to_end(process.stderr)
                )
                status = await process.status()
        except TimeoutError:
            raise self._error(f"did not end in {_COMMAND_SECONDS} s; it cannot ask") from None
        finally:
            await process.stop()
        key = output.removeprefix("Bearer ")
        if status:
            reason = complaint.replace(key, "[redacted]") if key else complaint
            raise self._error(f"ended with status {status}: {one_line(reason, 400)}")
        if not is_one_key(key):
            raise self._error("must print the key and nothing else")
        return key

    def _error(self, problem: str) -> ModelError:
        return ModelError(f"{self._label} {problem}", "authentication")


async def _read_to_end(stream: asyncio.StreamReader) -> str:
    """Keep only so much that an overlong key is still seen to be too long."""
    kept = b""
    while chunk := await stream.read(2**16):
        kept = (kept + chunk)[: 4 * MAX_KEY_CHARACTERS]
    return as_text(kept).strip()
