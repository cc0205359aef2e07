"""Puts the chat together, and stands between it and the agent."""

import asyncio
import contextlib
import logging

from rich.console import Group
from rich.text import Text

from nub_lsp.agent.agent import Agent
from nub_lsp.agent.front_end import FrontEnd
from nub_lsp.agent.inbox import Submission
from nub_lsp.agent.prompts import PromptBroker
from nub_lsp.agent.replay import replay
from nub_lsp.cli.chat import blocks
from nub_lsp.cli.chat.dialog import Dialog
from nub_lsp.cli.chat.footer import Footer
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.keys import bindings
from nub_lsp.cli.chat.paint import plain
from nub_lsp.cli.chat.picker import picker_for
from nub_lsp.cli.chat.render import TerminalRenderer
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core import events
from nub_lsp.core.errors import NubError
from nub_lsp.workspace.disk import Disk

KEYS = "/help lists the commands · @ attaches a file · Ctrl+J new line · Ctrl+D leaves"


async def run_chat(
    project: Project, flags: Flags, resume: tuple[str | None, str | None] | None
) -> int:
    """`resume` is a session, or None for the latest, and perhaps one of its nodes."""
    chat = TerminalChat(project, flags)
    # What is logged to stderr would land in the middle of the footer.
    logging.getLogger().addHandler(log := _Log(chat.show))
    try:
        if resume:
            chat.agent.switch(*resume)
        await chat.run()
    finally:
        logging.getLogger().removeHandler(log)
        await chat.aclose()
    return 0


class TerminalChat:
    def __init__(self, project: Project, flags: Flags) -> None:
        self._screen = screen = Screen()
        self._transcript = TerminalRenderer(screen)
        self._editor = editor = InputBox()
        self._dialog = dialog = Dialog(screen, editor, lambda: self.agent.conversation.model_name)
        self.agent = Agent(
            FrontEnd(lambda: project, Disk(), PromptBroker(dialog, self.show), self.show, flags)
        )
        # Until the model is known, and with it the first screen:
        self._is_starting = True
        self._early_events: list[events.Event] = []
        self._early_messages: list[tuple[str, events.Delivery]] = []
        self._message = ""  # of the running turn, until the session holds it
        editor.serve(self.agent.conversation)
        screen.app.layout = Footer(self.agent, screen, self._transcript, editor, dialog).layout()
        screen.app.key_bindings = bindings(screen, editor, dialog, self._send, self._interrupt)

    async def run(self) -> None:
        app = self._screen.app
        with contextlib.suppress(EOFError):  # the terminal is gone
            await app.run_async(
                pre_run=self._spawn_start, handle_sigint=False, set_exception_handler=False
            )

    async def aclose(self) -> None:
        await self.agent.aclose()
        for event in self._early_events:
            self._transcript.show(event)
        if (session := self.agent.conversation.session).is_stored and not self._is_starting:
            self._transcript.add(plain(f"go on with: nub resume {session.id}", "dim"))
        with contextlib.suppress(OSError):
            self._screen.print_now()

    def show(self, event: events.Event) -> None:
        if self._is_starting:
            self._early_events.append(event)
            return
        self._transcript.show(event)
        match event:
            case events.TurnStarted():
                self._message = "" if Submission(event.text).command else event.text
            case events.TurnEnded():
                self._message = ""
                self._editor.give_back(*event.returned)
            case events.SessionChanged():
                self._show_session()
        self._screen.app.invalidate()

    def _spawn_start(self) -> None:
        self._screen.app.create_background_task(self._start())

    async def _start(self) -> None:
        conversation = self.agent.conversation
        try:
            settings = await conversation.trusted_settings()
            model = await conversation.model(settings, settings.model)
        except Exception as error:
            self._screen.app.exit(exception=error)
            return
        conversation.model_name, self._is_starting = model.name, False
        title = Text.assemble(("nub", "bold cyan"), " · ", plain(model.name, "bold"))
        self._screen.print(Group(title, Text(KEYS, "dim")), gap=False)
        for event in dict.fromkeys(self._early_events):
            self.show(event)
        self._early_events.clear()
        for message in self._early_messages:
            self._submit(*message)

    def _show_session(self) -> None:
        session = self.agent.conversation.session
        if not session.is_stored:
            return
        self._transcript.add(blocks.divider(f"session {session.id}"))
        past = TerminalRenderer(self._screen)
        for event in replay(session.branch):
            past.show(event)
        if self._message:  # an editor had gone on with the session meanwhile
            self._transcript.add(blocks.said(self._message))

    def _send(self, delivery: events.Delivery) -> None:
        if not self._editor.text.strip():
            return
        text = self._editor.take(remember=True).rstrip()
        if self._dialog.prompt:
            self._dialog.hold_off()  # the next message may be on its way
        if self._is_starting:
            self._early_messages.append((text, delivery))
        else:
            self._submit(text, delivery)

    def _submit(self, text: str, delivery: events.Delivery = "steer") -> None:
        conversation, prompt = self.agent.conversation, self._dialog.prompt
        try:
            if text == "/tree" and not self.agent.is_busy:
                conversation.catch_up()
            if prompt and prompt.kind == "question":  # the agent would take it for the answer
                conversation.queue.add(Submission(text), delivery)
            elif not prompt and (picker := picker_for(text, conversation, self._submit)):
                self._dialog.open_picker(picker)
            else:
                self.agent.submit(Submission(text), delivery)
        except NubError as error:
            self._transcript.add(blocks.error(str(error)))

    def _interrupt(self) -> None:
        if self._is_starting:
            self._screen.app.exit(exception=asyncio.CancelledError())
        elif self._dialog.picker and not self._dialog.prompt:
            self._dialog.close_picker()
        elif self.agent.is_busy:
            self.agent.cancel()
        elif not self._editor.take(remember=True):
            self._transcript.add(plain("nothing is running; Ctrl+D leaves", "dim"))


class _Log(logging.Handler):
    def __init__(self, emit: events.Emit) -> None:
        super().__init__(logging.WARNING)
        self._emit = emit

    def emit(self, record: logging.LogRecord) -> None:
        self._emit(events.warning(self.format(record)))
