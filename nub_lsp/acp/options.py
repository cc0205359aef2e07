"""Describes a session's profile, model, effort, commands and usage in the protocol's terms."""

from collections.abc import Iterable

from nub_lsp.agent.api import Choice, Choices, State, Submission
from nub_lsp.core.errors import UsageError
from nub_lsp.core.messages import Usage
from nub_lsp.core.record import Json

# A client's thread is one session for life, and the client has its own list of them.
SESSION_COMMANDS = ("new", "clear", "sessions")
SETTING_BY_OPTION = {"mode": "profile", "model": "model", "effort": "effort"}


def modes(choices: Choices) -> Json:
    available = [{"id": name, "name": name} for name in choices.profile.offered]
    return {"currentModeId": choices.profile.current, "availableModes": available}


def config_options(choices: Choices) -> list[Json]:
    options = [_option("mode", "Profile", "mode", choices.profile)]
    if choices.model:
        options.append(_option("model", "Model", "model", choices.model))
    return [*options, _option("effort", "Effort", "thought_level", choices.effort)]


def _option(option_id: str, name: str, category: str, choice: Choice) -> Json:
    label = "" if option_id == "model" else f"{name}: "  # or two menus would read only `default`
    return {
        "id": option_id,
        "name": name,
        "category": category,
        "type": "select",
        "currentValue": choice.current,
        "options": [{"value": each, "name": label + each} for each in choice.offered],
    }


def commands_update(listing: Iterable[tuple[str, str]]) -> Json:
    commands = []
    for usage, description in listing:
        name, _, hint = usage.removeprefix("/").partition(" ")
        if name not in SESSION_COMMANDS:
            takes = {"hint": hint} if hint else None
            commands.append({"name": name, "description": description, "input": takes})
    return {"sessionUpdate": "available_commands_update", "availableCommands": commands}


def refuse_other_sessions(submission: Submission) -> None:
    """Raise an error for a command that would lead away from the thread's session."""
    if submission.command and submission.command.name in SESSION_COMMANDS:
        raise UsageError("start or open another session in your editor's own list of them")
    if submission.text.lower().split()[:2] == ["/tasks", "open"]:
        raise UsageError("this editor cannot open a task's session; use /tasks show")


def usage_update(state: State) -> Json:
    """Return the context's fill and the cost. The size is required, so an unknown one is 0."""
    update: Json = {"sessionUpdate": "usage_update", "used": 0, "size": 0}
    if state.context:
        update |= {"used": state.context.tokens, "size": state.context.window or 0}
    if state.usage.cost is not None:
        update["cost"] = {"amount": state.usage.cost, "currency": "USD"}
    return update


def usage_between(before: Usage, after: Usage) -> Json:
    sent = after.input - before.input
    received = after.output - before.output
    return {
        "totalTokens": sent + received,
        "inputTokens": sent,
        "outputTokens": received,
        "cachedReadTokens": after.cache_read - before.cache_read,
    }
