"""A short real task in a scratch folder, which shows what a model and its endpoint can do."""

import asyncio
import base64
import io
import json
import random
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

from nub_lsp.cli.doctor.diagnosis import REMEDY_FOR_NO_CALLS, Diagnosis
from nub_lsp.core.display import counted
from nub_lsp.core.errors import ModelError, NubError
from nub_lsp.core.events import Event
from nub_lsp.core.messages import (
    AssistantMessage,
    Image,
    Message,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
    UserMessage,
)
from nub_lsp.core.ports import Model, Request

REPLY_SECONDS = 300  # a local model may have to load, and then read the long prompt
MAX_STEPS = 3  # in a turn: enough to read two files one by one, and to answer
CHECKS = ("tool call", "tool result", "parallel calls", "streaming", "cache", "image")

INSTRUCTIONS = "You are checking a connection. Use the tool to read files, and answer briefly."
# Providers cache no prefix under a minimum, which is up to 4,096 tokens.
PADDING = "\nThis line only makes the prompt long enough to be cached." * 400
SMALLEST_PADDED_WINDOW = 8_000
READ = ToolSpec(
    name="read",
    description="Read a file.",
    parameters={"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)
FILES = ("hello.py", "left.txt", "right.txt")
WORDS = ("banana", "candle", "forest", "island", "lemon", "rabbit", "silver", "window")
COLOURS = ("red", "green", "blue", "yellow")


class LiveTrial:
    """Talks to the model. It can read the scratch folder's three files, and do nothing else."""

    def __init__(self, model: Model, folder: Path) -> None:
        self._model = model
        self._folder = folder
        self._system = INSTRUCTIONS
        self._cache_key = uuid.uuid4().hex
        self._history: list[Message] = []
        self._replies: list[AssistantMessage] = []
        self._notices: list[str] = []
        self._pieces = 0  # of the reply that is arriving
        self._most_pieces = 0
        self._words = dict(zip(FILES, random.sample(WORDS, len(FILES)), strict=True))
        for name, word in self._words.items():
            (folder / name).write_text(word)

    async def run(self) -> AsyncIterator[Diagnosis]:
        """Yield a diagnosis for each check, even when a request fails, and then the usage."""
        pending = list(CHECKS)
        try:
            async for diagnosis in self._checks():
                pending.remove(diagnosis.topic)
                yield diagnosis
        except NubError as error:
            yield Diagnosis("fault", pending.pop(0), str(error))
        for topic in pending:
            yield Diagnosis("note", topic, "not tried, after that fault")
        for notice in dict.fromkeys(self._notices):
            yield Diagnosis("note", "on the way", notice)
        yield self._usage()

    async def _checks(self) -> AsyncIterator[Diagnosis]:
        capabilities = await self._model.capabilities()
        if not capabilities.max_context or capabilities.max_context >= SMALLEST_PADDED_WINDOW:
            self._system += PADDING

        opening = await self._ask(UserMessage(text="Read hello.py and say which word it holds."))
        has_read = "hello.py" in map(_file_of, opening.calls)
        if has_read:
            yield Diagnosis("ok", "tool call", "it asked to read the file")
        else:
            fault = f"it did not ask to read the file; {REMEDY_FOR_NO_CALLS}"
            yield Diagnosis("fault", "tool call", fault)
        answer = await self._finish_turn(opening)
        if self._words["hello.py"] in answer.text.lower():
            yield Diagnosis("ok", "tool result", "its answer held the file's word")
        elif has_read:
            yield Diagnosis("fault", "tool result", "its answer lacked the file's word")
        else:
            yield Diagnosis("note", "tool result", "not tried, as there was no call")

        first_turn = len(self._replies)
        task = "Read left.txt and right.txt, with both calls in one reply. Then say what they hold."
        opening = await self._ask(UserMessage(text=task))
        await self._finish_turn(opening)
        yield _parallel_calls(opening)
        yield self._streaming()
        yield _cache(self._replies[first_turn:])

        if capabilities.images is False:
            yield Diagnosis("note", "image", "not tried, as the model takes no images")
        else:
            yield await self._image()

    async def _ask(self, *messages: Message) -> AssistantMessage:
        self._history += messages
        self._pieces = 0
        request = Request(self._system, [READ], tuple(self._history), self._cache_key)
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                reply = await self._model.reply(request, self._observe)
        except TimeoutError:
            raise NubError(f"no answer in {REPLY_SECONDS} s; is the server busy?") from None
        self._replies.append(reply)
        self._most_pieces = max(self._most_pieces, self._pieces)
        if reply.stop != "done":
            raise NubError(f"the model did not finish its reply ({reply.stop})")
        self._history += [reply, *map(self._result, reply.calls)]
        return reply

    async def _finish_turn(self, reply: AssistantMessage) -> AssistantMessage:
        for _ in range(MAX_STEPS - 1):
            if reply.calls:
                reply = await self._ask()
        return reply

    def _result(self, call: ToolCall) -> ToolResult:
        name = _file_of(call)
        if name not in FILES:
            return ToolResult.failure(call, f"only `read` works, on {', '.join(FILES)}")
        text = (self._folder / name).read_text()
        return ToolResult(call_id=call.id, name=call.name, text=f"1\t{text}")

    def _observe(self, event: Event) -> None:
        if event.type in ("text", "reasoning"):
            self._pieces += 1
        elif event.type == "retrying":
            self._pieces = 0
            self._notices.append(f"retried after: {event.reason}")
        elif event.type == "notice":
            self._notices.append(event.text)

    def _streaming(self) -> Diagnosis:
        if self._most_pieces > 1:
            return Diagnosis("ok", "streaming", f"an answer came in {self._most_pieces} pieces")
        return Diagnosis("note", "streaming", "no answer came in pieces; a gateway may buffer them")

    async def _image(self) -> Diagnosis:
        """Try an image, in a short request of its own. nub works without, so it is no fault."""
        self._system = INSTRUCTIONS
        self._history = []
        colour = random.choice(COLOURS)
        question = UserMessage(text="Name this image's colour.", images=(_square(colour),))
        try:
            answer = (await self._ask(question)).text.lower()
        except ModelError as error:
            return Diagnosis("note", "image", str(error))
        if [each for each in COLOURS if each in answer] == [colour]:
            return Diagnosis("ok", "image", f"it saw that the image was {colour}")
        return Diagnosis("note", "image", f"it did not see that the image was {colour}")

    def _usage(self) -> Diagnosis:
        usage = sum((reply.usage for reply in self._replies if reply.usage), Usage())
        if not usage.input:
            return Diagnosis("note", "usage", "none was reported")
        tokens = f"{usage.input} tokens in and {usage.output} out"
        cost = "" if usage.cost is None else f", for ${usage.cost:.4f}"
        return Diagnosis(
            "ok", "usage", f"{tokens}, in {counted(len(self._replies), 'request')}{cost}"
        )


def _file_of(call: ToolCall) -> str:
    """Return the name of the file that a call reads, or nothing for any other call."""
    try:
        path = Path(json.loads(call.arguments)["path"])
    except (ValueError, LookupError, TypeError):
        return ""
    return path.name if call.name == READ.name else ""


def _parallel_calls(reply: AssistantMessage) -> Diagnosis:
    if {"left.txt", "right.txt"} <= set(map(_file_of, reply.calls)):
        return Diagnosis("ok", "parallel calls", "it read two files in one reply")
    return Diagnosis("note", "parallel calls", "it did not read both files in one reply")


def _cache(replies: list[AssistantMessage]) -> Diagnosis:
    for reply in replies:
        if reply.usage and reply.usage.cache_read:
            share = f"{reply.usage.cache_read} of {reply.usage.input} tokens"
            return Diagnosis("ok", "cache", f"the second turn read {share} from the cache")
    return Diagnosis("note", "cache", "the second turn reported no cached tokens")


def _square(colour: str) -> Image:
    import PIL.Image

    png = io.BytesIO()
    PIL.Image.new("RGB", (128, 128), colour).save(png, "PNG")
    return Image(media_type="image/png", data=base64.b64encode(png.getvalue()).decode())
