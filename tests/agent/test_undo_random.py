"""Random commands and edits, the user's own edits, undos, redos and reverts. They lose no text.

Every piece of text is a line with a word of its own, so it can be looked for wherever it goes.
"""

import itertools
import os
import random

import pytest

from tests.support.endpoint import call
from tests.support.tree import tree

STEPS = 25
KINDS_OF_STEP = ("turn", "turn", "turn and undo", "type", "/undo", "/undo", "/redo", "/revert")
NAMES = ("a", "b", "c", "d/a", "d/b", "d/hidden", "hidden", "out/a")
COMMANDS = (
    "mv -T {one} {other}",
    "mv -T {one} {other} && echo {word} >> {other}",
    "mv -T {one} {other} && sed -i '$a {word}' {other}",
    "mv -T {one} {other} && ln -sr {other} {one}",
    "mv {one} t && mkdir {one} && mv t {one}/a",
    "mv {one}/a t && rm -r {one} && mv t {one}",
    "cp {one} {other} && rm {one}",
    "cp {one} {other} && echo {word} > {one}",
    "ln {one} {other}",
    "ln -f {one} {other} && echo {word} >> {other}",
    "ln -sfrT {one} {other}",
    "mv -T d out",
    "mv -T d e",
    "mv -T e d",
    "rm -r {one}",
    "echo {word} >> {one}",
    "chmod {mode} {one}",
    "echo /{one} >> .gitignore",
    "echo /{one} >> .gitignore && echo {word} > {one}",
    ": > .gitignore",
)


def words_in(files):
    contents = (content for _, content in files.values() if isinstance(content, bytes))
    return {word for content in contents for word in content.split() if b"-" in word}


@pytest.mark.parametrize("seed", range(int(os.environ.get("NUB_TEST_SEEDS", 3))))
async def test_no_text_is_lost(start_agent, project, seed):
    chance, numbers = random.Random(seed), itertools.count()
    nub = start_agent(yes=True)
    project.write(".gitignore", "hidden\n/out\n")
    for name in NAMES:
        if chance.random() < 0.8:
            project.write(name, f"user-{next(numbers)}\n")
    story = []
    deleted_by_commands = set()

    def everything(leaving_out="reverted"):
        """The user's words on the disk, among the copies that undo has set aside too."""
        files = tree(project.root, without=("sessions", "journal", "output", leaving_out))
        return {word for word in words_in(files) if word.startswith(b"user")}

    def command():
        one, other = chance.sample(NAMES, 2)
        mode = chance.choice(["700", "755", "u+x"])
        if chance.random() < 0.2:
            story.append(f"edit {one}")
            word = f"nub-{next(numbers)}"
            return call("edit", path=one, old_string="\n", new_string=f" {word}\n")
        text = chance.choice(COMMANDS)
        story.append(text.format(one=one, other=other, mode=mode, word=f"nub-{next(numbers)}"))
        return call("bash", command=story[-1])

    for _ in range(STEPS):
        step = chance.choice(KINDS_OF_STEP)
        story.append(step)
        before, files_before = everything(), tree(project.root)
        if step == "type":
            path = project / chance.choice(NAMES)
            if path.is_file() or (path.parent.is_dir() and not os.path.lexists(path)):
                story.append(f"into {path.relative_to(project.root)}")
                with path.open("a") as file:
                    file.write(f"user-{next(numbers)}\n")
        elif step == "/undo":
            await nub.attempt(step)
            assert before <= everything(), "\n".join(story)
        elif step == "/revert":  # which alone may leave the last copy in .nub/reverted
            await nub.attempt(step)
            assert before <= everything(leaving_out=None), "\n".join(story)
        elif step == "/redo":  # it may delete again what the command had deleted, and no more
            await nub.attempt("/redo")
            assert before - deleted_by_commands <= everything(), "\n".join(story)
        else:
            ignored = project.read(".gitignore").split()  # what the turn adds to it stays covered
            covered = covered_words(files_before, ignored)
            await nub.ask("go", *[command() for _ in range(chance.randint(1, 2))], "ok")
            after = everything()
            deleted_by_commands |= before - after
            # A move into an ignored file counts too, as a redo does not write that file again.
            deleted_by_commands |= covered - covered_words(tree(project.root), ignored)
            if step == "turn and undo":
                await nub.attempt("/undo")
                assert after <= everything(), "\n".join(story)
                assert covered <= everything(), "\n".join(story)
        assert "has a bug" not in str(nub.all("turnEnded")), "\n".join(story)


def is_ignored(name, line):
    if line.startswith("/"):
        return f"/{name}/".startswith(f"{line}/")
    return line in name.split("/")


def covered_words(files, ignored):
    """The user's words in files that none of these lines of .gitignore names."""
    visible = {
        name: file
        for name, file in files.items()
        if not any(is_ignored(name, line) for line in ignored)
    }
    return {word for word in words_in(visible) if word.startswith(b"user")}
