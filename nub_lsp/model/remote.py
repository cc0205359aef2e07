"""A model behind an HTTP API: one whole reply for each request, whatever goes wrong on the way."""

import asyncio
import math
import random
import time
from contextlib import aclosing
from typing import Literal

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ModelError
from nub_lsp.core.events import Emit, Notice, Retrying, warning
from nub_lsp.core.messages import AssistantMessage, Usage
from nub_lsp.core.ports import Capabilities, Request
from nub_lsp.model import catalogue, refused_features
from nub_lsp.model.acceptance import LARGER_WINDOW, PrintedCall, accept
from nub_lsp.model.apis import api_named
from nub_lsp.model.apis.target import ServedLimits, Target
from nub_lsp.model.attempts import Negotiation, RequestWriter
from nub_lsp.model.draft import Aborted, Draft
from nub_lsp.model.faults import NO_TOOLS, Failure, classify
from nub_lsp.model.http import Http
from nub_lsp.model.probe import probe
from nub_lsp.model.provider import Provider
from nub_lsp.model.refusals import Attempt

_PROBE_LIFETIME = 10.0  # seconds, for a server whose window the user may change
_TRAILER_SECONDS = 1.0  # for the usage, which follows the end of a reply


class RemoteModel:
    """The `Model` port over HTTP. Sessions with the same settings share one."""

    def __init__(self, provider: Provider, model: str, effort: str | None) -> None:
        self.name = f"{provider.name}/{model}"
        self._provider = provider
        endpoint = provider.endpoint
        # Other settings make other requests, so what was learnt holds only for these.
        settings = provider.api, endpoint.caps.max_output, endpoint.body, endpoint.omit, effort
        self._refusals_file = refused_features.file_for(provider.address, model, settings)
        refused = refused_features.load(self._refusals_file)
        self._target = Target(
            model, provider.preset, endpoint.caps, effort, ServedLimits(), refused
        )
        self._http = Http(provider)
        self._writer = RequestWriter(provider, self.name)
        self._said: set[str] = set()
        self._probe_due = -math.inf
        self._named_limit: int | None = None  # by an overflow

    async def capabilities(self) -> Capabilities:
        """Return the model's limits, from the configuration, the server and the catalogue."""
        if time.monotonic() >= self._probe_due:
            served = await probe(self._http, self._provider, self._target.model)
            if served.window or not self._target.served.window:  # a busy server may not answer
                self._target = self._target._replace(served=served)
            lifetime = _PROBE_LIFETIME if self._target.served.may_change else math.inf
            self._probe_due = time.monotonic() + lifetime
        caps = self._target.caps
        served = self._target.served
        window = min(
            filter(None, (caps.max_context, served.window, self._named_limit)), default=None
        )
        if not (window or served.may_change):  # a local server seldom loads the whole window
            window = catalogue.window(self._provider.preset.name, self._target.model)
        if window and not caps.max_context:
            limit = catalogue.input_limit(self._provider.preset.name, self._target.model)
            window = min(window, limit or window)
        return Capabilities(
            max_context=window,
            served_context=served.window,
            max_output=caps.max_output or served.max_output,
            images=served.images if caps.images is None else caps.images,
            patch=self._target.is_trained_on_patches if caps.patch is None else caps.patch,
        )

    async def reply(self, request: Request, emit: Emit) -> AssistantMessage:
        """Return one whole reply. Adapt a refused request, and retry after a passing fault."""
        sees_images = (await self.capabilities()).images is not False
        if request.tools and self._target.served.tools is False:
            raise ModelError(f"{self.name} does not support tools; {NO_TOOLS}")
        negotiation = Negotiation(self._writer, self._target, request, sees_images)
        tries = 0  # that the user was told of
        retried = 0  # times that the same request was sent again
        while True:
            draft = api_named(negotiation.attempt.api).reader(emit)
            try:
                await self._stream(negotiation.attempt, draft)
                accept(draft, request, self.name)
                break
            except Failure as failure:
                failure.usage = self._priced(draft)
                if negotiation.adapt(failure):
                    if not (draft.text or draft.reasoning or draft.usage):
                        continue  # nothing was shown, so there is nothing to take back
                    seconds = 0.0
                else:
                    _add_first_refusal(failure, negotiation)
                    seconds = self._pause(failure, retried)
                    retried += 1
                if isinstance(failure, PrintedCall):
                    negotiation.add(failure.correction)
                tries += 1
                emit(
                    Retrying(
                        reason=str(failure), attempt=tries, seconds=seconds, usage=failure.usage
                    )
                )
            await asyncio.sleep(seconds)
        self._learn(draft, negotiation, emit)
        return self._finish(draft, request, emit)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _stream(self, attempt: Attempt, draft: Draft) -> None:
        events = self._http.stream(api_named(attempt.api).path, attempt.body)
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
            problem = f"the answer is not that of the {attempt.api} API"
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

    def _pause(self, failure: Failure, retried: int) -> float:
        """Return the seconds until the next try, or raise the failure if there is to be none."""
        if failure.limit:
            self._named_limit = failure.limit
        elif failure.fault == "passing" and not self._target.served.window:
            self._probe_due = -math.inf  # it may have been down or loading when it was asked
        if retried >= min(self._provider.endpoint.retries, failure.retries):
            raise failure
        if failure.wait is not None:
            return failure.wait
        first = 1.0 if failure.fault == "rate_limit" else 0.25
        return round(min(first * 2.0**retried, 30) * random.uniform(1, 1.25), 2)

    def _learn(self, draft: Draft, negotiation: Negotiation, emit: Emit) -> None:
        """Keep the changes that made a request pass, and tell the user of each once."""
        refused = negotiation.attempt.refused
        for lesson, failure in negotiation.lessons:
            if lesson.says and (lesson.says not in self._said or "images" in lesson.changes):
                self._said.add(lesson.says)
                level: Literal["info", "warning"] = "warning" if lesson.is_loss else "info"
                emit(Notice(level=level, text=f"{lesson.says}. {failure}"))
        if negotiation.lessons:
            refused_features.save(self._refusals_file, refused)
        if draft.stop == "length":  # the credit may have grown, or the server's default is small
            lacked_cap = bool(draft.calls) and not negotiation.attempt.cap_name
            changes = {"affordable_output": None, "needs_cap": refused.needs_cap or lacked_cap}
            refused = refused.model_copy(update=changes)
        self._target = self._target._replace(refused=refused)
        if draft.usage and draft.usage.input > (self._named_limit or math.inf):
            self._named_limit = None
        if self._target.served.may_change and not self._target.served.window:
            self._probe_due = -math.inf  # the model is loaded now, so its window can be seen

    def _priced(self, draft: Draft) -> Usage | None:
        """Return the reply's usage, with the catalogue's cost if the provider reported none."""
        usage = draft.usage
        preset = self._provider.preset
        if not usage or usage.cost is not None or not preset.hosted:
            return usage
        cost = catalogue.cost(preset.name, self._target.model, usage, draft.billing)
        return usage.model_copy(update={"cost": cost})

    def _finish(self, draft: Draft, request: Request, emit: Emit) -> AssistantMessage:
        draft.usage = self._priced(draft)
        ids = {call.id for m in request.messages if m.role == "assistant" for call in m.calls}
        message = draft.message(self.name, ids)
        if draft.stop == "unknown":
            reason = one_line(draft.stop_reason)
            emit(warning(f"{self.name} stopped for a reason that nub does not know: {reason}"))
        if draft.may_truncate and draft.usage and 0 < draft.usage.input < _fewest_tokens(request):
            cut = f"{self.name} read only {draft.usage.input} tokens of the conversation"
            emit(warning(f'{cut}; set api = "ollama" on the endpoint, or {LARGER_WINDOW}'))
        return message


def _add_first_refusal(failure: Failure, negotiation: Negotiation) -> None:
    """Name the refusal that led to another API, since the last error alone would mislead."""
    for lesson, cause in negotiation.lessons:
        if "api" in lesson.changes and str(cause) != str(failure):
            failure.args = (f"{failure}\nnub had {lesson.says}, after this: {cause}",)


def _fewest_tokens(request: Request) -> int:
    """Return a count of tokens that the request is sure to exceed."""
    texts = (m.content if m.role == "user" else m.text for m in request.messages)
    return (len(request.system) + sum(map(len, texts))) // 8
