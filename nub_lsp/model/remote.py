"""A model behind an HTTP API: one whole reply for each request, whatever goes wrong on the way."""

import asyncio
import math
import random
import time
from contextlib import aclosing
from dataclasses import replace
from functools import reduce

from nub_lsp.core.errors import ModelError
from nub_lsp.core.events import Emit, Retrying, warning
from nub_lsp.core.messages import AssistantMessage
from nub_lsp.core.ports import Capabilities, Request
from nub_lsp.core.record import Json
from nub_lsp.model import catalogue
from nub_lsp.model.apis import APIS
from nub_lsp.model.apis.target import Target, Told
from nub_lsp.model.concessions import Concessions, merged, without
from nub_lsp.model.draft import Aborted, Draft
from nub_lsp.model.faults import NO_TOOLS, Failure, classify
from nub_lsp.model.history import Portable
from nub_lsp.model.http import Http
from nub_lsp.model.probe import probe
from nub_lsp.model.provider import Provider

_PROBE_LIFETIME = 10.0  # seconds, for a server whose window the user may change
_TRAILER_SECONDS = 1.0  # for the usage, which follows the end of a reply
_LARGER_WINDOW = "load the model with a larger context window"


class RemoteModel:
    def __init__(self, provider: Provider, model: str, effort: str | None) -> None:
        self.name = f"{provider.name}/{model}"
        self._provider = provider
        self._api = APIS[provider.api]
        self._target = Target(model, provider.preset, provider.endpoint.caps, effort, Told())
        self._http = Http(provider)
        self._concessions = Concessions()
        self._history: tuple[object, Portable] | None = None  # and the terms it was made on
        self._probe_due = -math.inf
        self._named_limit: int | None = None  # by an overflow

    async def capabilities(self) -> Capabilities:
        if time.monotonic() >= self._probe_due:
            told = await probe(self._http, self._provider, self._target.model)
            if told.window or not self._target.told.window:  # a busy server may not answer
                self._target = replace(self._target, told=told)
            lifetime = _PROBE_LIFETIME if self._target.told.may_change else math.inf
            self._probe_due = time.monotonic() + lifetime
        caps, told = self._target.caps, self._target.told
        window = min(filter(None, (caps.max_context, told.window, self._named_limit)), default=None)
        if not (window or told.may_change):  # a local server seldom loads the whole window
            window = catalogue.window(self._provider.preset.name, self._target.model)
        limit = catalogue.input_limit(self._provider.preset.name, self._target.model)
        if window and limit and not caps.max_context:
            window = min(window, limit)
        return Capabilities(
            max_context=window,
            served_context=told.window,
            max_output=caps.max_output or told.max_output,
            images=told.images if caps.images is None else caps.images,
        )

    async def reply(self, request: Request, emit: Emit) -> AssistantMessage:
        sees_images = (await self.capabilities()).images is not False
        if request.tools and self._target.told.tools is False:
            raise ModelError(f"{self.name} does not support tools; {NO_TOOLS}")
        concessions, attempt, retried = self._concessions, 0, 0
        while True:
            sent = self._portable(request, concessions, sees_images)
            body = self._body(sent, concessions)
            try:
                draft = await self._stream(body, emit)
                break
            except Failure as failure:
                if more := concessions.after(failure, body, sent.messages):
                    concessions, seconds = more, 0.0
                else:
                    seconds = self._pause(failure, retried)
                    retried += 1
                attempt += 1
                emit(Retrying(reason=str(failure), attempt=attempt, seconds=seconds))
            await asyncio.sleep(seconds)
        self._learn(draft, concessions, emit)
        return self._finish(draft, request, emit)

    async def aclose(self) -> None:
        await self._http.aclose()

    def _portable(self, request: Request, concessions: Concessions, sees_images: bool) -> Request:
        terms = concessions.reasoning, concessions.images, sees_images
        if not self._history or self._history[0] != terms:
            history = Portable(
                short_ids=self._target.is_mistral,
                keeps_reasoning=lambda m: m.model == self.name and concessions.allows_reasoning(m),
                keeps_image=lambda image: sees_images and concessions.allows_image(image),
            )
            self._history = terms, history
        return request._replace(messages=self._history[1].of(request.messages))

    def _body(self, request: Request, concessions: Concessions) -> Json:
        endpoint = self._provider.endpoint
        body = merged(self._api.body(self._target, request), endpoint.body)
        return reduce(without, (*endpoint.omit, *concessions.fields), body)

    async def _stream(self, body: Json, emit: Emit) -> Draft:
        draft = self._api.reader(emit)
        events = self._http.stream(self._api.path, body)
        try:
            async with aclosing(events), asyncio.timeout(None) as deadline:
                async for event in events:
                    draft.read(event)
                    draft.billing.read(event)
                    if draft.stop:
                        deadline.reschedule(asyncio.get_running_loop().time() + _TRAILER_SECONDS)
        except Aborted as error:
            raise classify(self._provider, None, str(error), {}) from None
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            problem = f"the answer is not that of the {self._provider.api} API"
            message = f"{self.name}: {problem} ({type(error).__name__}); check api on the endpoint"
            raise Failure(message, "passing", retries=1) from error
        except TimeoutError:
            pass  # the reply is whole, but the server keeps the stream open
        except Failure as failure:
            if failure.status or not draft.stop:
                raise
        finally:
            draft.flush()
        if not draft.stop:
            raise Failure(f"{self.name}: the stream ended before the reply did", "passing")
        return draft

    def _pause(self, failure: Failure, retried: int) -> float:
        """Seconds until the next try. Raises the failure when there is to be none."""
        if failure.limit:
            self._named_limit = failure.limit
        elif failure.fault == "passing" and not self._target.told.window:
            self._probe_due = -math.inf  # it may have been down or loading when it was asked
        if retried >= min(self._provider.endpoint.retries, failure.retries):
            raise failure
        if failure.wait is not None:
            return failure.wait
        first = 1.0 if failure.fault == "rate_limit" else 0.25
        return round(min(first * 2.0**retried, 30) * random.uniform(1, 1.25), 2)

    def _learn(self, draft: Draft, concessions: Concessions, emit: Emit) -> None:
        """From a request that passed; a concession that did not help is not kept."""
        for text in concessions.warnings:
            emit(warning(text))
        self._concessions = concessions._replace(warnings=())
        if draft.usage and draft.usage.input > (self._named_limit or math.inf):
            self._named_limit = None
        if self._target.told.may_change and not self._target.told.window:
            self._probe_due = -math.inf  # the model is loaded now, so its window can be seen

    def _finish(self, draft: Draft, request: Request, emit: Emit) -> AssistantMessage:
        if draft.usage and draft.usage.cost is None and self._provider.preset.hosted:
            cost = catalogue.cost(
                self._provider.preset.name, self._target.model, draft.usage, draft.billing
            )
            draft.usage = draft.usage.model_copy(update={"cost": cost})
        ids = {call.id for m in request.messages if m.role == "assistant" for call in m.calls}
        message = draft.message(self.name, ids)
        if not (message.calls or message.text.strip()):
            raise ModelError(f"{self.name} gave an empty reply: {_why_empty(message)}")
        if draft.may_truncate and draft.usage and 0 < draft.usage.input < _fewest_tokens(request):
            cut = f"{self.name} read only {draft.usage.input} tokens of the conversation"
            emit(warning(f'{cut}; set api = "ollama" on the endpoint, or {_LARGER_WINDOW}'))
        return message


def _why_empty(message: AssistantMessage) -> str:
    if message.stop == "refused":
        return "the provider refused to answer; reword the request, or choose another model"
    if message.stop == "length":
        return f"it ran out of tokens; raise caps.max_output, lower the effort, or {_LARGER_WINDOW}"
    return (
        "the server may have dropped a faulty tool call or cut the prompt; "
        f"try again, choose a model that is better with tools, or {_LARGER_WINDOW}"
    )


def _fewest_tokens(request: Request) -> int:
    texts = (m.content if m.role == "user" else m.text for m in request.messages)
    return (len(request.system) + sum(map(len, texts))) // 8
