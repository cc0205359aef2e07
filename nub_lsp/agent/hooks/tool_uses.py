"""Shows nub's calls as uses of Claude Code's tools, which is what existing hooks expect."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from nub_lsp.config.places import Project, real
from nub_lsp.core.messages import Todo
from nub_lsp.core.record import Json
from nub_lsp.tools.apply_patch import ApplyPatch
from nub_lsp.tools.base import Action, Outcome
from nub_lsp.tools.bash import without_status
from nub_lsp.tools.mcp.tool import RemoteCall
from nub_lsp.tools.todo import SetTodos
from nub_lsp.workspace.text.patch_format import PatchSection
from nub_lsp.workspace.trees import paths_in

_NAMES = {
    "bash": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    "glob": "Glob",
    "grep": "Grep",
    "fetch": "WebFetch",
    "task": "Agent",
    "todo": "TodoWrite",
    "question": "AskUserQuestion",
    "read_skill": "Skill",
}
_OLDER_NAMES = {"Agent": "Task"}
# Claude Code's name for each argument that nub calls something else.
_ARGUMENTS = {
    "bash": {"background": "run_in_background"},
    "read": {"path": "file_path"},
    "write": {"path": "file_path"},
    "edit": {"path": "file_path"},
    "grep": {"output": "output_mode"},
    "todo": {"items": "todos"},
    "task": {"agent": "subagent_type"},
    "read_skill": {"name": "skill"},
}
_MILLISECONDS = 1000  # Claude Code's unit for a command's timeout
_OUTPUT_MODES = {"lines": "content", "files": "files_with_matches", "count": "count"}
MAX_FILES = 100  # of a folder that is moved or deleted, as each costs a run of the hooks


class ToolUse(NamedTuple):
    name: str
    input: Json
    other_names: tuple[str, ...] = ()  # that a matcher may use
    can_be_changed: bool = True  # False if it stands for one file of a larger call
    hides_files: bool = False  # it is a folder with too many files to show one by one


def uses_of(action: Action, project: Project) -> list[ToolUse]:
    """Return the uses that a call stands for. One that changes several files is one for each."""
    if isinstance(action, RemoteCall):
        return [ToolUse(action.name, action.arguments)]
    if isinstance(action, ApplyPatch):
        return [use for section in action.sections for use in _uses_in_patch(section, project)]
    writes = action.effects(project).writes
    # A rename by `symbol` makes its edits in a call of their own.
    if writes and action.tool not in (*_NAMES, "symbol"):
        return _edits_of(writes, action.tool, project)
    name = _NAMES.get(action.tool, action.tool)
    return [ToolUse(name, _input_of(action, project), (_OLDER_NAMES.get(name, name),))]


def _input_of(action: Action, project: Project) -> Json:
    """Return a call's arguments with Claude Code's names, values and units."""
    given = action.model_dump(mode="json", exclude_unset=True)
    if "path" in given:
        given["path"] = os.path.abspath(project.absolute(given["path"]))
    if action.tool == "bash" and "timeout" in given:
        given["timeout"] = round(given["timeout"] * _MILLISECONDS)
    if action.tool == "grep" and "output" in given:
        given["output"] = _OUTPUT_MODES[given["output"]]
    if isinstance(action, SetTodos):
        given["items"] = list(map(_todo_of, action.items))
    theirs = _ARGUMENTS.get(action.tool, {})
    return {theirs.get(key, key): value for key, value in given.items()}


def _todo_of(item: Todo) -> Json:
    status = "completed" if item.status == "done" else item.status
    return {"content": item.text, "status": status, "activeForm": item.text}


def file_of(use: ToolUse) -> Path | None:
    """Return the real path of the file that a use of one of nub's own tools names."""
    name = None if use.name.startswith("mcp__") else use.input.get("file_path")
    return real(Path(name)) if name else None


def has_something_to_look_at(use: ToolUse) -> bool:
    """Tell whether there is something to look at after a call. A deleted file is not formatted."""
    return use.can_be_changed or os.path.isfile(use.input["file_path"])


def with_input(action: Action, new_input: Json) -> Action:
    """Return the call with the input that a hook gave it. Raise ValueError if that is not valid."""
    if isinstance(action, RemoteCall):
        return action.model_copy(update={"arguments": new_input})
    ours = {theirs: key for key, theirs in _ARGUMENTS.get(action.tool, {}).items()}
    renamed = {ours.get(key, key): value for key, value in new_input.items()}
    given = {key: value for key, value in renamed.items() if key in type(action).model_fields}
    if action.tool == "bash" and isinstance(given.get("timeout"), int | float):
        given["timeout"] /= _MILLISECONDS
    return type(action).model_validate(given)


def response_to(use: ToolUse, outcome: Outcome) -> Json:
    if use.name == "Bash":
        output = without_status(outcome.text)
        return {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
    response = {"success": True, "content": outcome.text}
    if "file_path" in use.input:
        response["filePath"] = use.input["file_path"]
    return response


def _uses_in_patch(section: PatchSection, project: Project) -> list[ToolUse]:
    """Show an added file as a write, and any other as an edit of the lines that change."""
    paths = [project.absolute(name) for name in (section.path, section.move_to) if name]
    if section.kind == "Add":
        shown = {"file_path": os.path.abspath(paths[0]), "content": section.content}
        return [ToolUse("Write", shown, (ApplyPatch.tool,), can_be_changed=False)]
    lines = [line for chunk in section.chunks for line in chunk.lines]
    old = "\n".join(line[1:] for line in lines if line.startswith("-"))
    new = "\n".join(line[1:] for line in lines if line.startswith("+"))
    return [_edit_of(path, ApplyPatch.tool, old, new) for path in paths]


def _edits_of(paths: Iterable[Path], tool: str, project: Project) -> list[ToolUse]:
    """Show each path as an edit, and so each file in a folder, as a hook may guard one of them."""
    uses = {}
    for path in paths:
        inside = paths_in(path)[1:] if project.contains(real(path)) else []
        files = [each for each in inside if not os.path.isdir(each)]
        is_too_large = len(files) > MAX_FILES
        uses[path] = _edit_of(path, tool)._replace(hides_files=is_too_large)
        if not is_too_large:
            uses |= {file: _edit_of(file, tool) for file in files}
    return list(uses.values())


def _edit_of(path: Path, tool: str, old: str = "", new: str = "") -> ToolUse:
    """Show one file of a patch, move, deletion or rename as an edit."""
    shown = {"file_path": os.path.abspath(path), "old_string": old, "new_string": new}
    return ToolUse("Edit", shown, ("Write", "MultiEdit", tool), can_be_changed=False)
