"""A tree of nodes, whose head is the last one written, or where a mark has put it."""

import secrets
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from nub_lsp.core.display import one_line
from nub_lsp.core.errors import UsageError
from nub_lsp.core.messages import Message, Usage
from nub_lsp.session.log import Log
from nub_lsp.session.nodes import (
    Header,
    MarkNode,
    MessageNode,
    Node,
    number_of,
    usage_of,
)


class Session:
    """One conversation. Nothing is written before its first message, so no empty ones pile up."""

    def __init__(
        self, path: Path, warn: Callable[[str], None], on_add: Callable[[Node], None]
    ) -> None:
        self.id = path.stem
        self.nodes: dict[str, Node] = {}
        self.branch: list[Node] = []  # from the root to the head
        self.usage = Usage()  # of all branches
        self.model: str | None = None
        self.profile: str | None = None
        self.effort: str | None = None
        self._log = Log(path, warn)
        self._warn = warn
        self._on_add = on_add
        self._highest = 0
        self._submissions: set[str] = set()
        self.refresh()

    @staticmethod
    def new_path(folder: Path) -> Path:
        return folder / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}.jsonl"

    @property
    def path(self) -> Path:
        return self._log.path

    @property
    def title(self) -> str:
        return self._log.header.title if self._log.header else ""

    @property
    def is_stored(self) -> bool:
        return self._log.header is not None

    @property
    def is_claimed(self) -> bool:
        return self._log.is_locked

    @property
    def head(self) -> str | None:
        return self.branch[-1].id if self.branch else None

    @property
    def last_number(self) -> int:
        """The number of the latest node, on whichever branch."""
        return self._highest

    def usage_since(self, number: int) -> Usage:
        """Add up what was billed after the node with this number."""
        later = (self.nodes.get(f"n{each}") for each in range(number + 1, self._highest + 1))
        return sum(filter(None, map(usage_of, filter(None, later))), Usage())

    def has_submission(self, submission_id: str) -> bool:
        return submission_id in self._submissions

    def refresh(self) -> bool:
        """Take in what another process has added, and say whether it had."""
        head = self.head
        self._restore_if_lost()
        for node in self._log.read_on():
            if node.id:
                self._link(node)
            elif node.parent in self.nodes:  # all that is left of a damaged line
                self.branch = self._path_to(node.parent)
        return self.head != head

    def relocate(self, folder: Path) -> None:
        assert not self.is_stored
        self._log.path = folder / self.path.name

    def claim(self) -> bool:
        """Be the one process that writes this session, until `release`. It also refreshes."""
        if not self.is_stored:
            return False
        self._restore_if_lost()
        self._log.lock()
        return self.refresh()

    def release(self) -> None:
        self._log.unlock()

    def add_message(self, message: Message, parts: dict[str, str] | None = None) -> None:
        self.add(MessageNode(message=message, parts=parts))

    def bill(self, usage: Usage | None) -> None:
        """Count a reply that was paid for, though it is not kept."""
        if usage:
            self.add(MarkNode(usage=usage))

    def add(self, node: Node, title: str = "") -> None:
        """Append a child of the head, unless the node names another parent.

        A first message gives the session its title. A note, which the user never sees, passes one.
        """
        if not self._log.is_locked:
            self.claim()
        place = {"id": f"n{self._highest + 1}", "parent": node.parent or self.head}
        node = node.model_copy(update=place)
        if self.is_stored:
            self._restore_if_lost()
            self._log.write(node)
        elif isinstance(node, MessageNode):
            header = Header(id=self.id, title=one_line(title or _title_of(node.message)))
            self._log.lock()
            self._log.write(header, *self.nodes.values(), node)
            self._log.header = header
        self._link(node)
        self._on_add(self.nodes[node.id])

    def move_to(self, name: str, lasting: bool) -> None:
        """Move the head. Unless the move is `lasting`, only the next node's parent records it."""
        if lasting:
            self.add(MarkNode(parent=self.find(name).id))
        else:
            self.branch = self._path_to(self.find(name).id)

    def find(self, name: str) -> Node:
        if node := self.nodes.get(name) or self.nodes.get(f"n{name}"):
            return node
        raise UsageError(f'session {self.id} has no node "{name}"; `nub tree {self.id}` lists them')

    def _restore_if_lost(self) -> None:
        """Write the file again if a command such as `git clean` or `git stash` has taken it."""
        header = self._log.header
        if header is None:
            return
        if self._log.has_lost_lines:
            self._log.rewrite(header, *self.nodes.values())
            self._warn(f"{self.path} was deleted or cut short, and has been written again")
        self._log.follow_replacement()

    def _link(self, node: Node) -> None:
        if node.id in self.nodes:
            return  # a line that was copied twice
        if node.parent not in self.nodes and node.parent != self.head:
            # Its parent's line is lost, and most likely followed the line before it.
            node = node.model_copy(update={"parent": self.head})
        if node.parent != self.head:
            self.branch = self._path_to(node.parent)
        self.nodes[node.id] = node
        if not isinstance(node, MarkNode):
            self.branch.append(node)
        if node.type == "message" and node.submission:
            self._submissions.add(node.submission)
        self._highest = max(self._highest, number_of(node.id))
        if isinstance(node, MarkNode):
            self.model = node.model or self.model
            self.profile = node.profile or self.profile
            self.effort = node.effort or self.effort
        if usage := usage_of(node):
            self.usage += usage

    def _path_to(self, last: str | None) -> list[Node]:
        path = []
        while last:
            path.append(self.nodes[last])
            last = path[-1].parent
        return [node for node in reversed(path) if not isinstance(node, MarkNode)]


def _title_of(first: Message) -> str:
    return first.content if first.role == "user" and not first.text else first.text
