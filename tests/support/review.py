"""What a user does with the changes under review, through the protocol."""

import asyncio
from pathlib import Path

from tests.support.endpoint import call
from tests.support.waiting import SECONDS, until

SAVING = {"save": True, "chat": True}


def edit(old, new, path="f.py"):
    return call("edit", path=path, old_string=old, new_string=new)


def bash(command):
    return call("bash", command=command)


async def listed(editor):
    """The changed files by their names in the project."""
    changes = (await editor.request("nub/state"))["changes"]
    return {_name_of(each["path"], editor.project.root): each for each in changes}


def _name_of(path, root):
    return Path(path).as_posix().removeprefix(f"{root.as_posix()}/")


async def kinds(editor):
    return {name: each["kind"] for name, each in (await listed(editor)).items()}


async def revert(editor, **params):
    """Revert, and wait for the list to change."""
    before = await listed(editor)
    await editor.request("nub/review", action="revert", **params)
    async with asyncio.timeout(SECONDS):
        while await listed(editor) == before:
            await asyncio.sleep(0.005)


async def run(editor, command, choose=()):
    """Give a slash command, and pick the first of these choices that each prompt offers."""
    editor.choosing = choose
    start = len(editor.events("text"))
    await editor.send(command)
    end = await editor.ended()
    editor.choosing = ()
    assert "has a bug" not in str(end)
    return "".join(each["text"] for each in editor.events("text")[start:]) + (end["error"] or "")


async def last_prompt(editor):
    await until(lambda: any(each["prompt"] for each in editor.events("prompt")), "a prompt")
    return [each["prompt"] for each in editor.events("prompt") if each["prompt"]][-1]
