"""Takes the manual's pictures of the terminal editors and the chat, with a scripted model.

Run it with `pytest tests/editors/pictures.py`. It needs the font DejaVu Sans Mono.
"""

import pytest

from nub_lsp.cli.demo.script import FILES
from tests.editors.emacs.rig import Emacs, configure
from tests.editors.helix.rig import Helix
from tests.editors.neovim.recording import FIX, LOOKS, TEST, USAGE
from tests.editors.neovim.rig import Neovim
from tests.support.endpoint import Reply, call
from tests.support.film import IMAGES, picture_of
from tests.support.terminal import Terminal

pytestmark = pytest.mark.timeout(180)

TASK = "Fix the failing test."


@pytest.fixture(autouse=True)
def _fix_and_ask_to_test(project):
    project.git("init", "-q")
    for name, text in FILES.items():
        project.write(name, text)
    project.endpoint.script(
        Reply(calls=[call("read", path="stats.py")], usage=USAGE),
        Reply("An even count has two middle values.", [FIX], usage=USAGE),
        Reply("Now the tests.", [TEST], usage=USAGE),
    )


def test_neovim(project):
    with Neovim(project, "stats.py", init=LOOKS, columns=132, rows=32) as nvim:
        nvim.say(TASK)
        nvim.see("Always allow")
        picture_of(nvim).save(IMAGES / "neovim.png")


def test_helix(project, monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    project.nub("setup", "helix", "--yes")
    with Helix(project, "stats.py", columns=132, rows=52) as helix:
        helix.ask(TASK)
        helix.see_in_chat("Allow bash?")
        helix.actions("nub: Allow")
        picture_of(helix).save(IMAGES / "helix.png")


def test_emacs(project):
    configure(project, project.nub("setup", "emacs", "--yes").stdout)
    with Emacs(project, "stats.py", columns=132, rows=44) as emacs:
        emacs.see("eglot:project")
        emacs.ask(TASK)
        emacs.see_in_chat("Allow bash?")
        picture_of(emacs).save(IMAGES / "emacs.png")


def test_the_terminal_chat(project):
    with Terminal(project, "nub", columns=100, rows=34) as chat:
        chat.see("/help lists")
        chat.type(TASK)
        chat.press("Enter")
        chat.see("a: Always allow")
        picture_of(chat).save(IMAGES / "terminal.png")
