"""Typing, edits, commands, saves and undo, interleaved by a seed, against editors that misreport.

Each keystroke is a character that occurs nowhere else, and nub only replaces, adds and removes
unique words, so that the buffer has exactly one right text whatever the order. It removes no line
right after a place of typing: put back, that could as well stand before the typed lines as after.
"""

import asyncio
import os
import random
import re
from itertools import count

import pytest

from tests.support.editor import Habits
from tests.support.endpoint import call

SEEDS = range(int(os.environ.get("NUB_TEST_SEEDS", "1")))
CLIENTS = {
    "strict": ("vscode", Habits(delay=0.005)),
    "drops-silently": ("nvim", Habits(delay=0.03, stale_edit="drop")),
    "checks-no-version": ("nvim", Habits(delay=0.03, stale_edit="apply")),
    "late-and-blind": ("eglot", Habits(delay=0.1, stale_edit="apply", lf_only=True)),
}
DECORATIONS = ("", "😀 ", "\f", "é\t", "\u2028")
STEPS = 7
TYPED = "[\u4e00-\u9fff]"


class Typist:
    """Types after the user's own anchors, `@N;`, and sometimes deletes the last keystroke."""

    def __init__(self, chance, buffer, ending):
        self._chance = chance
        self._buffer = buffer
        self._ending = ending
        self._signs = (chr(0x4E00 + number) for number in count())
        self._typed = {}  # by anchor

    def type(self):
        number = self._chance.randrange(2 * STEPS)
        typed = self._typed.get(anchor := f"@{number};", "")
        # A misplaced edit can have moved the place for a moment, and then no one text is right.
        place = f"{anchor}{typed}(?={self._ending}<(old|newer){number}>)"
        if not (found := re.search(place, self._buffer.text)):
            return
        end = found.end()
        if re.search(f"{TYPED}{{2}}$", typed) and self._chance.random() < 0.5:
            self._buffer.splice(end - 1, end, "")
            self._typed[anchor] = typed[:-1]
        else:
            text = self._chance.choice(["", self._ending]) + next(self._signs)
            self._buffer.insert(end, text)
            self._typed[anchor] = typed + text

    def typed_into(self, text):
        return re.sub(r"@\d+;", lambda anchor: anchor[0] + self._typed.get(anchor[0], ""), text)

    async def keep_typing(self):
        for _ in range(self._chance.randrange(4)):
            await asyncio.sleep(self._chance.random() * 0.03)
            self.type()


def changes_of(n):
    old = f"<old{n}>\n"
    return [(f"<spare{n}>\n", ""), (old, f"<newer{n}>\n"), (old, f"{old}<added{n}>\n")]


def changed(text, changes):
    for old, new in changes:
        text = text.replace(old, new)
    return text


def rewriting(changes):
    def reply(request):
        lines = next(each for each in request["messages"][::-1] if each["role"] == "tool")
        seen = re.sub(r"(?m)^\d+\t", "", lines["content"]) + "\n"
        return call("write", path="f", content=changed(seen, changes))

    return reply


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("client", CLIENTS)
async def test_no_keystroke_is_lost_and_no_edit_misplaced(open_editor, project, client, seed):
    chance = random.Random(f"{client}{seed}")
    lines = (f"{chance.choice(DECORATIONS)}@{n};\n<old{n}>\n<spare{n}>\n" for n in range(2 * STEPS))
    untyped = "".join(lines)
    project.permit('bash = "auto"')
    name, habits = CLIENTS[client]
    editor = await open_editor(name, habits=habits, plugin={"save": True}, own_process=True)
    buffer = editor.open("f", untyped.replace("\n", chance.choice(["\n", "\r\n"])))
    ending = "\r\n" if "\r\n" in buffer.text else "\n"
    typist = Typist(chance, buffer, ending)
    words, earlier = chance.sample(range(2 * STEPS), 2 * STEPS), []
    editor.before_edit = lambda: chance.random() < 0.4 and typist.type()

    for _ in range(STEPS):
        typing = asyncio.create_task(typist.keep_typing())
        step = chance.choice(["edit", "edit", "write", "command", "undo"])
        changes = [chance.choice(changes_of(n)) for n in (words.pop(), words.pop())]
        if step == "edit":
            ((old, new),) = changes = changes[:1]
            result = await editor.ask(
                "go", call("edit", path="f", old_string=old, new_string=new), "ok"
            )
        elif step == "write":
            result = await editor.ask("go", call("read", path="f"), rewriting(changes), "ok")
        elif step == "command":
            await editor.send("go", call("bash", command="sleep 0.05"), "ok")
            await typing
            buffer.save()
            result = (await editor.ended())["reason"]
        else:
            await editor.send("/undo")
            if (result := (await editor.ended())["reason"]) == "done" and earlier:
                untyped = earlier.pop()
        if result.startswith(("edited", "wrote")):
            earlier.append(untyped)
            untyped = changed(untyped, changes)
        await typing
        expected = typist.typed_into(untyped.replace("\n", ending))
        assert buffer.text == expected, f"after {step}: {result}"
        if result == "error":  # a conflict; which turn the next undo takes is tested elsewhere
            break
