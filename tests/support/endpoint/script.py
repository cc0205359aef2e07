"""What a script is made of."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


def call(name, /, **arguments):
    return Call(name, json.dumps(arguments))


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    finish: str | None = None  # in the words of the API that is asked
    usage: tuple[int, int, int] = (10, 5, 0)  # input, output, cached
    cost: float | None = None  # as a gateway reports it, in Chat Completions
    reasoning: str = ""
    gate: threading.Event | None = None  # holds the stream after its text


@dataclass(frozen=True)
class Failure:
    status: int
    body: object
    headers: dict | None = None


@dataclass(frozen=True)
class Raw:
    """Exact bytes, a write for each part. An Event among them holds the stream."""

    parts: Sequence[bytes | threading.Event]
    content_type: str = "text/event-stream"
    cut: bool = False  # drop the connection instead of ending the response


class Refusal(Exception):
    """A request that the real endpoint would answer with 400."""


def require(condition, complaint):
    if not condition:
        raise Refusal(complaint)


def sse(event):
    data = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {data}\n\n".encode()


def halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False
