"""A session's profile, model and effort, for a front end that shows them as menus."""

from collections.abc import Iterable
from typing import NamedTuple

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.session_choices import DEFAULT_EFFORT
from nub_lsp.config.settings import Settings
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.model.connect import EFFORTS, NoModelError

LEVELS = (DEFAULT_EFFORT, *EFFORTS)


class Choice(NamedTuple):
    current: str
    offered: tuple[str, ...]  # the current one among them

    @classmethod
    def of(cls, current: str, offered: Iterable[str]) -> "Choice":
        return cls(current, tuple(dict.fromkeys([*offered, current])))


class Choices(NamedTuple):
    profile: Choice
    model: Choice | None  # None until its endpoint is approved and answers
    effort: Choice


async def choices_of(agent: Agent) -> Choices:
    """Return them without asking the user anything. Raise NoModelError if none is set up."""
    trusted = await agent.configuration()
    settings = trusted.settings
    return Choices(
        profile=Choice.of(settings.profile_name, settings.profiles),
        model=None if trusted.endpoint_withheld else await _model_choice(agent, settings),
        effort=Choice.of(settings.effort or DEFAULT_EFFORT, LEVELS),
    )


async def choose(agent: Agent, setting: str, value: str) -> None:
    """Change the `profile`, `model` or `effort` from the next turn on, even while one runs."""
    if setting == "effort":
        check_effort(value)
    if setting == "profile":
        await agent.folder.configuration(agent.flags._replace(profile=value))  # it must exist
    if agent.turn:
        agent.choices.choose(**{setting: value})
        return
    agent.claim()
    try:
        agent.choices.choose(**{setting: value})
    finally:
        agent.session.release()


def check_effort(level: str) -> None:
    if level not in LEVELS:
        raise UsageError(f'"{level}" is no reasoning effort; use one of {", ".join(LEVELS)}')


async def _model_choice(agent: Agent, settings: Settings) -> Choice | None:
    try:
        model = await agent.runtime.models.get(settings.model, settings, lambda _: None)
    except NoModelError:
        raise
    except NubError:  # the next turn says what is wrong
        return None
    return Choice.of(model.name, await agent.runtime.models.listed(settings))
