"""All that a front end shows, and the words for it."""

from typing import TYPE_CHECKING, Literal, TypeVar

from pydantic import Field

from nub_lsp.agent import plans
from nub_lsp.agent.context_use import ContextUse, context_use_of
from nub_lsp.agent.parallel.overview import running_beside
from nub_lsp.config.settings import FULL_PROFILE
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.events import ChangedFile, ParallelWork, Queued
from nub_lsp.core.messages import Message, Todo, Usage
from nub_lsp.core.prompt import Prompt
from nub_lsp.core.record import Record, Text
from nub_lsp.session import history, retrying

if TYPE_CHECKING:
    from nub_lsp.agent.agent import Agent

Status = Literal["idle", "running", "waiting"]
TODO_MARKS = {"pending": "☐", "in_progress": "◐", "done": "☑"}


T = TypeVar("T")


class Completion(Record):
    replaces: Text = Field(description="The end of the input, which `text` takes the place of.")
    text: Text
    detail: Text = ""


class HistoryEntry(Record):
    node: str
    message: Message


class SessionInfo(Record):
    id: str
    title: str
    head: str | None


class Queues(Record):
    steer: tuple[Queued, ...]
    follow_up: tuple[Queued, ...]


class State(Record):
    status: Status
    summary: str = Field(description="The status in a few words, such as `running, queued: 1`.")
    activity: str = Field(default="", description="Such as `waiting for the model, 12 s`.")
    can_retry: bool = Field(default=False, description="`/retry` would go on with the last turn.")
    session: SessionInfo
    model: str | None = Field(description="Null until one is chosen.")
    profile: str | None
    effort: str | None = None
    facts: tuple[Text, ...] = Field(
        default=(), description="For a status line: the profile, effort, cost and context's fill."
    )
    usage_summary: Text = Field(default="", description="Such as `12.3k tokens, 75% cached`.")
    auto: bool = Field(default=False, description="`/auto` is on.")
    plan: Text | None = Field(
        default=None, description="The file of a plan that awaits `/approve`."
    )
    queues: Queues
    prompt: Prompt | None = Field(description="The pending one, whichever session asks.")
    todos: tuple[Todo, ...]
    usage: Usage = Field(description="Of the whole session.")
    context: ContextUse | None
    changes: tuple[ChangedFile, ...] = Field(description="nub's changes that are not yet kept.")
    tasks: tuple[ParallelWork, ...] = Field(
        default=(), description="The project's background tasks."
    )
    running: tuple[ParallelWork, ...] = Field(
        default=(), description="Other sessions and subagents."
    )


def state_of(agent: "Agent") -> State:
    session, inbox = agent.session, agent.inbox
    prompt = agent.runtime.prompts.pending
    status: Status = "running" if agent.turn else "idle"
    summary: str = status
    if prompt:
        asked = "permission required" if prompt.kind == "permission" else "question pending"
        if prompt.session_id == agent.id:
            status, summary = "waiting", asked
        else:
            summary += f", {asked} elsewhere"
    if inbox.entries:
        summary += f", queued: {len(inbox.entries)}"
    follow_ups = tuple(entry for entry in inbox.entries if entry.delivery == "followUp")
    context = agent.context_use or context_use_of(session.branch)
    plan = None if agent.turn else plans.awaiting_approval(agent.folder.project, session)
    return State(
        status=status,
        summary=summary,
        activity=agent.progress.activity,
        can_retry=not agent.turn and retrying.can_retry(session),
        session=SessionInfo(id=session.id, title=session.title, head=session.head),
        model=agent.model_name,
        profile=agent.flags.profile,
        effort=_effort_of(agent),
        facts=_facts_of(agent, context),
        usage_summary=_summarise_usage(session.usage),
        auto=agent.is_auto,
        plan=str(plan) if plan else None,
        queues=Queues(steer=tuple(inbox.steering), follow_up=follow_ups),
        prompt=prompt,
        todos=history.todos(session.branch),
        usage=session.usage,
        context=context,
        changes=agent.folder.home.pending.shown.files,
        tasks=agent.folder.home.tasks.overview(),
        running=running_beside(agent.runtime, agent.id),
    )


def _effort_of(agent: "Agent") -> str | None:
    return agent.flags.effort or (agent.settings.effort if agent.settings else None)


def _facts_of(agent: "Agent", context: ContextUse | None) -> tuple[str, ...]:
    facts = ["auto"] if agent.is_auto else []
    profile = agent.flags.profile or (agent.settings and agent.settings.profile_name)
    if profile and profile != FULL_PROFILE:
        facts.append(f"profile: {one_line(profile)}")
    if effort := _effort_of(agent):
        facts.append(f"effort: {one_line(effort)}")
    if cost := describe_cost(agent.session.usage):
        facts.append(cost)
    if context:
        facts.append(describe_context(context))
    return tuple(facts)


def _summarise_usage(usage: Usage) -> str:
    if not usage.input:
        return ""
    cached = usage.cache_read / usage.input
    return f"{_abbreviated(usage.input + usage.output)} tokens, {cached:.0%} cached"


def _abbreviated(number: int) -> str:
    if number < 1_000:
        return str(number)
    if number < 999_950:  # which would be rounded to 1000.0k
        return f"{number / 1e3:.1f}k"
    return f"{number / 1e6:.1f}M"


def page_before(
    entries: list[T], ids: list[str], before: str | None, limit: int
) -> tuple[list[T], bool]:
    """Return the last entries before the one with that id, and whether there are earlier ones."""
    if before and before not in ids:
        raise UsageError(f'"{before}" is not a message of the current branch')
    end = ids.index(before) if before else len(entries)
    start = max(end - limit, 0)
    return entries[start:end], start > 0


def describe_usage(usage: Usage) -> str:
    cost = "" if usage.cost is None else f" cost=${usage.cost:.4f}"
    return f"usage: input={usage.input} output={usage.output} cache_read={usage.cache_read}{cost}"


def describe_cost(usage: Usage) -> str | None:
    if usage.cost is None:
        return None
    return f"${usage.cost:.4f}" if usage.cost < 0.1 else f"${usage.cost:.2f}"


def describe_tokens(usage: Usage) -> str:
    return f"tokens: {usage.input + usage.output} (cached: {usage.cache_read})"


def describe_context(use: ContextUse) -> str:
    if use.window:
        return f"context: {use.tokens * 100 // use.window}%"
    return f"context: {use.tokens} tokens"
