"""Makes a message of what the user sent. Files come in as if by `read`, under its permissions."""

import asyncio
import base64
import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from nub_lsp.agent.calls.pipeline import PendingCall, run_call
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.agent.mentions import PUNCTUATION, find_mentions
from nub_lsp.agent.selections import ReadSelection, present_lines
from nub_lsp.agent.turn.custom_commands import expand_command
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.context.situation import situation
from nub_lsp.core.display import clipped, fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.core.events import warning
from nub_lsp.core.messages import Image, UserMessage
from nub_lsp.core.record import encodable
from nub_lsp.session import history
from nub_lsp.session.nodes import MessageNode
from nub_lsp.tools.base import Outcome
from nub_lsp.tools.glob import Glob
from nub_lsp.tools.read import Read
from nub_lsp.workspace.images import prepare_image

if TYPE_CHECKING:
    from nub_lsp.tools.mcp.client import McpClient

MAX_TEXT_CHARACTERS = 400_000
_RESOURCE = re.compile(r"(?<![^\s(\[])@([\w-]+):([A-Za-z]\S*)")  # a URI starts with a letter


class _Part(NamedTuple):
    """Something that goes to the model along with the user's text."""

    text: str = ""
    images: tuple[Image, ...] = ()
    name: str = ""  # set if it is shown as an attachment


async def compose(turn: Turn, submission: Submission) -> MessageNode:
    """Return the message with its attachments and notes. Raise NubError if it is refused."""
    parts = [_Part(submission.instructions)]
    if hooks := turn.scope.hooks:
        parts += map(_Part, await hooks.submit_prompt(submission.text))
    expansion = await expand_command(turn, submission)
    parts.append(_Part(expansion.text))
    # A command such as /review makes a submission of its own, under the id of the user's.
    sent = turn.agent.inbox.in_hand(submission.id) or submission
    snapshots = await asyncio.shield(sent.snapshots) if sent.snapshots else {}
    if submission.focus:
        parts.append(await _focus(turn, _as_sent(submission.focus, snapshots)))
    resources, rest = _resource_mentions(turn, submission.text)
    if prompt := await _mcp_prompt(turn, submission):
        parts.append(_Part(prompt.text, prompt.images))
    parts += [await _resource(turn, server, uri) for server, uri in resources]
    mentions = find_mentions(rest, turn.context.project, turn.context.workspace)
    for text in mentions.warnings:
        turn.emit(warning(text))
    in_command = find_mentions(expansion.prose, turn.context.project, turn.context.workspace)
    excerpts = [*mentions.excerpts, *in_command.excerpts]
    for attachment in dict.fromkeys([*submission.attachments, *excerpts]):
        if isinstance(attachment, Image):
            parts.append(await _image(turn, attachment))
        elif isinstance(attachment, Excerpt):
            parts.append(await _file(turn, _as_sent(attachment, snapshots)))
        else:
            parts.append(_text(turn, attachment))
    message = UserMessage(
        text=turn.context.redact(submission.text),
        context=tuple(turn.context.redact(part.text) for part in parts if part.text),
        images=tuple(image for part in parts for image in part.images),
        situation=_situation_if_new(turn),
    )
    names = tuple(part.name for part in parts if part.name)
    command = (
        turn.context.redact(turn.agent.progress.request_text) if turn.scope.read_only else None
    )
    return MessageNode(
        message=message, submission=submission.id, attachments=names, command=command
    )


def _as_sent(excerpt: Excerpt, snapshots: Mapping[Excerpt, str]) -> Excerpt:
    return excerpt._replace(text=snapshots.get(excerpt, excerpt.text))


async def _focus(turn: Turn, focus: Excerpt) -> _Part:
    place = f"The user is in {turn.context.project.name_of(focus.path)}"
    if lines := await present_lines(turn.context.workspace, focus):
        return _Part(f"{place}, with {_lines(focus._replace(lines=lines))} selected.")
    return _Part(f"{place}.")


def _situation_if_new(turn: Turn) -> str:
    """Return the date and git's state, unless the model has been told just that."""
    now = situation(turn.context.project)
    _, live = history.live_nodes(turn.session.branch)
    for node in reversed(live):
        if node.message.role == "user" and node.message.situation:
            return "" if node.message.situation == now else now
    return now


def _text(turn: Turn, text: str) -> _Part:
    if len(text) > MAX_TEXT_CHARACTERS:
        turn.emit(warning(f"attached text was cut to {MAX_TEXT_CHARACTERS:,} characters"))
    return _Part(f"Attached:\n{fenced(clipped(text, MAX_TEXT_CHARACTERS))}", name="text")


async def _image(turn: Turn, image: Image) -> _Part:
    try:
        prepared = await asyncio.to_thread(prepare_image, base64.b64decode(image.data))
    except (ToolError, ValueError) as error:
        return _refused(turn, "an image", str(error))
    return _Part(images=(prepared,), name="image")


def _attached(name: str, outcome: Outcome) -> _Part:
    return _Part(f"Attached {name}:\n{fenced(outcome.text)}", outcome.images, name)


def _refused(turn: Turn, name: str, reason: str) -> _Part:
    refusal = f"{name} was not attached: {reason}"
    turn.emit(warning(refusal))
    return _Part(refusal)


async def _mcp_prompt(turn: Turn, submission: Submission) -> Outcome | None:
    """Fetch the MCP server's prompt that the submission calls, if it calls one."""
    name, typed = submission.command or ("", "")
    is_expanded = submission.instructions or submission.custom_command
    if is_expanded or name not in turn.agent.servers.prompts:
        return None
    server, prompt = turn.agent.servers.prompts[name]
    values = prompt.bind(encodable(typed))
    return await server.use(
        lambda connection: connection.prompt(prompt.name, values, turn.context.project.output)
    )


def _resource_mentions(turn: Turn, text: str) -> "tuple[list[tuple[McpClient, str]], str]":
    """Return the mentions of the form `@SERVER:URI`, and the text without them."""
    if turn.agent.role.kind == "subagent":  # a model wrote this, and no policy judges a resource
        return [], text
    servers = turn.agent.servers
    found = []

    def take(mention: re.Match[str]) -> str:
        if not (server := servers.named(mention[1])):
            return mention[0]
        listed = mention[0][1:] in servers.resources
        found.append((server, mention[2] if listed else mention[2].rstrip(PUNCTUATION)))
        return ""

    rest = _RESOURCE.sub(take, encodable(text))
    return list(dict.fromkeys(found)), rest


async def _resource(turn: Turn, server: "McpClient", uri: str) -> _Part:
    try:
        outcome = await server.use(lambda link: link.resource(uri, turn.context.project.output))
    except ToolError as error:
        return _refused(turn, uri, str(error))
    return _attached(uri, outcome)


async def _file(turn: Turn, excerpt: Excerpt) -> _Part:
    name = turn.context.project.name_of(excerpt.path)
    action: Read | Glob = Read(path=name)
    if os.path.isdir(excerpt.path):
        action = Glob(path=name, pattern="*")
    elif excerpt.lines:
        first, last = excerpt.lines
        action = Read(path=name, offset=first, limit=last - first + 1)
        if excerpt.text:
            action = ReadSelection(**dict(action), attached=excerpt.text)
        name = f"{name}, {_lines(excerpt)}"
    outcome = await run_call(turn.scope, PendingCall(action, "attachment", action.tool))
    return _refused(turn, name, outcome.text) if outcome.is_error else _attached(name, outcome)


def _lines(excerpt: Excerpt) -> str:
    first, last = excerpt.lines or (1, 1)
    return f"line {first}" if first == last else f"lines {first}-{last}"
