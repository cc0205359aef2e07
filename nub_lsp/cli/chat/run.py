"""Puts the chat together, and stands between it and the agent."""

import asyncio
import contextlib
import logging

from prompt_toolkit.key_binding import merge_key_bindings
from rich.console import Group
from rich.text import Text

from nub_lsp.agent.api import AgentApi, CurrentSession, FrontEnd, Submission
from nub_lsp.cli.chat import blocks
from nub_lsp.cli.chat.attention import Attention
from nub_lsp.cli.chat.dialog import Dialog
from nub_lsp.cli.chat.footer import Footer
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.keys import Actions, bindings
from nub_lsp.cli.chat.paint import plain
from nub_lsp.cli.chat.picker import picker_for
from nub_lsp.cli.chat.plan_keys import plan_bindings
from nub_lsp.cli.chat.render import TerminalRenderer
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core import events
from nub_lsp.core.errors import NubError
from nub_lsp.core.items import NoticeItem
from nub_lsp.workspace.disk import Disk

KEYS = "/help lists the commands · @ attaches a file · Ctrl+J new line · Ctrl+D leaves"
RESUMED_ITEMS = 40
LEAVING_COMMANDS = ("/exit", "/quit")  # unless the user has a command of that name


async def run_chat(
    project: Project, flags: Flags, resume: tuple[str | None, str | None] | None
) -> int:
    """Run the chat until the user leaves, and return the exit code.

    `resume` names a session, or None for the latest, and perhaps one of its nodes.
    """
    chat = TerminalChat(project, flags)
    # What is logged to stderr would land in the middle of the footer.
    log = _LogToChat(chat.show)
    logging.getLogger().addHandler(log)
    try:
        if resume:
            chat.session.switch(*resume)
        await chat.run()
    finally:
        logging.getLogger().removeHandler(log)
        await chat.aclose()
    return 0


