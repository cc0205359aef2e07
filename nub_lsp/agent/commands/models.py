"""Commands that choose the model, the profile and the effort."""

import os

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.choices import LEVELS, check_effort
from nub_lsp.agent.commands.base import Command, choose
from nub_lsp.agent.output import Output, Table
from nub_lsp.agent.session_choices import DEFAULT_EFFORT
from nub_lsp.config.endpoint import Endpoint
from nub_lsp.config.schema import Profile
from nub_lsp.config.settings import Settings
from nub_lsp.core.errors import NubError
from nub_lsp.core.events import warning
from nub_lsp.core.spelling import nearest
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
    settings = await agent.trusted_settings()
    model = await agent.model(settings, name)
    await _warn_if_unlisted(agent, settings, model.name)
    agent.choices.choose(model=name)
    agent.model_name = model.name
    return f"model: {model.name}, for this session; `model` in the configuration sets the default"


async def _warn_if_unlisted(agent: Agent, settings: Settings, name: str) -> None:
    """Only warn, as endpoints also serve aliases and models that they do not list."""
    endpoint_name = name.partition("/")[0]
    configured = [each for each in settings.endpoints if each.name == endpoint_name]
    endpoints = configured or [Endpoint(name=endpoint_name)]
    listed = await list_models(endpoints, os.environ, lambda _: None)
    if listed and name not in listed and f"{name}:latest" not in listed:
        hint = f"the nearest is {nearest(name, listed)}, and /models lists them all"
        agent.emit(warning(f"the endpoint does not list {name}; {hint}"))


async def _effort(agent: Agent, level: str) -> str:
    if not level:
        current = (await agent.configuration()).settings.effort or DEFAULT_EFFORT
        if not agent.user.can_answer:
            return f"effort: {current}; choose with /effort {'|'.join(LEVELS)}"
        level = await choose(agent, f"Choose an effort (now {current})", LEVELS) or ""
        if not level:
            return "the effort is unchanged"
    level = level.lower()
    check_effort(level)
    agent.choices.choose(effort=level)
    agent.settings = (await agent.configuration()).settings
    return f"effort: {level}, for this session; `effort` in the configuration sets the default"


async def _available(agent: Agent) -> list[str]:
    settings = await agent.trusted_settings()
    faults: list[str] = []
    try:
        if names := await list_models(settings.endpoints, os.environ, faults.append):
            return names
        model = await agent.model(settings, settings.model)  # with none, this says what to do
    except NubError as error:
        faults = [fault for fault in faults if fault != str(error)]
        raise
    finally:
        for fault in faults:
            agent.warn(fault)
    raise NubError(f"no endpoint lists its models; {model.name} is the one in use")


async def _profile(agent: Agent, name: str) -> Output:
    flags = agent.flags._replace(profile=name) if name else agent.flags
    settings = (await agent.folder.configuration(flags)).settings
    if name:
        agent.choices.choose(profile=name)
        agent.settings = settings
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
    Command("/model [NAME]", "choose the model for this session", _model),
    Command("/models", "list the models on offer", _models, only_shows=True),
    Command("/profile [NAME]", "list the profiles, or choose one", _profile, only_shows=True),
    Command("/effort [LEVEL]", "choose how hard the model reasons", _effort, is_replaceable=True),
)
