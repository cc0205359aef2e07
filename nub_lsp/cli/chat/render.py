"""Draws the transcript's items: finished ones into the scrollback, the rest into the footer."""

from collections.abc import Iterable

from rich.console import Group, RenderableType

from nub_lsp.cli.chat import blocks
from nub_lsp.cli.chat.paint import Unbroken, plain
from nub_lsp.cli.chat.prose import MarkdownStream, Prose
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.core import events, items
from nub_lsp.core.display import counted, one_line, shortened
from nub_lsp.core.items import Item
from nub_lsp.core.prompt import Prompt

LIVE_SIZE = 2000  # characters of reasoning or of a command's output
LIVE_LINES = 8
LONGEST_LINE = 500
DIFF_LINES = 80


class TerminalRenderer:
    """Prints each part of an item once it is final, as the scrollback cannot be changed."""

    def __init__(self, screen: Screen) -> None:
        self.running: dict[str, str] = {}  # the titles of calls and checks, by their items' ids
        self.doing = ""  # what the status line names while no call runs
        self._screen = screen
        self._request_id = ""  # of the user's latest message
        self._reply_id = ""  # of the reply that streams
        self._stream = MarkdownStream()
        self._reasoning = ""
        self._output = ""
        self._latest_call = ""
        self._asked: Prompt | None = None  # about the latest call
        self._after_call = False

    def live(self) -> RenderableType | None:
        """Return what is still arriving, for the footer."""
        if self._output:
            return blocks.remark(_end_of(self._output, LIVE_LINES), "dim")
        for prose, gap in self._stream.preview():
            return Group("", prose) if gap else prose
        if self._reasoning.strip():
            return Group("", blocks.remark(_end_of(self._reasoning, 3), "dim italic"))
        return None

    def show(self, event: events.Event) -> None:
        match event:
            case events.ItemChanged(action="remove"):
                self._withdraw(event.item)
            case events.ItemChanged():
                self._draw(event.item)
            case events.ItemText():
                self._append(event.id, event.text)
            case events.PromptChanged(prompt=Prompt() as prompt):
                self._asked = prompt

    def show_anew(self, transcript: Iterable[Item]) -> None:
        """Print a whole branch, without the slash command that has led to it."""
        self._request_id = ""
        self._forget_live_parts()
        for item in transcript:
            if item.kind == "user" and item.returned:
                self.add(plain(f"not sent: {item.text}", "dim"))
            elif not _is_unstored_command(item):
                self._draw(item)

    def add(self, block: RenderableType) -> None:
        self._after_call = False
        self._screen.print(block)

    def _forget_live_parts(self) -> None:
        """Drop what was streaming in a session that has been left while it runs."""
        self.running.clear()
        self._reply_id = ""
        self._stream = MarkdownStream()
        self._reasoning = ""
        self._output = ""

    def _draw(self, item: Item) -> None:
        match item:
            case items.UserItem(returned=False) if item.id != self._request_id:
                self._request_id = item.id
                self.doing = item.text.split()[0] if item.text.startswith("/") else "model"
                self.add(blocks.user_message(item.text))
                self._draw_attachments(item)
            case items.UserItem(returned=False):  # now that it is stored, it names them
                self._draw_attachments(item)
            case items.ReplyItem():
                self._draw_reply(item)
            case items.ReasoningItem():
                self._reasoning = ""
            case items.CallItem() if item.status != "pending":
                self._draw_call(item, item.name, item.subject)
            case items.CheckItem():
                self._draw_call(item, "check", one_line(item.command))
            case items.OutputItem():
                self.add(blocks.verbatim(item.text, item.format))
            case items.NoticeItem(level="warning"):
                self.add(blocks.warning(item.text))
            case items.NoticeItem() if "://" in item.text:
                self.add(Group())  # the gap
                self._screen.print(Unbroken(plain(item.text, "dim")), gap=False)
            case items.NoticeItem():
                self.add(plain(item.text, "dim"))
            case items.ErrorItem():
                self.add(blocks.error(item.text))

    def _draw_attachments(self, message: items.UserItem) -> None:
        for name in message.attachments:
            self._screen.print(plain(f"  + {name}", "dim"), gap=False)

    def _append(self, item_id: str, text: str) -> None:
        if item_id == self._reply_id:
            self._reasoning = ""
            self._add_prose(self._stream.feed(text))
        elif item_id in self.running:
            self._output = (self._output + text)[-LIVE_SIZE:]
        else:
            self._reasoning = (self._reasoning + text)[-LIVE_SIZE:]

    def _withdraw(self, item: Item) -> None:
        self._reasoning = ""
        if item.id == self._reply_id:
            self._reply_id = ""
            self._stream = MarkdownStream()

    def _draw_reply(self, reply: items.ReplyItem) -> None:
        if reply.id != self._reply_id:
            self._add_prose(self._stream.feed(reply.text))
        self._reply_id = reply.id if reply.streaming else ""
        if not reply.streaming:
            self._add_prose(self._stream.finish())

    def _add_prose(self, parts: list[tuple[Prose, bool]]) -> None:
        for prose, gap in parts:
            self._after_call = False
            self._screen.print(prose, gap=gap)

    def _draw_call(self, call: items.CallItem | items.CheckItem, name: str, subject: str) -> None:
        if call.id not in self.running:
            self.running[call.id] = f"{name} {subject}".rstrip()
            self._screen.print(blocks.call(one_line(name), subject), gap=not self._after_call)
            self._latest_call = call.id
            self._asked = None
            self._after_call = True
        if call.status == "running":
            return
        title = self.running.pop(call.id)
        self._output = ""
        # Reads run side by side, so a result does not always follow its call.
        prefix = "" if call.id == self._latest_call else f"{title}: "
        if result := self._result(call, prefix):
            self._screen.print(result, gap=False)
            self._latest_call = ""
        if isinstance(call, items.CallItem) and call.child_session:
            hint = f"{prefix}/sessions {call.child_session} opens its session"
            self._screen.print(blocks.remark(hint, "dim"), gap=False)

    def _result(self, call: items.CallItem | items.CheckItem, prefix: str) -> RenderableType | None:
        if call.status == "interrupted":
            return blocks.remark(f"{prefix}interrupted", "dim")
        if call.status == "failed":
            return blocks.remark(prefix + shortened(call.text, 4, 12, LONGEST_LINE), "red", "  ✗ ")
        if isinstance(call, items.CheckItem):
            return blocks.remark("PASS", "dim")
        if call.todos is not None:
            return blocks.todos(call.todos)
        if call.diff:
            if self._asked and self._asked.detail == call.diff:
                return None
            diff = shortened(call.diff, DIFF_LINES, 0, LONGEST_LINE)
            return blocks.Hanging("  ", blocks.diff(diff))
        if prefix or (self._asked and self._asked.kind == "question"):
            return None
        lines = call.text.rstrip("\n").count("\n") + 1
        if lines > 1 and call.effect in ("read", "none"):
            return blocks.remark(counted(lines, "line"), "dim")
        return blocks.remark(shortened(call.text, 2, LIVE_LINES, LONGEST_LINE), "dim")


def _is_unstored_command(item: Item) -> bool:
    return item.kind == "user" and item.transient and item.text.startswith("/")


def _end_of(text: str, lines: int) -> str:
    return "\n".join(text.rstrip().split("\n")[-lines:])
