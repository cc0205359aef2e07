"""The `[[mcp]]` table, and the `.mcp.json` that other clients read too."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import ConfigDict, Field, PositiveFloat, model_validator

from nub_lsp.config.section import Section
from nub_lsp.core.display import without_password
from nub_lsp.core.errors import UsageError
from nub_lsp.core.record import Json

SHARED_FILE = ".mcp.json"
SHORTEST_SECRET = 8

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}|\Aenv:(\w+)\Z")
_SHARED_KEYS = ("type", "command", "args", "env", "cwd", "url", "headers")


class OAuthClient(Section):
    """A client that was registered in advance, for a server that lets none register itself."""

    issuer: str
    client_id: str
    client_secret: str | None = Field(default=None, repr=False)
    redirect_uri: str | None = None


class McpServer(Section):
    model_config = ConfigDict(hide_input_in_errors=True)  # the input may hold a token

    name: str = Field(min_length=1)
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default={}, repr=False)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = Field(default={}, repr=False)
    ca_file: str | None = None
    oauth: OAuthClient | None = None
    scopes: tuple[str, ...] | None = None
    allow: tuple[str, ...] | None = None
    startup_timeout: PositiveFloat = 10  # seconds that a prompt waits for it
    timeout: PositiveFloat = 300  # seconds that a call may take

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either `command` or `url`")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f'type "{self.type}" needs `{"url" if self.command else "command"}`')
        return self

    @property
    def identity(self) -> Json:
        """Return the settings that decide what runs and what it offers."""
        timeouts = {"startup_timeout", "timeout"}
        return self.model_dump(mode="json", exclude=timeouts, exclude_defaults=True)

    @property
    def target(self) -> str:
        """Return the whole command or URL as it was written, but without a password."""
        return without_password(self.url) or shlex.join([self.command, *self.args])

    @property
    def variables(self) -> list[str]:
        """List the environment variables that the settings refer to."""
        found = (each for text in _texts(self.identity) for each in _VARIABLE.findall(text))
        return list(dict.fromkeys(braced or bare for braced, _, bare in found))

    def expanded(self, environ: Mapping[str, str]) -> "McpServer":
        """Return a copy in which each variable is replaced by its value."""

        def value(found: re.Match[str]) -> str:
            name = found[1] or found[3]
            default = found[2]
            if default is None and name not in environ:
                raise UsageError(f"it needs the variable {name}, which is not set")
            return environ.get(name) or default or ""

        def expand(item: object) -> object:
            if isinstance(item, dict):
                return {key: expand(inner) for key, inner in item.items()}
            if isinstance(item, list):
                return list(map(expand, item))
            return _VARIABLE.sub(value, item) if isinstance(item, str) else item

        fields = {key: expand(item) for key, item in self.model_dump(mode="json").items()}
        if not (fields["command"] or fields["url"]):
            raise UsageError(f"{self.target} comes to nothing; set its variable")
        return McpServer.model_validate(fields | {"name": self.name})

    def without_secrets(self, text: str, environ: Mapping[str, str]) -> str:
        """Replace each secret by its name, since a server's errors tend to quote what it got."""
        given = self.env | self.headers
        secrets = {part: key for key, item in given.items() for part in item.split()[-1:]}
        secrets |= {environ.get(name, ""): name for name in self.variables}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, f"${{{secrets[secret]}}}")
        return text


def shared_tables(text: str) -> list[Json]:
    """Return the servers of a `.mcp.json`, without the keys that are meant for other clients."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{SHARED_FILE} is not valid JSON: {error}") from None
    servers = data.get("mcpServers") if isinstance(data, dict) else None
    if not isinstance(servers, dict):
        raise UsageError(f'{SHARED_FILE} should hold {{"mcpServers": {{"NAME": {{…}}}}}}')
    tables = {name: table if isinstance(table, dict) else {} for name, table in servers.items()}
    return [
        {"name": name} | {key: table[key] for key in _SHARED_KEYS if table.get(key) is not None}
        for name, table in tables.items()
        if not table.get("disabled")
    ]


def _texts(item: object) -> list[str]:
    """Return every string in a JSON value."""
    if isinstance(item, dict | list):
        inner = item.values() if isinstance(item, dict) else item
        return [text for each in inner for text in _texts(each)]
    return [item] if isinstance(item, str) else []
