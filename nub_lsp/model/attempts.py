"""Writes each request for one model, and changes it when the server refuses it."""

from collections.abc import Iterator
from functools import reduce

from nub_lsp.core.messages import AssistantMessage, UserMessage
from nub_lsp.core.ports import Request
from nub_lsp.core.record import Json
from nub_lsp.model.apis import api_named
from nub_lsp.model.apis.target import Target
from nub_lsp.model.faults import Failure
from nub_lsp.model.history import HistoryAdapter
from nub_lsp.model.provider import Provider
from nub_lsp.model.refusals import Attempt, Lesson, lessons_from, reasoning_digest, tool_digest
from nub_lsp.model.refused_features import RefusedFeatures, digest

_MOST_CHANGES = 150  # enough to try leaving out each of a request's 128 tools


class RequestWriter:
    """Turns a request into a body for the model's API, without what it has refused."""

    def __init__(self, provider: Provider, name: str) -> None:
        self._provider = provider
        self._name = name
        self._history: tuple[object, HistoryAdapter] | None = None  # and the terms it was made on

    def write(self, target: Target, request: Request, sees_images: bool) -> Attempt:
        refused = target.refused
        endpoint = self._provider.endpoint
        tools = request.tools
        if refused.tools:
            tools = [tool for tool in tools if tool_digest(tool) not in refused.tools]
        messages = self._adapter(target, sees_images).of(request.messages)
        request = request._replace(messages=messages, tools=tools)
        api = refused.api or self._provider.api
        omitted = refused.fields.union(endpoint.omit)
        target = target._replace(marks_cache="cache_control" not in omitted)
        body = _merged(api_named(api).body(target, request), endpoint.body)
        return Attempt(refused, api, request, reduce(_without, omitted, body))

    def _adapter(self, target: Target, sees_images: bool) -> HistoryAdapter:
        """Return the history's adapter. It is kept while its terms hold, as it caches its work."""
        refused = target.refused

        def keeps_reasoning(message: AssistantMessage) -> bool:
            return not refused.reasoning or reasoning_digest(message) not in refused.reasoning

        terms = refused.reasoning, refused.images, refused.short_ids, sees_images
        if not self._history or self._history[0] != terms:
            adapter = HistoryAdapter(
                model=self._name,
                short_ids=target.is_mistral or refused.short_ids,
                keeps_reasoning=keeps_reasoning,
                keeps_image=lambda image: sees_images and hash(image.data) not in refused.images,
            )
            self._history = terms, adapter
        return self._history[1]


class Negotiation:
    """The tries for one reply. `lessons` holds the changes so far, each with its refusal."""

    def __init__(
        self, writer: RequestWriter, target: Target, request: Request, sees_images: bool
    ) -> None:
        self._writer = writer
        self._target = target
        self._request = request
        self._sees_images = sees_images
        self._alternatives: Iterator[Lesson] = iter(())
        self._before_last_change = target.refused
        self.lessons: list[tuple[Lesson, Failure]] = []
        self.attempt = self._write(target.refused)
        self._tried: set[str] = set()

    def adapt(self, failure: Failure) -> bool:
        """Change `attempt` so that it may pass. Return False if nothing is left to try."""
        if not failure.status:
            return False
        self._tried.add(digest(self.attempt.body))
        if len(self._tried) > _MOST_CHANGES:
            return False
        # The same words again mean that the last change did not help, so it is taken back.
        is_repeated = self.lessons and self.lessons[-1][1].sentence == failure.sentence
        if is_repeated and (lesson := self._try(self._alternatives, self._before_last_change)):
            self.lessons[-1] = lesson, failure
            return True
        refused = self.attempt.refused
        self._alternatives = lessons_from(failure, self.attempt)
        if lesson := self._try(self._alternatives, refused):
            self._before_last_change = refused
            self.lessons.append((lesson, failure))
        return lesson is not None

    def add(self, request_end: tuple[AssistantMessage, UserMessage]) -> None:
        """Append messages to this reply's requests. They are not stored."""
        self._request = self._request._replace(messages=(*self._request.messages, *request_end))
        self.attempt = self._write(self.attempt.refused)

    def _try(self, lessons: Iterator[Lesson], base: RefusedFeatures) -> Lesson | None:
        """Take the first lesson that makes a new request."""
        for lesson in lessons:
            attempt = self._write(base.model_copy(update=lesson.changes))
            if digest(attempt.body) not in self._tried:
                self.attempt = attempt
                return lesson
        return None

    def _write(self, refused: RefusedFeatures) -> Attempt:
        target = self._target._replace(refused=refused)
        return self._writer.write(target, self._request, self._sees_images)


def _merged(body: Json, extra: Json) -> Json:
    result = dict(body)
    for name, value in extra.items():
        both_tables = isinstance(value, dict) and isinstance(body.get(name), dict)
        result[name] = _merged(body[name], value) if both_tables else value
    return result


def _without(body: Json, path: str) -> Json:
    """Remove a field. `path` is its name, or names joined by dots."""
    name, _, rest = path.partition(".")
    if not rest:
        return {key: value for key, value in body.items() if key != name}
    return body | {name: _without(body[name], rest)} if isinstance(body.get(name), dict) else body
