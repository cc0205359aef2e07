"""What runs beside the session that the user looks at, in the words that front ends show."""

from typing import TYPE_CHECKING

from nub_lsp.core.display import one_line
from nub_lsp.core.events import Event, ParallelWork, WorkAction, WorkStatus
from nub_lsp.core.messages import Usage

if TYPE_CHECKING:
    from nub_lsp.agent.agent import Agent
    from nub_lsp.agent.runtime import Runtime

THINKING = "thinking"
CHANGING_EVENTS = frozenset(("turnStarted", "toolStarted", "toolEnded", "turnEnded", "prompt"))
"""The types of event after which an agent's activity may differ."""


def doing_after(event: Event) -> str:
    return event.summary if event.type == "toolStarted" else THINKING


def running_in(runtime: "Runtime") -> tuple[ParallelWork, ...]:
    """Return the sessions and subagents that have a turn. `TaskList` lists the tasks."""
    agents = runtime.agents.values()
    return tuple(_of_agent(each) for each in agents if each.turn and each.role.kind != "task")


def running_beside(runtime: "Runtime", session_id: str) -> tuple[ParallelWork, ...]:
    return tuple(each for each in running_in(runtime) if each.session_id != session_id)


def status_of_running(agent: "Agent") -> WorkStatus:
    prompt = agent.runtime.prompts.pending
    is_asking = prompt and agent.id in (prompt.session_id, prompt.asker_id)
    return "waiting" if is_asking else "running"


def _of_agent(agent: "Agent") -> ParallelWork:
    return described(
        ParallelWork(
            key=agent.id,
            kind=agent.role.kind,
            session_id=agent.id,
            parent_id=agent.parent_id,
            title=agent.role.label or agent.session.title or "a new session",
            status=status_of_running(agent),
            doing=agent.progress.doing,
            model=agent.model_name,
            usage=agent.session.usage,
            actions=("open", "stop"),
        )
    )


def actions_for_task(status: WorkStatus) -> tuple[WorkAction, ...]:
    match status:
        case "running" | "waiting":
            return "open", "stop"
        case "ready":
            return "show", "apply", "open", "drop"
        case "failed":
            return "show", "redo", "open", "drop"
    return "open", "drop"


def described(work: ParallelWork) -> ParallelWork:
    """Fill in the words that front ends show."""
    name = f"task {work.number}" if work.number else work.kind
    state: str = work.status
    if work.status == "waiting":
        state = "waiting for your answer"
    elif work.doing:
        state = f"{state}: {one_line(work.doing, 60)}"
    summary = " · ".join(filter(None, (state, _spent(work.usage))))
    line = f"{name}: {one_line(work.title, 50)} · {summary}"
    return work.model_copy(update={"summary": summary, "line": line})


def _spent(usage: Usage) -> str:
    if usage.cost is not None:
        return f"${usage.cost:.4f}"
    tokens = usage.input + usage.output
    return f"{tokens:,} tokens" if tokens else ""
