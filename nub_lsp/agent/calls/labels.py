"""Turns what the model wrote into an action, and an action into the label that is shown."""

import json
from collections.abc import Mapping
from functools import cache

from nub_lsp.config.places import Project
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import ToolError
from nub_lsp.core.items import CallEffect
from nub_lsp.core.messages import ToolCall
from nub_lsp.policy.effects import Effects
from nub_lsp.session.nodes import CallLabel
from nub_lsp.tools.base import Action, Tool
from nub_lsp.tools.builtin import built_in_tools


def parse_call(call: ToolCall, tools: Mapping[str, Tool]) -> Action | ToolError:
    """Return the call's action, or the error that tells the model why there is none."""
    if call.name not in tools:
        return ToolError(f'unknown tool "{call.name}"; the tools are: {", ".join(tools)}')
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError) as error:
        return ToolError(f"not run: the arguments are not valid JSON ({error}); send them again")
    if not isinstance(arguments, dict):
        return ToolError("not run: the arguments must be one JSON object")
    try:
        return tools[call.name].parse(arguments)
    except ToolError as error:
        return error


def label_of(name: str, action: Action | ToolError, project: Project) -> CallLabel:
    if isinstance(action, ToolError):
        return CallLabel(title=one_line(name))
    effects = action.effects(project)
    # From the root, so that the label still holds after the project is moved.
    root = project.root or project.cwd
    paths = [
        path.relative_to(root) if path.is_relative_to(root) else path
        for path in (*effects.writes, *effects.reads)
    ]
    title = one_line(f"{name} {action.subject}")
    return CallLabel(
        title=title, effect=_kind_of(effects), paths=tuple(path.as_posix() for path in paths)
    )


def label_of_stored_call(call: ToolCall, project: Project) -> CallLabel:
    """Label a call from a session that was stored without labels."""
    tools = _built_in_tools()
    if call.name not in tools:
        arguments = "" if call.arguments == "{}" else call.arguments
        return CallLabel(title=one_line(f"{call.name} {arguments}"), effect="run")
    return label_of(call.name, parse_call(call, tools), project)


@cache
def _built_in_tools() -> Mapping[str, Tool]:
    return built_in_tools(with_skills=True)


def _kind_of(effects: Effects) -> CallEffect:
    if effects.writes:
        return "edit"
    if effects.may_change or effects.command or effects.waits or effects.delegates:
        return "run"
    if effects.asks:
        return "ask"
    return "read" if effects.reads or effects.host else "none"
