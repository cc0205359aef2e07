"""What clients send. Only the fields that nub reads are declared."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from nub_lsp.config.places import Project
from nub_lsp.core.record import Json, Record, Text, encodable


def _existing_folder(name: str) -> str:
    if not (os.path.isabs(name) and os.path.isdir(name)):
        raise ValueError(f"{encodable(name)} is not the absolute path of a folder")
    return name


FolderName = Annotated[str, AfterValidator(_existing_folder)]


class FileMethods(Record):
    read_text_file: bool | None = None
    write_text_file: bool | None = None


class ClientCapabilities(Record):
    fs: FileMethods | None = None
    auth: Json | None = None
    elicitation: Json | None = None
    meta: Json | None = Field(default=None, alias="_meta")

    @property
    def has_files(self) -> bool:
        """Whether it both reads and writes buffers. An edit to the disk would lose their text."""
        return bool(self.fs and self.fs.read_text_file and self.fs.write_text_file)

    @property
    def has_forms(self) -> bool:
        return (self.elicitation or {}).get("form") is not None

    @property
    def has_terminal_output(self) -> bool:
        return bool((self.meta or {}).get("terminal_output"))

    @property
    def has_terminal_sign_in(self) -> bool:
        return bool((self.auth or {}).get("terminal") or (self.meta or {}).get("terminal-auth"))


class Initialize(Record):
    client_capabilities: ClientCapabilities | None = None


class Authenticate(Record):
    method_id: str


class NamedValue(Record):
    name: str
    value: str


class McpServer(Record):
    name: str
    type: str | None = None
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[NamedValue, ...] = ()
    url: str = ""
    headers: tuple[NamedValue, ...] = ()

    def as_table(self) -> Json:
        """Return it in the form of an `[[mcp]]` table."""
        table = self.model_dump(mode="json", exclude_none=True)
        table["env"] = {each.name: each.value for each in self.env}
        table["headers"] = {each.name: each.value for each in self.headers}
        return table


class NewSession(Record):
    cwd: FolderName
    additional_directories: tuple[FolderName, ...] | None = None
    mcp_servers: tuple[McpServer, ...] | None = None

    @property
    def folders(self) -> list[Path]:
        return [Path(name) for name in (self.cwd, *(self.additional_directories or ()))]

    @property
    def project(self) -> Project:
        return Project.of(self.folders)

    @property
    def mcp_tables(self) -> list[Json]:
        return [server.as_table() for server in self.mcp_servers or ()]


class OpenSession(NewSession):
    session_id: str


class ListSessions(Record):
    cwd: FolderName | None = None
    cursor: str | None = None


class InSession(Record):
    session_id: str


class Resource(Record):
    uri: Text
    text: Text | None = None
    blob: str | None = None
    mime_type: str | None = None


class Block(Record):
    """A part of a prompt. Its type says which of the other fields it has."""

    type: str
    text: Text = ""
    uri: Text | None = None
    data: str = ""
    mime_type: str | None = None
    resource: Resource | None = None


class SendPrompt(InSession):
    prompt: tuple[Block, ...]


class SetMode(InSession):
    mode_id: str


class SetOption(InSession):
    config_id: str
    value: str
