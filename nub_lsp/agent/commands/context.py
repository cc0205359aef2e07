"""Commands for what the model is given."""

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command
from nub_lsp.agent.output import Output, Table
from nub_lsp.agent.setup_report import report_on_setup
from nub_lsp.agent.turn.compaction import compact
from nub_lsp.agent.turn.setup import build_setup, check_map
from nub_lsp.agent.turn.turn import prepare
from nub_lsp.context.tokens import Calibration, guess, guess_message, guess_tools
from nub_lsp.core.display import counted
from nub_lsp.core.errors import ModelError, UsageError
from nub_lsp.core.ports import Capabilities
from nub_lsp.session import history


async def _compact(agent: Agent, focus: str) -> str:
    session = agent.session
    agent.claim()
    if not (live := history.live_nodes(session.branch)[1]):
        return "nothing to compact"
    report = await compact(await prepare(agent), len(live), focus)
    agent.context_use = None
    return report


async def _context(agent: Agent, _: str) -> Output:
    project, session = agent.folder.project, agent.session
    settings = (await agent.configuration()).settings
    name, capabilities = "none", Capabilities()
    try:
        settings = await agent.trusted_settings()
        model = await agent.model(settings, settings.model)
        name, capabilities = model.name, await model.capabilities()
    except (UsageError, ModelError) as error:
        agent.warn(str(error))
    prompt_setup = await build_setup(agent, settings)
    await check_map(project, settings, prompt_setup, agent.warn)

    tools, messages = prompt_setup.setup_for(session).tools, history.messages(session.branch)
    sizes = [(part, guess(text), "") for part, text in prompt_setup.parts.items()]
    sizes.append(("tools", guess_tools(tools), ", ".join(tool.name for tool in tools)))
    sizes.append(("history", sum(map(guess_message, messages)), counted(len(messages), "message")))
    sizes.append(("total", sum(size for _, size, _ in sizes), ""))
    notes = {
        "skills index": ", ".join(n for n, each in prompt_setup.skills.items() if each.for_model)
    }
    calibration = Calibration(name)
    rows = [
        (part, f"{calibration.tokens(size):>6} tokens", notes.get(part, note))
        for part, size, note in sizes
    ]
    facts = {
        "model": name,
        "profile": settings.profile_name,
        "max_context": capabilities.max_context,
        "served context": capabilities.served_context,
        "max_output": capabilities.max_output,
        "images": capabilities.images,
        "calibration": f"estimates × {calibration.ratio:g}",
    }
    words: dict[object, str] = {None: "unknown", True: "yes", False: "no"}
    described = [(name, words.get(value, str(value))) for name, value in facts.items()]
    entries = await report_on_setup(agent, settings)
    if not entries:
        return [Table(rows), "", Table(described)]
    taken_from = Table([(each.verdict, each.source, each.text) for each in entries])
    return [Table(rows), "", Table(described), "", taken_from]


COMMANDS = (
    Command("/compact [FOCUS]", "replace the conversation with a summary", _compact),
    Command("/context", "show what the model is given, in tokens", _context, only_shows=True),
)
