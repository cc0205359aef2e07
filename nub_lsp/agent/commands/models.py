"""Commands that choose the model and the profile."""

import os

from nub_lsp.agent.commands.base import Command, choose, table
from nub_lsp.agent.conversation import Conversation
from nub_lsp.config.schema import Profile
from nub_lsp.core.errors import NubError
from nub_lsp.model.connect import list_models


async def _models(conversation: Conversation, _: str) -> str:
    return "\n".join(await _available(conversation))


async def _model(conversation: Conversation, name: str) -> str:
    if not name:
        names = await _available(conversation)
        if not conversation.host.prompts.can_answer:
            return "\n".join([*names, "choose one with /model NAME"])
        title = f"Choose a model (now {conversation.model_name or 'none'})"
        if not (name := await choose(conversation, title, names) or ""):
            return "the model is unchanged"
    model = await conversation.model(await conversation.trusted_settings(), name)
    conversation.choose(model=name)
    conversation.model_name = model.name
    return f"model: {model.name}, for this session; `model` in the configuration sets the default"


async def _available(conversation: Conversation) -> list[str]:
    settings = await conversation.trusted_settings()
    if names := await list_models(settings.endpoints, os.environ, conversation.warn):
        return names
    model = await conversation.model(settings, settings.model)  # with none, this says what to do
    raise NubError(f"no endpoint lists its models; {model.name} is the one in use")


async def _profile(conversation: Conversation, name: str) -> str:
    flags = conversation.flags._replace(profile=name) if name else conversation.flags
    settings = (await conversation.configuration(flags)).settings
    if name:
        conversation.choose(profile=name)
        return f"profile: {name} ({_describe(settings.profile)})"
    rows = [
        (each, _describe(profile) + "  ← current" * (each == settings.profile_name))
        for each, profile in settings.profiles.items()
    ]
    return table(rows)


def _describe(profile: Profile) -> str:
    lists = {"tools": profile.tools, "mcp": profile.mcp, "skills": profile.skills}
    said = [f"{k}: {', '.join(names) or 'none'}" for k, names in lists.items() if names is not None]
    said += [f"model: {profile.model}"] if profile.model else []
    said += ["its own permissions"] if profile.permissions else []
    return "; ".join(said) or "everything"


COMMANDS = (
    Command("/model [NAME]", "change the model for this session", _model),
    Command("/models", "list the models on offer", _models),
    Command("/profile [NAME]", "list the profiles, or change to one", _profile),
)
