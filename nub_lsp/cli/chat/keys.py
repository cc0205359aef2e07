"""Binds the chat's keys, beyond the usual ones for editing a line."""

from collections.abc import Callable
from typing import NamedTuple

from prompt_toolkit.filters import Condition, has_completions, has_focus
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from nub_lsp.cli.chat.dialog import Dialog
from nub_lsp.cli.chat.input_box import InputBox
from nub_lsp.cli.chat.screen import Screen
from nub_lsp.core.events import Delivery

SHIFT_ENTER = ("\x1b[13;2u", "\x1b[27;2;13~")
MOVES = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -10, "pagedown": 10}


class Actions(NamedTuple):
    """What the keys can have the chat do."""

    send: Callable[[Delivery], None]
    interrupt: Callable[[], None]
    cancel: Callable[[], object]
    retry: Callable[[], None]
    leave: Callable[[], None]


def bindings(screen: Screen, input_box: InputBox, dialog: Dialog, actions: Actions) -> KeyBindings:
    ANSI_SEQUENCES.update(dict.fromkeys(SHIFT_ENTER, Keys.ControlJ))
    keys = KeyBindings()
    buffer = input_box.buffer
    typing = has_focus(buffer)  # and not searching the history
    is_empty = Condition(lambda: not input_box.text)
    asking = typing & Condition(lambda: dialog.prompt is not None and not dialog.is_searching)
    picking = typing & Condition(lambda: dialog.picker is not None) & ~has_completions

    @keys.add("enter", filter=typing)
    def enter(event: KeyPressEvent) -> None:
        chosen = buffer.complete_state and buffer.complete_state.current_completion
        if chosen and chosen.text.startswith("@") and not _follows(event, Keys.Tab):
            buffer.insert_text(" ")
        elif buffer.document.char_before_cursor == "\\" and buffer.cursor_position:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif not dialog.enter():
            actions.send("steer")

    @keys.add("escape", "enter", filter=typing)
    def queue(_: KeyPressEvent) -> None:
        if not dialog.is_searching:
            actions.send("followUp")

    @keys.add("c-j", filter=typing)
    def new_line(_: KeyPressEvent) -> None:
        buffer.insert_text("\n")

    @keys.add("escape", filter=typing)
    def escape(_: KeyPressEvent) -> None:
        if buffer.complete_state:
            buffer.cancel_completion()
        elif dialog.prompt or dialog.picker:
            dialog.escape()
        else:
            actions.cancel()

    @keys.add("tab", filter=typing & has_completions)
    def complete(_: KeyPressEvent) -> None:
        offered = buffer.complete_state.completions if buffer.complete_state else []
        if len(offered) == 1:
            buffer.apply_completion(offered[0])
        else:
            buffer.complete_next()

    # Not bound as a pair, which would get only the short time that tells Esc from Alt.
    @keys.add("c-e", filter=typing)
    def end_of_line_or_editor(event: KeyPressEvent) -> None:
        if _follows(event, Keys.ControlX):
            screen.forget()
            buffer.open_in_editor()
        else:
            buffer.cursor_position += buffer.document.get_end_of_line_position()

    # Alt with a key that means nothing begins as Esc does, and must not answer or cancel.
    keys.add("escape", Keys.Any, filter=asking | (typing & is_empty))(lambda _: None)

    @keys.add("tab", filter=asking & ~has_completions & ~is_empty)
    def set_aside(_: KeyPressEvent) -> None:
        if dialog.is_listening:
            input_box.set_aside()
            dialog.ignore_keys_briefly()

    def letter(event: KeyPressEvent) -> None:
        dialog.type(event.data)

    for key in "ynade":  # yes, no, always, delete and edit
        keys.add(key, filter=typing & is_empty)(letter)

    def move(event: KeyPressEvent) -> None:
        if dialog.picker:
            dialog.picker.move(MOVES[event.key_sequence[0].key])

    for key in MOVES:
        keys.add(key, filter=picking)(move)

    keys.add("delete", filter=picking & is_empty)(lambda _: dialog.delete())
    keys.add("escape", "r", filter=typing & ~asking)(lambda _: actions.retry())
    keys.add("c-c", filter=typing)(lambda _: actions.interrupt())
    keys.add("c-d", filter=typing & is_empty)(lambda _: actions.leave())

    @keys.add("c-l")
    def clear(event: KeyPressEvent) -> None:
        screen.forget()
        event.app.renderer.clear()

    @keys.add("c-z")
    def suspend(event: KeyPressEvent) -> None:
        screen.forget()
        event.app.suspend_to_background()

    return keys


def _follows(event: KeyPressEvent, key: Keys) -> bool:
    return [press.key for press in event.previous_key_sequence] == [key]
