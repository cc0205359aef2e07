"""Keeps a session's items up to date, and announces each change to them."""

from collections.abc import Iterable, Mapping
from itertools import count

from nub_lsp.agent.output import Block, Diff, Table
from nub_lsp.agent.transcript import stored
from nub_lsp.config.places import Project
from nub_lsp.core import events, items
from nub_lsp.core.items import Item
from nub_lsp.session.nodes import MarkNode, Node
from nub_lsp.session.session import Session

_RETRYING = "retrying"  # the id of the one notice about retries, which goes when the turn ends


class Transcript:
    """Stored nodes give the lasting items. Events give those that stream, and transient ones."""

    def __init__(
        self, session: Session, project: Project, emit: events.Emit, is_live: bool
    ) -> None:
        self._session = session
        self._project = project
        self._emit = emit
        self._is_live = is_live
        self._items: dict[str, Item] = {}
        self._appended: dict[str, list[str]] = {}  # text that is not yet joined to its item
        self._streaming: set[str] = set()
        self._request: items.UserItem | None = None  # of the running turn, until it is stored
        self._numbers = count(1)
        self._reader = stored.NodeReader(project)
        self.rebuild()

    def all_items(self) -> list[Item]:
        if not self._is_live:
            self._read_session()
        return [self._whole(item_id) for item_id in list(self._items)]

    def rebuild(self) -> None:
        """Start again from the current branch. A `session` event must follow."""
        if self._is_live:
            self._read_session()
        if self._request:
            self._items[self._request.id] = self._request

    def observe(self, event: events.Event) -> None:
        if not self._is_live:
            return
        head = self._session.head
        match event:
            case events.TextDelta():
                self._end_streaming(stored.reasoning_id(head))
                self._stream(items.ReplyItem, stored.reply_id(head), event.text)
            case events.ReasoningDelta():
                self._stream(items.ReasoningItem, stored.reasoning_id(head), event.text)
            case events.TurnStarted():
                self._request = items.UserItem(
                    id=event.submission_id, text=event.text, transient=True
                )
                self._remove(self._request.id)  # it may have been handed back, or be a command
                self._put(self._request)
            case events.Retrying():
                self._remove_streaming()
                again = f"starting the reply again in {event.seconds:.1f} s"
                text = f"{event.reason}; {again}"
                self._remove(_RETRYING)
                self._put(
                    items.NoticeItem(id=_RETRYING, text=text, level="warning", transient=True)
                )
            case events.ToolStarted():
                if call := self._reader.unfinished_calls.get(event.call_id):
                    self._put(call.model_copy(update={"status": "running"}))
            case events.ToolOutput():
                call = self._reader.unfinished_calls.get(event.call_id)
                self._append(call.id if call else event.call_id, event.text)
            case events.Notice():
                self._add_transient(items.NoticeItem(id="", text=event.text, level=event.level))

    def add_stored(self, node: Node) -> None:
        if not self._is_live:
            return
        for item in self._reader.read(node):
            self._streaming.discard(item.id)
            if self._request and item.id == self._request.id:
                self._request = None
            elif isinstance(item, items.UserItem):
                self._remove(item.id)  # it may have been handed back before
            self._put(item)
        if node.type == "message":  # what streamed and is not in the message was no part of it
            self._remove_streaming()

    def add_unstored(self, mark: MarkNode) -> None:
        for item in stored.items_of_mark(mark, self._new_id()):
            self._put(item.model_copy(update={"transient": True}))

    def add_running_check(self, check_id: str, command: str) -> None:
        self._put(items.CheckItem(id=check_id, command=command, transient=True))

    def add_running_command(self, call_id: str, command: str) -> None:
        self._put(stored.own_command(call_id, command).model_copy(update={"transient": True}))

    def end_refused_command(self, call_id: str) -> None:
        if call_id in self._items:
            self._put(self._whole(call_id).model_copy(update={"status": "interrupted"}))

    def add_output(self, blocks: Iterable[Block]) -> None:
        for block in filter(None, blocks):
            item = items.OutputItem(id="", text=str(block))
            if isinstance(block, Table):
                rows = tuple(tuple(cell.strip() for cell in row) for row in block.rows)
                item = items.OutputItem(id="", text=item.text, format="table", rows=rows)
            elif isinstance(block, Diff):
                item = items.OutputItem(id="", text=item.text, format="diff")
            self._add_transient(item)

    def add_returned(self, unsent: Mapping[str, str]) -> None:
        """Show the texts that were not sent, by their submissions' ids."""
        for item_id, text in unsent.items():
            self._remove(item_id)
            self._put(items.UserItem(id=item_id, text=text, returned=True, transient=True))

    def remove_other_branches(self) -> None:
        """Remove the stored items that the head has stepped back from."""
        reader = stored.NodeReader(self._project)
        nodes = stored.nodes_to_show(self._session)
        kept = {item.id for node in nodes for item in reader.read(node)}
        for item in list(self._items.values()):
            if not (item.transient or item.id in kept):
                self._remove(item.id)

    def end_turn(self) -> None:
        """Finish what the turn left open."""
        self._request = None
        self._remove(_RETRYING)
        for item_id in [each for each in self._items if each in self._streaming]:
            self._end_streaming(item_id)
        self._streaming.clear()
        for call in self._reader.interrupt_calls():
            self._put(call)

    def _read_session(self) -> None:
        self._reader = reader = stored.NodeReader(self._project)
        self._items = {
            item.id: item
            for node in stored.nodes_to_show(self._session)
            for item in reader.read(node)
        }
        self._items.update((call.id, call) for call in reader.interrupt_calls())
        self._appended.clear()
        self._streaming.clear()

    def _stream(
        self, kind: type[items.ReplyItem | items.ReasoningItem], item_id: str, text: str
    ) -> None:
        if item_id not in self._streaming:
            self._remove(item_id)  # what is left of an earlier attempt at this reply
            self._streaming.add(item_id)
            self._put(kind(id=item_id, streaming=True, transient=True))
        self._append(item_id, text)

    def _end_streaming(self, item_id: str) -> None:
        if getattr(self._items.get(item_id), "streaming", False):
            self._put(self._whole(item_id).model_copy(update={"streaming": False}))

    def _remove_streaming(self) -> None:
        while self._streaming:
            self._remove(self._streaming.pop())

    def _add_transient(self, item: Item) -> None:
        self._put(item.model_copy(update={"id": self._new_id(), "transient": True}))

    def _new_id(self) -> str:
        return f"transient:{next(self._numbers)}"

    def _put(self, item: Item) -> None:
        if not self._is_live:
            return
        is_known = item.id in self._items
        self._items[item.id] = item
        self._appended.pop(item.id, None)
        self._emit(events.ItemChanged(action="replace" if is_known else "add", item=item))

    def _append(self, item_id: str, text: str) -> None:
        if item_id in self._items:
            self._appended.setdefault(item_id, []).append(text)
            self._emit(events.ItemText(id=item_id, text=text))

    def _remove(self, item_id: str) -> None:
        if item := self._items.pop(item_id, None):
            self._appended.pop(item_id, None)
            self._emit(events.ItemChanged(action="remove", item=item))

    def _whole(self, item_id: str) -> Item:
        item = self._items[item_id]
        if pieces := self._appended.pop(item_id, None):
            item = item.model_copy(update={"text": item.text + "".join(pieces)})
            self._items[item_id] = item
        return item
