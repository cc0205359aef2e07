"""Commands that choose the model and the profile."""

import os

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.commands.base import Command, choose
from nub_lsp.agent.output import Output, Table
from nub_lsp.config.schema import Profile
from nub_lsp.core.errors import NubError
from nub_lsp.model.connect import list_models


async def _models(agent: Agent, _: str) -> str:
    return "\n".join(await _available(agent))


async def _model(agent: Agent, name: str) -> str:
    if not name:
        names = await _available(agent)
        if not agent.user.can_answer:
            return "\n".join([*names, "choose one with /model NAME"])
        title = f"Choose a model (now {agent.model_name or 'none'})"
        name = await choose(agent, title, names) or ""
        if not name:
            return "the model is unchanged"
    model = await agent.model(await agent.trusted_settings(), name)
    agent.choose(model=name)
    agent.model_name = model.name
    return f"model: {model.name}, for this session; `model` in the configuration sets the default"


async def _available(agent: Agent) -> list[str]:
    settings = await agent.trusted_settings()
    if names := await list_models(settings.endpoints, os.environ, agent.warn):
        return names
    model = await agent.model(settings, settings.model)  # with none, this says what to do
    raise NubError(f"no endpoint lists its models; {model.name} is the one in use")


async def _profile(agent: Agent, name: str) -> Output:
    flags = agent.flags._replace(profile=name) if name else agent.flags
    settings = (await agent.folder.configuration(flags)).settings
    if name:
        agent.choose(profile=name)
        return f"profile: {name} ({_describe(settings.profile)})"
    rows = [
        (each, _describe(profile) + ("  ← current" if each == settings.profile_name else ""))
        for each, profile in settings.profiles.items()
    ]
    return Table(rows)


def _describe(profile: Profile) -> str:
    lists = {"tools": profile.tools, "mcp": profile.mcp, "skills": profile.skills}
    said = [f"{k}: {', '.join(names) or 'none'}" for k, names in lists.items() if names is not None]
    if profile.model:
        said.append(f"model: {profile.model}")
    if profile.permissions:
        said.append("its own permissions")
    return "; ".join(said) or "everything"


COMMANDS = (
    Command("/model [NAME]", "change the model for this session", _model),
    Command("/models", "list the models on offer", _models),
    Command("/profile [NAME]", "list the profiles, or change to one", _profile),
)
