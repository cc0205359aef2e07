"""Commands for what the model is given."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Block, Output, Table
from nub_lsp.agent.setup_report import report_on_setup
from nub_lsp.agent.turn.compaction import compact
from nub_lsp.agent.turn.setup import PromptSetup, build_setup, check_map
from nub_lsp.agent.turn.turn import prepare
from nub_lsp.context.tokens import Calibration, guess, guess_message, guess_tools
from nub_lsp.core.display import counted
from nub_lsp.core.errors import ModelError, UsageError
from nub_lsp.core.ports import Capabilities, Model
from nub_lsp.session import history
from nub_lsp.session.session import Session

_WORDS: dict[object, str] = {None: "unknown", True: "yes", False: "no"}


async def _compact(agent: Agent, focus: str) -> str:
    session = agent.session
    agent.claim()
    if not (live := history.live_nodes(session.branch)[1]):
        return "nothing to compact"
    return await compact(await prepare(agent), len(live), focus)


async def _context(agent: Agent, _: str) -> Output:
    settings = (await agent.configuration()).settings
    model: Model | None = None
    try:
        settings = await agent.trusted_settings()
        model = await agent.model(settings, settings.model)
    except (UsageError, ModelError) as error:
        agent.warn(str(error))
    name = model.name if model else "none"
    capabilities = await model.capabilities() if model else Capabilities()
    setup = await build_setup(agent, settings, takes_patches=capabilities.patch if model else None)
    await check_map(agent.folder.project, settings, setup, agent.warn)

    calibration = Calibration(name)
    facts = {
        "model": name,
        "profile": settings.profile_name,
        "max_context": capabilities.max_context,
        "served context": capabilities.served_context,
        "max_output": capabilities.max_output,
        "images": capabilities.images,
        "calibration": f"estimates × {calibration.ratio:g}",
    }
    described = [(fact, _WORDS.get(value, str(value))) for fact, value in facts.items()]
    blocks: list[Block] = [_sizes(agent.session, setup, calibration), "", Table(described)]
    if entries := await report_on_setup(agent, settings):
        blocks += ["", Table([(each.verdict, each.source, each.text) for each in entries])]
    return blocks


def _sizes(session: Session, setup: PromptSetup, calibration: Calibration) -> Table:
    """Return a row for each part of the next request, and one for their total."""
    tools = setup.setup_for(session).tools
    messages = history.messages(session.branch)
    sizes = {part: guess(text) for part, text in setup.parts.items()}
    sizes["tools"] = guess_tools(tools)
    sizes["history"] = sum(map(guess_message, messages))
    sizes["total"] = sum(sizes.values())
    notes = {
        "skills index": ", ".join(name for name, skill in setup.skills.items() if skill.for_model),
        "tools": ", ".join(tool.name for tool in tools),
        "history": counted(len(messages), "message"),
    }
    rows = [
        (part, f"{calibration.tokens(size):>6} tokens", notes.get(part, ""))
        for part, size in sizes.items()
    ]
    return Table(rows)


COMMANDS = (
    Command("/compact [FOCUS]", "replace the conversation with a summary", _compact),
    Command("/context", "show what the model is given, in tokens", _context, only_shows=True),
)
