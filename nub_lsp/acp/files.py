"""The Workspace port on a client's `fs` methods, which see its unsaved text."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nub_lsp.acp.paths import ClientPaths
from nub_lsp.acp.rpc import METHOD_NOT_FOUND, NOT_FOUND, RpcError
from nub_lsp.config.places import Project
from nub_lsp.core.errors import ToolError, UnconfirmedError
from nub_lsp.core.record import Json
from nub_lsp.workspace.disk import Disk, read_file, stamp_of
from nub_lsp.workspace.text.encoding import Decoded, decode, to_lf, with_endings_of

MAX_BYTES_THROUGH_CLIENT = 8 * 2**20
READ_SECONDS = 20

AskClient = Callable[[str, Json], Awaitable[Any]]


class _Reading(NamedTuple):
    data: bytes | None  # what the file would hold if it were saved now
    buffer: str | None = None  # the client's text, unless it has none
    is_unsaved: bool = False
    refusal: str = ""  # why the client would not show a file that it knows


class ClientFiles(Disk):
    """Text files in the project go through the client, and all others go to the disk.

    The protocol has no versions, so `replace` reads again just before it writes. If the text has
    changed, its caller works the edit out anew.
    """

    def __init__(self, ask: AskClient, project: Project, paths: ClientPaths) -> None:
        self._ask = ask
        self._project = project
        self._paths = paths
        self._last_saved: dict[Path, int] = {}  # the hash of a buffer when it last matched its file
        self._unsaved: dict[Path, tuple[str, object]] = {}  # with the file's stamp at the time

    async def read(self, path: Path) -> bytes | None:
        return (await self._read(path)).data

    async def replace(self, path: Path, old: bytes | None, new: bytes | None) -> bool:
        now = await self._read(path)
        if now.data != old:
            return False
        if new == old:
            return True
        if now.is_unsaved:
            await self._write(path, _in_place_of(now.buffer or "", new, path))
            return True
        is_new = old is None and self._project.contains(path)
        is_the_clients = now.buffer is not None or now.refusal or is_new
        if new is None or not (is_the_clients and _is_plain(new)):
            if now.refusal:
                raise ToolError(f"the editor refuses access to {path.name}: {now.refusal}")
            return await super().replace(path, old, new)  # clients even out endings and encodings
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ToolError(f"cannot write {path}: {error.strerror}") from error
        await self._write(path, new.decode())
        return True

    async def move(self, source: Path, target: Path) -> None:
        if source.is_file():
            await self._read(source)
        if any(path.is_relative_to(source) for path in self.unsaved()):
            raise ToolError(f"{source.name} has unsaved changes; the user has to save it first")
        await super().move(source, target)

    def stamp(self, path: Path) -> object:
        """Return a new stamp each time for a project's file, as a client reports no typing."""
        return object() if self._project.contains(path) else stamp_of(path)

    def unsaved(self) -> Mapping[Path, str]:
        """Return the unsaved texts that were met in this turn. No client lists its buffers."""
        known = self._unsaved.items()
        return {path: text for path, (text, stamp) in known if stamp == stamp_of(path)}

    def forget_unsaved(self) -> None:
        self._unsaved.clear()

    async def _read(self, path: Path) -> _Reading:
        self._unsaved.pop(path, None)
        data = read_file(path)
        if data is None or len(data) > MAX_BYTES_THROUGH_CLIENT or not self._project.contains(path):
            return _Reading(data)
        saved = decode(data)
        if saved is None or not _is_utf8(data):
            return _Reading(data)
        try:
            buffer = await self._buffer(path)
        except RpcError as error:
            is_unknown = error.code in (NOT_FOUND, METHOD_NOT_FOUND)
            return _Reading(read_file(path), refusal="" if is_unknown else str(error))
        if buffer is None or read_file(path) != data:  # it was saved meanwhile
            return _Reading(read_file(path))
        text = Decoded(buffer.removeprefix("\ufeff")).text
        if _with_lf(text) == _with_lf(saved.text):
            self._last_saved[path] = hash(buffer)
            return _Reading(data, buffer)
        if self._last_saved.get(path) == hash(buffer):  # the file is newer, and not reloaded yet
            return _Reading(data)
        self._unsaved[path] = (text, stamp_of(path))
        return _Reading(saved.encode(text), buffer, is_unsaved=True)

    async def _buffer(self, path: Path) -> str | None:
        """Return the client's text of a file, or None if it sends none."""
        try:
            async with asyncio.timeout(READ_SECONDS):
                result = await self._ask("fs/read_text_file", {"path": self._paths.name_of(path)})
        except TimeoutError:
            raise ToolError(f"the editor did not send {path.name} in {READ_SECONDS} s") from None
        match result:
            case {"content": str(text)}:
                return text
        return None

    async def _write(self, path: Path, text: str) -> None:
        self._unsaved.pop(path, None)
        self._last_saved.pop(path, None)
        stamp = stamp_of(path)
        request = {"path": self._paths.name_of(path), "content": text}
        try:
            await self._ask("fs/write_text_file", request)
        except RpcError as error:
            failure = ToolError if stamp_of(path) == stamp else UnconfirmedError
            raise failure(f"the editor did not write {path.name}: {error}") from None
        if read_file(path) == text.encode():  # the client has saved it
            self._last_saved[path] = hash(text)


def _in_place_of(buffer: str, new: bytes | None, path: Path) -> str:
    """Return the new text of an unsaved buffer, with the line endings that the client uses."""
    file = None if new is None else decode(new)
    if file is None:
        raise ToolError(f"{path.name} has unsaved changes; the user has to save it first")
    mark = "\ufeff" if buffer.startswith("\ufeff") else ""
    return mark + with_endings_of(buffer.removeprefix(mark), file.text)


def _with_lf(text: str) -> str:
    return to_lf(text).replace("\r", "\n")


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data


def _is_plain(data: bytes) -> bool:
    """Tell whether every client writes these bytes as they are."""
    is_unusual = b"\r" in data or b"\0" in data or data.startswith(b"\xef\xbb\xbf")
    return not is_unusual and len(data) <= MAX_BYTES_THROUGH_CLIENT and _is_utf8(data)
