"""Tells whether a session's last turn is unfinished, and from where it would go on."""

from collections.abc import Iterable

from nub_lsp.session.history import changed, is_own_command, is_request
from nub_lsp.session.nodes import MessageNode, Node
from nub_lsp.session.session import Session


def can_retry(session: Session) -> bool:
    """Tell whether the branch ends before the model has given a whole answer."""
    last = _first_message(node for node in reversed(session.branch) if not is_own_command(node))
    if last is None:
        return False
    message = last.message
    if message.role == "assistant":
        return bool(message.calls) or message.stop != "done"
    if _is_note(last):  # it may also follow a finished turn
        return _has_ended_badly(session)
    return True


def read_only_command(request: MessageNode) -> str | None:
    """Return the command that began a request's turn, if that turn could only read."""
    is_of_first_release = request.submission is None  # which did not store this
    if is_of_first_release and request.message.text.startswith("/review"):
        return request.message.text
    return request.command


def changed_since(session: Session, request: MessageNode) -> list[str]:
    """Return the names of the files that calls have changed after a request."""
    ids = [node.id for node in session.branch]
    return changed(session.branch[ids.index(request.id) :])


def cut_reply(session: Session) -> MessageNode | None:
    """Return the last message if it is a reply that broke off, which a retry replaces."""
    last = _last_message(session)
    if last is None or last.id != session.head:  # as after a compaction, which must stay
        return None
    return last if last.message.role == "assistant" and not last.message.calls else None


def unanswered_twin(session: Session, request: MessageNode) -> MessageNode | None:
    """Return the last message if it got no answer, and this request says all of it again."""
    last = _last_message(session)
    if last is None or last.id != session.head or not is_request(last):
        return None
    has_its_attachments = set(last.attachments or ()) <= set(request.attachments or ())
    return last if last.message.text == request.message.text and has_its_attachments else None


def _last_message(session: Session) -> MessageNode | None:
    return _first_message(reversed(session.branch))


def _first_message(nodes: Iterable[Node]) -> MessageNode | None:
    return next((node for node in nodes if node.type == "message"), None)


def _has_ended_badly(session: Session) -> bool:
    """Tell whether only notes, as of an undo, and own commands have followed a turn's bad end."""
    head = session.head
    for node in reversed(session.nodes.values()):
        if node.type == "mark":
            is_ending = node.ending and node.parent == head
            if is_ending and head and not is_own_command(session.nodes[head]):
                return True
        elif node.id == head and (_is_note(node) or is_own_command(node)):
            head = node.parent
        else:
            return False
    return False


def _is_note(node: Node) -> bool:
    return node.type == "message" and node.message.role == "user" and not node.message.text
