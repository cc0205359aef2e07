"""Random edits by nub and by the user, with all that can happen to a file in between.

A file is a row of slots between fixed lines. Each text of a slot is unique, and the test notes
what each of nub's replaced, so it can tell from a file alone what is under review there.
"""

import itertools
import os
import random
import re

import pytest

from tests.support.endpoint import call
from tests.support.review import SAVING, listed, revert, run

STEPS = 30
SLOTS = 4
FILES = 2


def formatted(text):
    return text.replace("'", '"').replace("=", " = ").replace("  =  ", " = ")


def slots_in(text):
    """The slots' texts, in one format."""
    return re.split(r"(?m)^fixed_\d+\(\)\n", formatted(text))[1:-1]


class Story:
    def __init__(self, seed, project, open_editor):
        self.chance = random.Random(seed)
        self.project = project
        self.open_editor = open_editor
        self.numbers = itertools.count(100)
        self.names = [f"f{number}.py" for number in range(FILES)]
        self.replaced = {}  # (file, slot, nub's text) -> the text before it, until it is kept
        self.used = set()  # the slots that have been empty, as that text is not unique

    async def start(self):
        for file, name in enumerate(self.names):
            slots = [self.chance.choice(["", self.own(), self.own()]) for _ in range(SLOTS)]
            self.used |= {(file, slot) for slot, text in enumerate(slots) if not text}
            lines = (f"fixed_{slot}()\n{text}" for slot, text in enumerate([*slots, ""]))
            self.project.write(name, "".join(lines))
        self.project.git("init", "-q")
        self.commit_all()
        self.project.permit('bash = "auto"')
        await self.connect()

    async def connect(self):
        self.editor = await self.open_editor("lsp-mode", plugin=SAVING)
        self.editor.open(self.names[0])

    def own(self):
        return f"mine='{self.word()}'\n"

    def word(self):
        number = next(self.numbers)
        return "".join(random.Random(number).choices("abcdefghijklmnopqrstuvwxyz", k=24))

    def buffer(self, file):
        return self.editor.buffers.get((self.project / self.names[file]).as_uri())

    def text(self, file):
        buffer = self.buffer(file)
        return buffer.text if buffer else self.project.read(self.names[file])

    def original(self, file, slot):
        text = slots_in(self.text(file))[slot]
        while (file, slot, text) in self.replaced:
            text = self.replaced[file, slot, text]
        return text

    def accept(self, file, slot):
        text = slots_in(self.text(file))[slot]
        while (file, slot, text) in self.replaced:
            text = self.replaced.pop((file, slot, text))

    def pending(self, file):
        now = slots_in(self.text(file))
        return [slot for slot in range(SLOTS) if self.original(file, slot) != now[slot]]

    def span(self, file, slot):
        """The slot as it is written, with the fixed lines around it."""
        pattern = rf"(?s)fixed_{slot}\(\)\n.*fixed_{slot + 1}\(\)\n"
        return re.search(pattern, self.text(file))[0]

    def with_slot(self, slot, text):
        return f"fixed_{slot}()\n{text}fixed_{slot + 1}()\n"

    def save_all(self):
        for buffer in self.editor.buffers.values():
            buffer.save()

    def reload_all(self):
        for buffer in self.editor.buffers.values():
            buffer.reload()

    def commit_all(self):
        self.project.git("add", "--all", "--", "*.py")
        self.project.git("commit", "-qm", self.word(), "--allow-empty")

    def change_of(self, file, slot):
        old = slots_in(self.text(file))[slot]
        new = "".join(f"nub='{self.word()}'\n" for _ in range(self.chance.randint(1, 2)))
        if (file, slot) not in self.used and self.chance.random() < 0.3:
            new = ""
            self.used.add((file, slot))
        self.replaced[file, slot, formatted(new)] = old
        return self.span(file, slot), self.with_slot(slot, new)

    async def edit(self, file, slot):
        calls = []
        for each in {slot, self.chance.randrange(SLOTS)}:
            old, new = self.change_of(file, each)
            calls.append(call("edit", path=self.names[file], old_string=old, new_string=new))
        await self.editor.ask("go", calls, "ok")

    async def command(self, file, slot):
        self.save_all()
        self.project.write(
            self.project.home / "new", self.text(file).replace(*self.change_of(file, slot))
        )
        await self.editor.ask("go", call("bash", command=f"cat ~/new > {self.names[file]}"), "ok")
        self.reload_all()

    async def type(self, file, slot):
        if slot not in self.pending(file):
            buffer = self.buffer(file) or self.editor.open(self.names[file])
            buffer.replace(self.span(file, slot), self.with_slot(slot, self.own()))

    async def format_and_save(self, file, _):
        buffer = self.buffer(file) or self.editor.open(self.names[file])
        buffer.splice(0, len(buffer.text), formatted(buffer.text))
        buffer.save()

    async def keep(self, file, slot):
        if slot in (pending := self.pending(file)):
            hunk = (await listed(self.editor))[self.names[file]]["hunks"][pending.index(slot)]
            self.accept(file, slot)
            await self.editor.request("nub/review", action="keep", hunk=hunk["id"])

    async def revert(self, file, slot):
        if slot in (pending := self.pending(file)):
            hunk = (await listed(self.editor))[self.names[file]]["hunks"][pending.index(slot)]
            expected = slots_in(self.text(file))
            expected[slot] = self.original(file, slot)
            await revert(self.editor, hunk=hunk["id"])
            assert slots_in(self.text(file)) == expected

    async def rename(self, file, _):
        self.save_all()
        await listed(self.editor)
        old, new = self.project / self.names[file], self.project / f"f{next(self.numbers)}.py"
        old.rename(new)
        if buffer := self.editor.buffers.pop(old.as_uri(), None):
            self.editor.notify("textDocument/didClose", textDocument={"uri": buffer.uri})
        if self.chance.random() < 0.5:
            files = [{"oldUri": old.as_uri(), "newUri": new.as_uri()}]
            self.editor.notify("workspace/didRenameFiles", files=files)
        self.names[file] = new.name

    async def checkout(self, file, _):
        if self.names[file] in self.project.git("ls-files"):
            self.save_all()
            self.project.git("checkout", "-q", "HEAD", "--", self.names[file])
            self.reload_all()

    async def commit(self, *_):
        self.save_all()
        for file, slot in itertools.product(range(FILES), range(SLOTS)):
            self.accept(file, slot)
        self.commit_all()

    async def stash_and_pop(self, *_):
        self.save_all()
        if all(name in self.project.git("ls-files") for name in self.names):
            await listed(self.editor)
            is_stashed = "Saved" in self.project.git("stash")
            self.reload_all()
            await listed(self.editor)
            if is_stashed:
                self.project.git("stash", "pop", "-q")
            self.reload_all()

    async def restart(self, *_):
        self.save_all()
        session = (await self.editor.request("nub/state"))["session"]
        await self.editor.close()
        await self.connect()
        if session["head"]:
            await self.editor.ask(f"/sessions {session['id']}")

    async def undo(self, *_):
        await self.agreeing_to("/undo")

    async def redo(self, *_):
        await self.agreeing_to("/redo")

    async def agreeing_to(self, command):
        await run(self.editor, command, choose=("Undo the rest", "Undo"))

    async def check(self):
        changes = await listed(self.editor)
        for file, name in enumerate(self.names):
            lines = self.text(file).splitlines(keepends=True)
            shown = [
                (formatted(hunk["old"]), formatted("".join(lines[hunk["line"] :][: hunk["count"]])))
                for hunk in changes.pop(name, {"hunks": []})["hunks"]
            ]
            now = slots_in(self.text(file))
            assert shown == [(self.original(file, slot), now[slot]) for slot in self.pending(file)]
        assert not changes


@pytest.mark.parametrize("seed", range(int(os.environ.get("NUB_TEST_SEEDS", 3))))
async def test_the_list_is_true_and_reverting_it_leaves_the_users_work(seed, project, open_editor):
    story = Story(seed, project, open_editor)
    await story.start()
    steps = [story.edit] * 4 + [story.undo] * 2 + [story.command, story.type, story.keep]
    steps += [story.format_and_save, story.revert, story.rename, story.checkout, story.redo]
    steps += [story.stash_and_pop, story.restart, story.commit]
    for _ in range(STEPS):
        step = story.chance.choice(steps)
        file, slot = story.chance.randrange(FILES), story.chance.randrange(SLOTS)
        print(step.__name__, file, slot)  # shown if the test fails
        await step(file, slot)
        print(*(slots_in(story.text(each)) for each in range(FILES)), sep="\n")
        await story.check()

    expected = [[story.original(file, slot) for slot in range(SLOTS)] for file in range(FILES)]
    await run(story.editor, "/revert", choose=("Revert",))
    assert [slots_in(story.text(file)) for file in range(FILES)] == expected
    assert await listed(story.editor) == {}
