"""The tools that nub brings, in the order that the model sees them."""

from collections.abc import Collection

from nub_lsp.tools.base import Action, Tool
from nub_lsp.tools.bash import Bash
from nub_lsp.tools.delete import Delete
from nub_lsp.tools.diagnostics import Diagnostics
from nub_lsp.tools.edit import Edit
from nub_lsp.tools.fetch import Fetch
from nub_lsp.tools.glob import Glob
from nub_lsp.tools.grep import Grep
from nub_lsp.tools.job import WatchJob
from nub_lsp.tools.move import Move
from nub_lsp.tools.question import Question
from nub_lsp.tools.read import Read
from nub_lsp.tools.read_skill import ReadSkill
from nub_lsp.tools.symbols.tool import Symbol
from nub_lsp.tools.task import Task
from nub_lsp.tools.todo import SetTodos
from nub_lsp.tools.write import Write

_PATCH = "apply_patch"


def built_in_tools(with_skills: bool) -> dict[str, Tool]:
    tools = _tools_of(Read, Glob, Grep, Write, Edit, Move, Delete)
    tools[_PATCH] = Tool(lambda: _patch_tool().spec(), lambda given: _patch_tool().parse(given))
    tools |= _tools_of(Bash, WatchJob, Fetch, Diagnostics, Symbol, SetTodos, Question, Task)
    if with_skills:
        tools |= _tools_of(ReadSkill)
    return tools


def unlisted_tools(kept: Collection[str], takes_patches: bool) -> frozenset[str]:
    """Name the tools that the model is not shown: `apply_patch`, or those that it stands for.

    A call to one still runs, as a model imitates the calls that another made in the same session.
    """
    replaced = frozenset((Edit.tool, Write.tool, Move.tool, Delete.tool))
    if _PATCH not in kept or replaced.isdisjoint(kept):
        return frozenset()
    return replaced if takes_patches else frozenset((_PATCH,))


def _tools_of(*actions: type[Action]) -> dict[str, Tool]:
    return {action.tool: Tool.of(action) for action in actions}


def _patch_tool() -> Tool:
    from nub_lsp.tools.apply_patch import ApplyPatch  # most models are never shown it

    return Tool.of(ApplyPatch)