class TerminalChat:
    def __init__(self, project: Project, flags: Flags) -> None:
        self._screen = Screen()
        self._renderer = TerminalRenderer(self._screen)
        self._input = InputBox()
        self._dialog = Dialog(self._screen, self._input, lambda: self.session)
        self._api = AgentApi(FrontEnd(lambda: project, Disk(), self._dialog, flags))
        self.session = CurrentSession(self._api, with_others=True)
        self.session.subscribe(lambda _, event: self.show(event))
        self._attention = Attention(self.session, self._screen.send_control)
        # The first screen names the model, so events and messages wait until that is known.
        self._is_starting = True
        self._has_warned_of: set[str] = set()  # what leaving would stop
        self._early_events: list[events.Event] = []
        self._early_messages: list[tuple[str, events.Delivery]] = []

        self._input.attach(self.session)
        footer = Footer(self.session, self._screen, self._renderer, self._input, self._dialog)
        self._screen.app.layout = footer.layout()
        actions = Actions(
            send=self._send,
            interrupt=self._interrupt,
            cancel=self.session.cancel,
            retry=self._retry,
            leave=self._leave,
        )
        keys = bindings(self._screen, self._input, self._dialog, actions)
        plan_keys = plan_bindings(self.session, self._screen, self._input, self._submit)
        self._screen.app.key_bindings = merge_key_bindings([keys, plan_keys])

    async def run(self) -> None:
        app = self._screen.app
        with contextlib.suppress(EOFError):  # the terminal is gone
            await app.run_async(
                pre_run=self._spawn_start, handle_sigint=False, set_exception_handler=False
            )

    async def aclose(self) -> None:
        session = self.session.state().session
        await self._api.aclose()
        self._attention.close()
        for event in self._early_events:
            self._renderer.show(event)
        if session.head and not self._is_starting:
            self._renderer.add(plain(f"go on with: nub resume {session.id}", "dim"))
        with contextlib.suppress(OSError):
            self._screen.print_now()

    def show(self, event: events.Event) -> None:
        if self._is_starting:
            self._early_events.append(event)
            return
        self._renderer.show(event)
        self._attention.show(event)
        match event:
            case events.TurnEnded():
                self._input.prepend(event.taken_back, *event.returned)
            case events.SessionChanged():
                self._show_session()
        self._screen.app.invalidate()

    def _spawn_start(self) -> None:
        self._screen.app.create_background_task(self._start())

    async def _start(self) -> None:
        try:
            model_name = await self._api.settings.connect_model(self.session.id)
        except Exception as error:
            self._screen.app.exit(exception=error)
            return
        self._is_starting = False
        title = Text.assemble(("nub", "bold cyan"), " · ", plain(model_name, "bold"))
        self._screen.print(Group(title, Text(KEYS, "dim")), gap=False)
        if self._early_events:  # a session was resumed, or there are notices
            self._show_session()
        self._early_events.clear()
        for message in self._early_messages:
            self._submit(*message)

    def _show_session(self) -> None:
        if self.session.state().session.head:
            self._renderer.add(blocks.divider(f"session {self.session.id}"))
        items, has_earlier = self._api.transcript(self.session.id, limit=RESUMED_ITEMS)
        if has_earlier:
            self._renderer.add(plain("earlier messages are left out; /export writes them", "dim"))
        self._renderer.show_anew(items)

    def _send(self, delivery: events.Delivery) -> None:
        if not self._input.text.strip():
            return
        text = self._input.take(remember=True).rstrip()
        if self._dialog.prompt:
            self._dialog.ignore_keys_briefly()  # the next message may be on its way
        if text in LEAVING_COMMANDS and not self._api.is_command(self.session.id, text):
            self._leave()
        elif self._is_starting:
            self._early_messages.append((text, delivery))
        else:
            self._submit(text, delivery)

    def _submit(self, text: str, delivery: events.Delivery = "steer") -> None:
        try:
            if text == "/tree":
                self._api.catch_up(self.session.id)
            if not self._dialog.prompt and (picker := picker_for(text, self.session, self._submit)):
                self._dialog.open_picker(picker)
            else:  # the dialog has taken what was meant as an answer
                self.session.submit(Submission(text, is_typed=True, may_answer=False), delivery)
        except NubError as error:
            self._renderer.add(blocks.error(str(error)))

    def _retry(self) -> None:
        if self.session.state().can_retry and not self._is_starting:
            self._submit("/retry")

    def _leave(self) -> None:
        """Leave, but first say what that would stop out of sight."""
        others = self.session.parallel_work()
        at_work = {each.key for each in others if each.status in ("running", "waiting")}
        at_work -= {each.key for each in others if each.parent_id == self.session.id}
        if at_work <= self._has_warned_of:
            self._screen.app.exit()
        else:
            self._has_warned_of = at_work
            text = "leaving stops the work that /tasks lists; Ctrl+D now leaves"
            self._renderer.add(blocks.warning(text))

    def _interrupt(self) -> None:
        """Do what Ctrl+C means now: leave, close the picker, cancel, clear, or refuse."""
        if self._is_starting:
            self._screen.app.exit(exception=asyncio.CancelledError())
        elif self._dialog.picker and not self._dialog.prompt:
            self._dialog.close_picker()
        elif self.session.is_busy:
            self.session.cancel()
        elif self._input.text:
            self._input.take(remember=True)
        elif self._dialog.prompt:  # of a task, or of another session
            self._dialog.escape()
        else:
            self._renderer.add(plain("nothing runs in this session; Ctrl+D leaves", "dim"))


class _LogToChat(logging.Handler):
    def __init__(self, emit: events.Emit) -> None:
        super().__init__(logging.WARNING)
        self._emit = emit

    def emit(self, record: logging.LogRecord) -> None:
        notice = NoticeItem(id="log", level="warning", text=self.format(record))
        self._emit(events.ItemChanged(action="add", item=notice))
