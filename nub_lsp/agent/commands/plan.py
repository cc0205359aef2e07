"""`/plan` saves the answer of a turn that changes nothing, and `/approve` carries it out."""

from dataclasses import replace
from pathlib import Path

from nub_lsp.agent import plans
from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.turn.loop import run_turn
from nub_lsp.agent.turn.turn import prepare
from nub_lsp.config.places import real
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import NubError, StorageError, UsageError
from nub_lsp.core.events import Notice, PlanReady
from nub_lsp.session import history
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

MAX_PLAN_CHARACTERS = 200_000
PLANNING = """\
Plan what the user asks for, and change nothing in this turn. You may read, search and run \
commands that only read. Ask if a choice is theirs. End with the whole plan in Markdown, and \
nothing else: the steps, the files of each, and how to check the result. It is saved for the user \
to edit and approve."""
EARLIER_PLAN = "This is the plan that awaits approval, with any edits of the user's:"
APPROVED = """\
The user approved this plan, so you may change files again. Carry it out. They may have edited it: \
where it differs from what you wrote, this text counts."""


async def _plan(agent: Agent, request: str) -> str:
    if not request.strip():
        agent.inbox.settle(agent.progress.request_id)
        raise UsageError("say what to plan, as in /plan add a --dry-run flag")
    project = agent.folder.project
    session = agent.session
    instructions = PLANNING
    if earlier := plans.awaiting_approval(project, session):
        instructions += f"\n{EARLIER_PLAN}\n{fenced(await _read(agent, earlier), 'markdown')}"
    turn = await prepare(agent, read_only=True)
    await run_turn(turn, _submission(agent, f"/plan {request}", instructions))

    plan = history.messages(session.branch)[-1].text.strip()
    last_request = history.last_request(session.branch)
    if not (plan and last_request):
        raise NubError("the model gave no plan; ask again with /plan")
    file = plans.file_for(project, session, last_request)
    try:
        private_folder(file.parent)
        write_file(file, f"{plan}\n".encode(), 0o600)
    except OSError as error:
        raise StorageError(f"cannot save the plan in {file}: {error.strerror}") from error
    agent.emit(PlanReady(path=str(file)))
    name = project.name_of(file)
    agent.emit(Notice(text=f"the plan is in {name}; edit it if you wish, then /approve"))
    return ""


async def _approve(agent: Agent, remark: str) -> str:
    file = plans.latest(agent.folder.project, agent.session)
    if file is None:
        raise UsageError("there is no plan to approve; make one with /plan PROMPT")
    if not file.is_file():
        raise UsageError(f"the plan in {file} is gone; put it back, or make another with /plan")
    plan = await _read(agent, file)
    if not plan.strip():
        raise UsageError(f"{file} is empty; write the plan there, or make another with /plan")
    turn = await prepare(agent)
    if turn.settings.is_read_only:
        raise UsageError("the plan profile changes nothing; send /profile default, then /approve")
    instructions = f"{APPROVED}\n{fenced(plan, 'markdown')}"
    await run_turn(turn, _submission(agent, f"/approve {remark}".strip(), instructions))
    return ""


def _submission(agent: Agent, text: str, instructions: str) -> Submission:
    """Return what the user sent, with its attachments, and with instructions for the model."""
    sent = agent.inbox.in_hand(agent.progress.request_id) or Submission(
        text, id=agent.progress.request_id
    )
    return replace(sent, text=text, instructions=instructions)


async def _read(agent: Agent, file: Path) -> str:
    """Return a plan as its buffer reads, or else its file."""
    if not real(file).is_relative_to(real(agent.folder.project.records)):
        raise UsageError(f"{file} is a link to elsewhere; put the plan's text in its place")
    text = await agent.folder.files.read(real(file)) or ""
    if len(text) > MAX_PLAN_CHARACTERS:
        raise UsageError(f"{file} is over {MAX_PLAN_CHARACTERS:,} characters; shorten it")
    return text


COMMANDS = (
    Command(
        "/plan PROMPT",
        "have a plan made, with nothing changed",
        _plan,
        is_replaceable=True,
        is_message=True,
    ),
    Command(
        "/approve [REMARK]",
        "carry out the plan, as it reads now",
        _approve,
        is_replaceable=True,
        is_message=True,
    ),
)
