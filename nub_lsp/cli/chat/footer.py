"""Draws what is under the transcript: the reply so far, the queue, a picker, input and status."""

from collections.abc import Iterator

from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout import AnyContainer, BufferControl, Dimension, HSplit, Layout, Window
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.layout.processors import AfterInput, ConditionalProcessor
from prompt_toolkit.widgets import SearchToolbar
from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from nub_lsp.agent.api import CurrentSession, State, describe_tokens
from nub_lsp.cli.chat.dialog import Dialog
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.paint import plain
from nub_lsp.cli.chat.plan_keys import HINTS as PLAN_HINTS
from nub_lsp.cli.chat.render import TerminalRenderer
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.core.display import one_line
from nub_lsp.core.events import ParallelWork
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt

PICKER_ROWS = 12
QUEUE_ROWS = 4
PARALLEL_ROWS = 5
_WORK_STYLES = {"waiting": "bold", "ready": "green", "failed": "red"}
_DELIVERIES = {"steer": "steering", "followUp": "next"}


class Footer:
    def __init__(
        self,
        session: CurrentSession,
        screen: Screen,
        renderer: TerminalRenderer,
        input_box: InputBox,
        dialog: Dialog,
    ) -> None:
        self._session = session
        self._screen = screen
        self._renderer = renderer
        self._input = input_box
        self._dialog = dialog

    def layout(self) -> Layout:
        screen = self._screen
        search = SearchToolbar()
        placeholder = ConditionalProcessor(
            AfterInput(self._placeholder, "class:placeholder"),
            Condition(lambda: not self._input.text),
        )
        field = Window(
            BufferControl(
                self._input.buffer,
                [placeholder],
                search_buffer_control=search.control,
                preview_search=True,
            ),
            height=lambda: Dimension(min=1, max=max(screen.height // 3, 1)),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=_line_prefix,
        )
        parts: list[AnyContainer] = [
            screen.pane(self._renderer.live, share=0.5),
            screen.pane(self._above_input, share=0.6),
            field,
            search,
            CompletionsMenu(max_height=8),
            screen.pane(self._status, share=0.5),
        ]
        return Layout(HSplit(parts), focused_element=field)

    def _above_input(self) -> RenderableType:
        width = self._screen.width
        state = self._session.state()
        queues = state.queues
        queued = sorted((*queues.steer, *queues.follow_up), key=lambda entry: int(entry.id))
        prompt = self._dialog.prompt
        parts: list[RenderableType] = [] if prompt else [""]
        if prompt and self._dialog.is_buried:
            title = (state.prompt or prompt).title  # which names the asker after `/new`
            reminder = one_line(f"{title} {prompt.subject}", width)
            parts += ["", Text(reminder, "bold", no_wrap=True, overflow="ellipsis")]
        if picker := self._dialog.picker:
            parts.append(picker.block(width, max(min(self._screen.height // 3, PICKER_ROWS), 2)))
        if hints := list(self._hints()):
            parts.append(_joined([plain(hint) for hint in hints], width))
        parts += _parallel_rows(self._session.parallel_work())
        for each in queued[-QUEUE_ROWS:]:
            row = f"⏳ {_DELIVERIES[each.delivery]}: {one_line(each.text, width)}"
            parts.append(Text(row, "dim", no_wrap=True, overflow="ellipsis"))
        return Group(*parts, Rule(style="dim"))

    def _hints(self) -> Iterator[str]:
        """Yield what the keys do now, where that is more than usual."""
        dialog = self._dialog
        if picker := dialog.picker:
            yield from ("↑↓ move", f"Enter {picker.verb}")
            if picker.delete:
                yield "d deletes"
        if dialog.prompt and not dialog.is_searching:
            yield from self._hints_for(dialog.prompt)
        elif picker:
            yield "Esc closes"
        else:
            state = self._session.state()
            if state.can_retry:
                yield "Alt+R or /retry goes on with that turn"
            if state.plan and not self._input.text:
                yield from PLAN_HINTS

    def _hints_for(self, prompt: Prompt) -> Iterator[str]:
        dialog = self._dialog
        if not dialog.is_listening:
            yield " "  # keeps the row, so that nothing jumps
        elif dialog.takes_text:
            yield from ("Enter answers", "Esc skips")
        elif self._input.text and not dialog.is_deciding:
            choice, _ = prompt.split(self._input.text)
            if dialog.takes_reason and choice == ALWAYS_ALLOW:
                yield "Enter allows, with this rule"
            elif dialog.takes_reason:
                yield "Enter denies, and says why"
            yield from ("Tab sets your text aside to answer", f"Esc: {prompt.choices[0]}")
        else:
            for key, choice in dialog.letters.items():
                keys = f"{key} or Esc" if choice == prompt.choices[0] else key
                yield f"{keys}: {choice}"
            if prompt.editable_rule:
                yield "e: change the rule"

    def _placeholder(self) -> str:
        prompt = self._dialog.prompt
        if self._dialog.is_searching:
            return "Type to search"
        if prompt and prompt.kind == "question":
            has_options = len(prompt.choices) > 1
            return "Type your answer, or an option's number" if has_options else "Type your answer"
        if prompt:
            return "Or type why you refuse" if prompt.kind == "permission" else ""
        return "Enter steers, Alt+Enter queues" if self._session.is_busy else "Message nub"

    def _status(self) -> Text:
        state = self._session.state()
        queued = len(state.queues.steer) + len(state.queues.follow_up)
        done = sum(item.status == "done" for item in state.todos)
        facts = [
            f"queued: {queued}" if queued else "",
            state.model,
            describe_tokens(state.usage),
            *state.facts,
            f"todos: {done}/{len(state.todos)}" if done < len(state.todos) else "",
        ]
        parts = [self._activity(state), *(plain(fact, "dim") for fact in facts if fact)]
        rows = _joined([part for part in parts if part], self._screen.width).split()
        return Text("\n").join(rows[: max(self._screen.height // 4, 1)])  # the first matter most

    def _activity(self, state: State) -> Text | None:
        if state.prompt and state.prompt.kind != "permission":
            return Text("❓ question pending", "bold")
        if state.prompt and self._dialog.is_listening:
            return Text("⚠ permission required", "bold reverse")
        if state.status == "idle":
            return None if state.model else Text("starting", "dim")
        if state.activity:
            return plain(f"running: {state.activity}", "cyan")
        doing = ", ".join(self._renderer.running.values()) or self._renderer.doing
        return plain(f"running: {one_line(doing, max(self._screen.width // 3, 16))}", "cyan")


def _parallel_rows(parallel: list[ParallelWork]) -> Iterator[Text]:
    """Yield a row for each other session, subagent and task, the one that asks first."""
    ordered = sorted(parallel, key=lambda work: work.status != "waiting")
    for work in ordered[:PARALLEL_ROWS]:
        style = _WORK_STYLES.get(work.status, "dim")
        yield Text(f"∥ {work.line}", style, no_wrap=True, overflow="ellipsis")
    if hidden := len(ordered[PARALLEL_ROWS:]):
        yield Text(f"∥ /tasks lists {hidden} more", "dim")


def _line_prefix(line: int, wraps: int) -> StyleAndTextTuples:
    return [("class:sign", "  " if line or wraps else "> ")]


def _joined(parts: list[Text], width: int) -> Text:
    """Join parts on one row where they fit, and break only between parts where they do not."""
    rows = parts[:1]
    for part in parts[1:]:
        longer = Text.assemble(rows[-1], (" · ", "dim"), part)
        if longer.cell_len < width:
            rows[-1] = longer
        else:
            rows.append(part)
    return Text("\n").join(rows)
