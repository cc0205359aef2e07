"""Turns events into blocks: finished ones go to the scrollback, the rest into the footer."""

from rich.console import Group, RenderableType

from nub_lsp.cli.chat import blocks
from nub_lsp.cli.chat.paint import Unbroken, plain
from nub_lsp.cli.chat.prose import MarkdownStream, Prose
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.core import events
from nub_lsp.core.display import counted, shortened
from nub_lsp.core.prompt import Prompt

LIVE_SIZE = 2000  # characters of reasoning or of a command's output
LIVE_LINES = 8
LONGEST_LINE = 500
DIFF_LINES = 80


class TerminalRenderer:
    def __init__(self, screen: Screen) -> None:
        self.calls: dict[str, str] = {}  # the summaries of those that run
        self.doing = ""  # while no call runs
        self._screen = screen
        self._stream = MarkdownStream()
        self._reasoning = ""
        self._output = ""
        self._latest_call = ""
        self._asked: Prompt | None = None  # about the latest call
        self._after_call = False

    def live(self) -> RenderableType | None:
        if self._output:
            return blocks.remark(_end_of(self._output, LIVE_LINES), "dim")
        for prose, gap in self._stream.preview():
            return Group("", prose) if gap else prose
        if self._reasoning.strip():
            return Group("", blocks.remark(_end_of(self._reasoning, 3), "dim italic"))
        return None

    def show(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted() | events.Steered():
                self.doing = event.text.split()[0] if event.text.startswith("/") else "model"
                self.add(blocks.said(event.text))
            case events.TextDelta(plain=True):
                self.add(blocks.verbatim(event.text))
            case events.TextDelta():
                self._reasoning = ""
                self._add_prose(self._stream.feed(event.text))
            case events.ReasoningDelta():
                self._reasoning = (self._reasoning + event.text)[-LIVE_SIZE:]
            case events.Replied():
                self._end_reply()
            case events.Retrying():
                self._stream, self._reasoning = MarkdownStream(), ""
                again = f"starting the reply again in {event.seconds:.1f} s"
                self.add(blocks.warning(f"{event.reason}; {again}"))
            case events.ToolStarted():
                self.calls[event.call_id] = event.summary
                self._screen.print(blocks.call(event.summary), gap=not self._after_call)
                self._latest_call, self._asked, self._after_call = event.call_id, None, True
            case events.ToolOutput():
                self._output = (self._output + event.text)[-LIVE_SIZE:]
            case events.ToolEnded():
                self._end_call(event)
            case events.TodosChanged():
                self._screen.print(blocks.todos(event.items), gap=False)
            case events.PromptChanged(prompt=Prompt() as prompt):
                self._asked = prompt
            case events.Notice(level="warning"):
                self.add(blocks.warning(event.text))
            case events.Notice() if "://" in event.text:
                self.add(Group())  # the gap
                self._screen.print(Unbroken(plain(event.text, "dim")), gap=False)
            case events.Notice():
                self.add(plain(event.text, "dim"))
            case events.TurnEnded():
                self._end_turn(event)

    def add(self, block: RenderableType) -> None:
        self._after_call = False
        self._screen.print(block)

    def _add_prose(self, parts: list[tuple[Prose, bool]]) -> None:
        for prose, gap in parts:
            self._after_call = False
            self._screen.print(prose, gap=gap)

    def _end_reply(self) -> None:
        self._reasoning = ""
        self._add_prose(self._stream.finish())

    def _end_call(self, event: events.ToolEnded) -> None:
        summary = self.calls.pop(event.call_id, event.name)
        self._output = ""
        # Reads run side by side, so a result does not always follow its call.
        whose = "" if event.call_id == self._latest_call else f"{summary}: "
        if result := self._result(event, whose):
            self._screen.print(result, gap=False)
            self._latest_call = ""

    def _result(self, event: events.ToolEnded, whose: str) -> RenderableType | None:
        if event.is_error:
            return blocks.remark(whose + shortened(event.text, 4, 12, LONGEST_LINE), "red", "  ✗ ")
        if event.diff:
            if self._asked and self._asked.detail == event.diff:
                return None
            return blocks.Hanging(
                "  ", blocks.diff(shortened(event.diff, DIFF_LINES, 0, LONGEST_LINE))
            )
        if whose or event.name == "todo" or (self._asked and self._asked.kind == "question"):
            return None
        lines = event.text.rstrip("\n").count("\n") + 1
        if lines > 1 and event.name in ("read", "glob", "grep", "read_skill"):
            return blocks.remark(counted(lines, "line"), "dim")
        return blocks.remark(shortened(event.text, 2, LIVE_LINES, LONGEST_LINE), "dim")

    def _end_turn(self, event: events.TurnEnded) -> None:
        self._end_reply()
        self.calls.clear()
        self._output = ""
        if event.error:
            self.add(blocks.error(event.error))
        elif event.reason == "cancelled":
            self.add(plain("cancelled", "bold"))


def _end_of(text: str, lines: int) -> str:
    return "\n".join(text.rstrip().split("\n")[-lines:])
