"""Typing, edits, commands, saves and undo, interleaved by a seed, against editors that misreport.

Each keystroke is a character that occurs nowhere else, and each edit of nub's turns one unique
word into another, so the buffer has exactly one right text whatever the order.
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
WORDS = 8


class Typist:
    """Types at the ends of lines, and new lines, so never inside a word that nub replaces."""

    def __init__(self, chance, buffer):
        self.chance = chance
        self.buffer = buffer
        self.ending = "\r\n" if "\r\n" in buffer.text else "\n"
        self.signs = (chr(0x4E00 + number) for number in count())
        self.log = []  # (the sign or word after which, what)

    def type(self):
        ends = list(re.finditer(r"(?:<\w+?(\d+)>|([\u4e00-\u9fff]))(?=\r?\n)", self.buffer.text))
        ends = [end for end in ends if end[1] is None or self.is_in_place(end)]
        if ends:
            end = self.chance.choice(ends)
            text = self.chance.choice(["", self.ending]) + next(self.signs)
            self.buffer.insert(end.end(), text)
            self.log.append((end[2] or f"{end[1]}>", text))

    def is_in_place(self, end):
        return end.string[: end.start()].endswith(f"={end[1]}=")

    def typed_into(self, text):
        for after, typed in self.log:
            assert text.count(after) == 1
            text = text.replace(after, after + typed)
        return text

    async def keep_typing(self):
        for _ in range(self.chance.randrange(4)):
            await asyncio.sleep(self.chance.random() * 0.03)
            self.type()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("client", CLIENTS)
async def test_no_keystroke_is_lost_and_no_edit_misplaced(open_editor, project, client, seed):
    chance = random.Random(f"{client}{seed}")
    ending = chance.choice(["\n", "\r\n"])
    text = "".join(f"{chance.choice(DECORATIONS)}={n}=<old{n}>{ending}" for n in range(WORDS))
    project.permit('bash = "auto"')
    editor = await open_editor(CLIENTS[client][0], habits=CLIENTS[client][1], plugin={"save": True})
    buffer = editor.open("f", text)
    untyped, typist = buffer.text, Typist(chance, buffer)
    editor.before_edit = lambda: chance.random() < 0.4 and typist.type()
    edited = []

    for word in chance.sample(range(WORDS), WORDS):
        typing = asyncio.create_task(typist.keep_typing())
        step = chance.choice(["edit", "edit", "write", "command", "undo"])
        if step == "edit":
            change = call("edit", path="f", old_string=f"<old{word}>", new_string=f"<newer{word}>")
            result = await editor.ask("go", change, "ok")
        elif step == "write":

            def rewrite(request, word=word):
                lines = next(m for m in request["messages"][::-1] if m["role"] == "tool")["content"]
                seen = re.sub(r"(?m)^\d+\t", "", lines) + "\n"
                return call(
                    "write", path="f", content=seen.replace(f"<old{word}>", f"<newer{word}>")
                )

            result = await editor.ask("go", call("read", path="f"), rewrite, "ok")
        elif step == "command":
            await editor.send("go", call("bash", command="sleep 0.05"), "ok")
            await typing
            buffer.save()
            result = (await editor.ended())["reason"]
        else:
            await editor.send("/undo")
            if (result := (await editor.ended())["reason"]) == "done" and edited:
                undone = edited.pop()
                untyped = untyped.replace(f"<newer{undone}>", f"<old{undone}>")
        if result.startswith(("edited", "wrote")):
            edited.append(word)
            untyped = untyped.replace(f"<old{word}>", f"<newer{word}>")
        await typing
        assert buffer.text == typist.typed_into(untyped), f"after {step}: {result}"
