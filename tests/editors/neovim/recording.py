"""Makes the README's recording from real Neovim and the real server, with a scripted model.

Run it with `pytest tests/editors/neovim/recording.py`. It needs the font DejaVu Sans Mono.
"""

import pytest

from nub_lsp.cli.demo.script import FILES
from tests.support.endpoint import Reply, call
from tests.support.film import IMAGES, Film

USAGE = (1900, 60, 0)
LOOKS = """
vim.o.termguicolors = true
vim.o.background = "dark"
vim.o.signcolumn = "yes"
vim.o.ruler = false
vim.g.nub = { width = 48 }
"""
FIX = call(
    "edit",
    path="stats.py",
    old_string="    return ordered[middle]\n",
    new_string="    return (ordered[middle] + ordered[-middle - 1]) / 2\n",
)
TEST = call("bash", command="python -m unittest")


def type_slowly(nvim, film, text):
    for start in range(0, len(text), 2):
        nvim.type(text[start : start + 2])
        film.shoot(110)


@pytest.mark.timeout(300)
def test_record_an_edit_beside_typing(project, start, gate):
    for name, text in FILES.items():
        project.write(name, text.replace(", or the mean of the two middle values", " of a list"))
    project.endpoint.script(
        Reply(calls=[call("read", path="stats.py")], usage=USAGE),
        Reply("An even count has two middle values.", [FIX], usage=USAGE, gate=gate),
        Reply(calls=[TEST], usage=USAGE),
        Reply("Fixed, and the tests pass.", usage=USAGE),
    )
    nvim = start("stats.py", init=LOOKS, columns=112, rows=26)
    film = Film(nvim)

    film.caption = "1. Ask for a fix."
    nvim.command("Nub open")
    nvim.see("idle")
    film.shoot(900)
    type_slowly(nvim, film, "Fix the failing test.")
    nvim.press("Enter")
    nvim.see("two middle values")
    film.shoot(1200)

    film.caption = "2. Go on typing, in the same file."
    nvim.normal("\x17tGo\x15\r\r")
    type_slowly(nvim, film, "def mean(numbers):\rreturn sum(numbers)")

    film.caption = "3. nub's edit lands in your unsaved buffer, and your cursor stays where it is."
    gate.set()
    nvim.see("-middle - 1")
    nvim.see("Always allow")
    film.shoot(2200)
    type_slowly(nvim, film, " / len(numbers)")
    nvim.see("/ len(numbers)")
    film.shoot(1200)

    film.caption = "4. A command waits for your answer, and takes none of your keys."
    film.shoot(2200)
    nvim.press("Escape")
    type_slowly(nvim, film, ":Nub allow\r")
    nvim.see("the tests pass")
    film.shoot(1800)

    film.caption = "5. The change stays marked until you keep or revert it."
    film.shoot(1800)
    type_slowly(nvim, film, ":Nub keep all\r")
    nvim.expect(lambda: "\n+ " not in nvim.screen(), "no sign of a hunk")
    film.shoot(2500)

    assert project.sent("tool")[-1].endswith("[exit status 0]")
    assert nvim.lines("stats.py")[-1] == "    return sum(numbers) / len(numbers)"
    film.save(IMAGES / "typing.gif")
