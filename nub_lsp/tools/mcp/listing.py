"""A server's tools, prompts and resources as nub's own types, and the names that they go by."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nub_lsp.core.errors import ToolError, UsageError
from nub_lsp.core.messages import ToolSpec

MAX_NAME = 64  # the shortest limit among the model APIs
MAX_SERVER_NAME = 40


class Disconnected(ToolError):
    """The connection is of no more use, and the request may have had an effect."""


class SessionLost(Disconnected):
    """The server no longer knows the connection, so it did not act on the request."""


class RemoteTool(NamedTuple):
    name: str  # the server's own
    spec: ToolSpec
    renamed: Mapping[str, str]  # the server's name for each property that has a stand-in


class RemotePrompt(NamedTuple):
    server: str
    name: str
    description: str
    arguments: Mapping[str, bool]  # whether each is required

    @property
    def command(self) -> str:
        return f"{as_word(self.server)}:{as_word(self.name)}"

    @property
    def usage(self) -> str:
        words = [name if required else f"[{name}]" for name, required in self.arguments.items()]
        return " ".join([f"/{self.command}", *map(str.upper, words)])

    def bind(self, typed: str) -> dict[str, str]:
        """Parse typed arguments: as `name=value` or in order, with the rest going to the last."""
        values: dict[str, str] = {}
        rest = typed.strip()
        while word := re.match(r'(?:([\w-]+)=)?("[^"]*"|\S+)\s*', rest):
            unfilled = [name for name in self.arguments if name not in values]
            if word[1] in self.arguments:
                values[word[1]] = _unquoted(word[2])
            elif len(unfilled) > 1:
                values[unfilled[0]] = _unquoted(word[0].rstrip())
            elif unfilled:
                values[unfilled[0]] = _unquoted(rest)
                break
            else:
                break  # the model still sees it, in the message
            rest = rest[word.end() :]
        for name, required in self.arguments.items():
            if required and name not in values:
                raise UsageError(f"{name.upper()} is missing; usage: {self.usage}")
        return values


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r'"[^"]*"', value) else value


@dataclass(frozen=True)
class McpListing:
    """All that a server offers."""

    tools: Mapping[str, RemoteTool] = field(default_factory=dict)  # by the model's name for each
    prompts: tuple[RemotePrompt, ...] = ()
    resources: Mapping[str, str] = field(default_factory=dict)  # a description for each URI
    instructions: str = ""
    problems: tuple[str, ...] = ()


def as_word(name: str) -> str:
    """Return a name in the form that can be typed after `/` or `@`."""
    return re.sub(r"[^\w-]", "-", name)


def tool_prefix(server: str) -> str:
    """Return the start of a server's tool names. No server's prefix begins with another's."""
    cleaned = re.sub("_+", "_", _ascii(server)).rstrip("_")
    return f"mcp__{_legal(server, cleaned, MAX_SERVER_NAME)}__"


def tool_name(server: str, tool: str) -> str:
    """Return the name by which the model calls a server's tool."""
    prefix = tool_prefix(server)
    return prefix + _legal(tool, _ascii(tool), MAX_NAME - len(prefix))


def _ascii(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _legal(name: str, cleaned: str, room: int) -> str:
    """Fit a name into `room`. One that had to change gets a digest, which keeps it unique."""
    if cleaned == name and len(name) <= room:
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{cleaned[: room - 7].rstrip('_')}_{digest}"
