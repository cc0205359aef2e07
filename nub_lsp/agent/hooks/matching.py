"""Decides whether a hook is meant for a call, by its matcher and its `if` rule."""

from pathlib import Path

from nub_lsp.agent.hooks.tool_uses import ToolUse
from nub_lsp.config.hooks import Hook
from nub_lsp.config.imported.rules import translate
from nub_lsp.config.places import Project
from nub_lsp.config.settings import selected
from nub_lsp.policy.effects import Effects
from nub_lsp.policy.imported import covered_by
from nub_lsp.tools.base import Action


def is_for_call(hook: Hook, use: ToolUse, action: Action, project: Project) -> bool:
    if not hook.matches(use.name, *use.other_names):
        return False
    return not hook.only_if or _rule_covers(hook.only_if, use, action, project)


def _rule_covers(rule: str, use: ToolUse, action: Action, project: Project) -> bool:
    """Tell whether a hook's `if` covers a call. In doubt it does, as the hook may guard."""
    try:
        covered = translate(rule, project.root or project.cwd)
    except ValueError:
        return True
    effects = action.effects(project)
    if not use.can_be_changed:  # it stands for one file of several
        effects = Effects(writes=(Path(use.input["file_path"]),))
    tool = use.name if use.name.startswith("mcp__") else action.tool
    is_named = bool(covered.hosts) or selected(tool, covered.tools)
    return is_named or covered_by(covered, effects, project) is not None
