"""Holds requests to the types of the providers' own SDKs. Slow to import, so it stands apart."""

from collections import abc
from functools import cache
from types import NoneType, UnionType
from typing import Literal, Required, Union, get_args, get_origin

from anthropic.types.message_create_params import MessageCreateParamsStreaming
from ollama._types import ChatRequest, Options
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import get_type_hints, is_typeddict

from tests.support.endpoint.script import require

_TYPES = {
    "chat": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "anthropic": MessageCreateParamsStreaming,
}


def rule(api):
    """For `ScriptedEndpoint.rules`."""

    def check(request):
        problem = _ollama(request) if api == "ollama" else _mismatch(request, _TYPES[api], "body")
        require(not problem, f"not the SDK's type: {problem}")

    return check


def _ollama(request):
    ChatRequest.model_validate(request)
    known = {*ChatRequest.model_fields, "truncate", "shift"}  # the server has two more
    return set(request) - known or set(request.get("options", ())) - set(Options.model_fields)


def _mismatch(value, kind, path):
    """pydantic would not do: it checks an Iterable lazily, and lets unknown keys through."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        problems = [_mismatch(value, option, path) for option in arguments]
        return all(problems) and max(problems, key=lambda problem: problem.count("."))
    if is_typeddict(kind) and isinstance(value, dict):
        fields, required = _fields(kind)
        if odd := (set(value) - set(fields)) | (required - set(value)):
            return f"{path}: unknown or missing {sorted(odd)}"
        return _first(_mismatch(value[name], fields[name], f"{path}.{name}") for name in value)
    if origin in (list, abc.Iterable, abc.Sequence) and isinstance(value, list):
        return _first(_mismatch(item, arguments[0], f"{path}.{n}") for n, item in enumerate(value))
    if origin is Literal:
        fits = value in arguments
    else:
        plain = origin or kind
        fits = plain in (object, str, int, float, bool, dict, NoneType) and isinstance(value, plain)
    return not fits and f"{path}: {value!r} is no {kind}"


@cache
def _fields(kind):
    marked = get_type_hints(kind, include_extras=True)
    return get_type_hints(kind), {name for name in marked if get_origin(marked[name]) is Required}


def _first(problems):
    return next(filter(None, problems), None)
