"""Turns the transcript's items into `session/update` notifications."""

from collections.abc import Callable, Sequence

from nub_lsp.acp import terminals
from nub_lsp.acp.calls import Call, describe_call, is_command, text_block
from nub_lsp.acp.paths import ClientPaths
from nub_lsp.core import items
from nub_lsp.core.display import escape_controls
from nub_lsp.core.items import Item
from nub_lsp.core.markdown import command_output, contained
from nub_lsp.core.messages import Todo
from nub_lsp.core.record import Json

LIVE_CHARACTERS = 2_000  # of a running command's output, as each update repeats them
_CHUNKS = {"reply": "agent_message_chunk", "reasoning": "agent_thought_chunk"}


class Updates:
    """A client can only append to a message, so this remembers how much of each it has got."""

    def __init__(
        self, send: Callable[[Json], None], paths: ClientPaths, has_terminals: bool
    ) -> None:
        self._send = send
        self._has_terminals = has_terminals
        self._paths = paths
        self._sent: dict[str, tuple[str, int]] = {}  # an item's kind, and its length so far
        self._calls: dict[str, Call] = {}
        self._terminal_ends: dict[str, str] = {}  # the last text of each, by its output's id
        self._last_speaker = ""  # the id of the item whose text was the latest update

    @property
    def running_call(self) -> Call | None:
        """The call that a prompt is about, unless several run side by side."""
        running = [call for call in self._calls.values() if call.status == "running"]
        return running[0] if len(running) == 1 else None

    def replay(self, transcript: Sequence[Item]) -> None:
        """Show items that the client does not have, the user's own among them."""
        self.forget_items()
        for item in transcript:
            if isinstance(item, items.UserItem) and not item.returned:
                self._last_speaker = ""
                self._send(
                    {"sessionUpdate": "user_message_chunk", "content": text_block(item.text)}
                )
            elif isinstance(item, items.ErrorItem):
                self.say(item.id, contained(f"**error:** {item.text}"))
            else:
                self.show(item)

    def forget_items(self) -> None:
        """Forget what was sent, as the same ids can come again after a rewind."""
        self._sent.clear()
        self._calls.clear()
        self._terminal_ends.clear()

    def show(self, item: Item) -> None:
        """Show a new or changed item. The client has the user's own, and gets errors as replies."""
        match item:
            case items.ReplyItem() | items.ReasoningItem():
                _, sent = self._sent.get(item.id, ("", 0))
                self._chunk(item.kind, item.id, item.text[sent:])
                self._sent[item.id] = (item.kind, len(item.text))
            case items.CallItem() | items.CheckItem():
                self._show_call(item)
            case items.OutputItem() if not self._terminal_has_shown(item):
                self.say(item.id, command_output(item))
            case items.NoticeItem(level="warning"):
                self.say(item.id, contained(f"**warning:** {escape_controls(item.text)}"))
            case items.NoticeItem() if item.code != "cancelled":
                self.say(item.id, contained(escape_controls(item.text)))

    def append(self, item_id: str, text: str) -> None:
        if item_id in self._sent:
            kind, sent = self._sent[item_id]
            self._sent[item_id] = (kind, sent + len(text))
            self._chunk(kind, item_id, text)
        elif call := self._calls.get(item_id):
            latest = call.model_copy(update={"text": (call.text + text)[-LIVE_CHARACTERS:]})
            if self._is_in_a_terminal(call):
                self._calls[item_id] = latest
                self._terminal_ends[items.output_id(item_id)] = latest.text
                self._update_call(terminals.written(item_id, text))
            else:
                self._show_call(latest)

    def withdraw(self, item_id: str) -> None:
        """Forget a reply that is void. The notice of the retry tells the user so."""
        self._sent.pop(item_id, None)

    def say_unsent(self, submission_id: str, text: str) -> None:
        """Tell of a queued message that was dropped. The client shows it as if it had been sent."""
        self.say(submission_id, contained(f"**not sent:** {escape_controls(text)}"))

    def say(self, item_id: str, markdown: str) -> None:
        self._chunk("reply", item_id, markdown)

    def _chunk(self, kind: str, item_id: str, text: str) -> None:
        if not text:
            return
        speaker = item_id if kind == "reply" else ""
        if speaker and self._last_speaker not in ("", speaker):  # clients join neighbouring chunks
            text = f"\n\n{text}"
        self._last_speaker = speaker
        self._send({"sessionUpdate": _CHUNKS[kind], "content": text_block(text)})

    def _show_call(self, call: Call) -> None:
        before = self._calls.get(call.id)
        self._calls[call.id] = call
        self._last_speaker = ""
        described = describe_call(call, self._paths)
        if self._is_in_a_terminal(call):
            self._show_in_a_terminal(call, before, described)
        elif before:
            self._update_call(described)
        else:
            self._send({"sessionUpdate": "tool_call", **described})
        if isinstance(call, items.CallItem) and call.todos is not None:
            self._send({"sessionUpdate": "plan", "entries": list(map(_plan_entry, call.todos))})

    def _show_in_a_terminal(self, call: Call, before: Call | None, described: Json) -> None:
        if before is None:
            self._send({"sessionUpdate": "tool_call", **described, **terminals.opened(call.id)})
        if call.status in ("pending", "running"):
            self._update_call({"toolCallId": call.id, "status": described["status"]})
            return
        has_streamed = bool(before and before.text)
        verdict = call.text.rpartition("\n")[2]
        self._update_call(terminals.written(call.id, verdict if has_streamed else call.text))
        self._update_call(described | terminals.ended(call))

    def _terminal_has_shown(self, output: items.OutputItem) -> bool:
        """A terminal gets the output of `/run`, but not the end of a flood or our notes."""
        shown = self._terminal_ends.get(output.id)
        last_line = output.text.rstrip().rpartition("\n")[2]
        return shown is not None and last_line[-LIVE_CHARACTERS // 2 :] in shown

    def _is_in_a_terminal(self, call: Call) -> bool:
        return self._has_terminals and is_command(call)

    def _update_call(self, fields: Json) -> None:
        self._send({"sessionUpdate": "tool_call_update", **fields})


def _plan_entry(todo: Todo) -> Json:
    status = "completed" if todo.status == "done" else todo.status
    return {"content": todo.text, "priority": "medium", "status": status}
