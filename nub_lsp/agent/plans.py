"""Finds a session's plans. Each file is named after the request that made it."""

from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.session.history import is_request, last_request
from nub_lsp.session.nodes import MessageNode, Node
from nub_lsp.session.session import Session


def file_for(project: Project, session: Session, request: Node) -> Path:
    return project.records / "plans" / f"{session.id}-{request.id}.md"


def latest(project: Project, session: Session) -> Path | None:
    """Return the file of the last plan that was finished, even if it has been deleted since."""
    is_answered = False
    for node in reversed(session.branch):
        if _asks_for_a_plan(node):
            file = file_for(project, session, node)
            if is_answered or file.is_file():
                return file
        is_answered = not is_request(node) and (is_answered or _is_whole_answer(node))
    return None


def awaiting_approval(project: Project, session: Session) -> Path | None:
    """Return the plan that the last turn made, if it made one."""
    request = last_request(session.branch)
    if request is None or not _asks_for_a_plan(request):
        return None
    file = file_for(project, session, request)
    return file if file.is_file() else None


def _is_whole_answer(node: Node) -> bool:
    if not isinstance(node, MessageNode) or node.message.role != "assistant":
        return False
    return node.message.stop == "done" and bool(node.message.text) and not node.message.calls


def _asks_for_a_plan(node: Node) -> bool:
    return isinstance(node, MessageNode) and (node.command or "").split()[:1] == ["/plan"]
