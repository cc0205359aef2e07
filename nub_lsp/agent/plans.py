"""Finds a session's plans. Each file is named after the request that made it."""

from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.session import retrying
from nub_lsp.session.nodes import MessageNode, Node
from nub_lsp.session.session import Session


def file_for(project: Project, session: Session, request: Node) -> Path:
    return project.records / "plans" / f"{session.id}-{request.id}.md"


def latest(project: Project, session: Session) -> Path | None:
    """Return the last plan of the current branch whose file is still there."""
    files = (file_for(project, session, node) for node in reversed(session.branch) if _plans(node))
    return next(filter(Path.is_file, files), None)


def awaiting_approval(project: Project, session: Session) -> Path | None:
    """Return the plan that the last turn made, if it made one."""
    request = retrying.last_request(session)
    if request is None or not _plans(request):
        return None
    file = file_for(project, session, request)
    return file if file.is_file() else None


def _plans(node: Node) -> bool:
    return isinstance(node, MessageNode) and (node.command or "").split()[:1] == ["/plan"]
