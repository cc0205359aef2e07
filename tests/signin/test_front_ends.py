"""From no model to an answer, in the chat document, the terminal chat and Neovim."""

import re

import pytest

from tests.editors.neovim.rig import Neovim
from tests.support.chat import ChatEditor
from tests.support.terminal import Terminal


async def test_the_chat_document(project, issuer, endpoint):
    editor = ChatEditor(project, "helix")
    await editor.start()
    try:
        await editor.open_chat()
        await editor.say("hi")
        await editor.shows("/login")
        await editor.say("/login chatgpt")
        await editor.shows("Paste the address")
        await editor.say(issuer.agree(re.search(r"http\S+", editor.above)[0]))
        await editor.shows("logged in to chatgpt")
        await editor.say("again", "hello there")
        await editor.shows("hello there")
    finally:
        await editor.close()


def test_the_terminal_chat_shows_the_page_in_one_piece(project, issuer, endpoint):
    project.configure()
    with Terminal(project, "nub", columns=80) as terminal:
        terminal.see("/help")
        terminal.type("/login chatgpt")
        terminal.press("Enter")
        terminal.see("Paste the address")
        page = re.search(r"http\S+", terminal.screen("-J"))[0]  # as a terminal copies it
        terminal.type(issuer.agree(page))
        terminal.press("Enter")
        terminal.see("logged in to chatgpt")


@pytest.mark.real
def test_neovim(project, issuer, endpoint):
    with Neovim(project) as nvim:
        nvim.say("hi")
        nvim.see("/login")
        nvim.command("Nub login")
        nvim.pick("Continue with ChatGPT")
        nvim.see("Paste the address")
        page = re.search(r"http\S+", "\n".join(nvim.lines("nub://chat")))[0]
        nvim.say(issuer.agree(page))
        nvim.see("not sent")  # the input still held "hi", from before the question
        nvim.press("Enter")
        nvim.see("logged in to chatgpt")
        endpoint.script("hello there")
        nvim.say("again")
        nvim.see("hello there")
