"""`nub setup helix` and `nub setup emacs`, with no editor installed."""

import json
import tomllib

import pytest

from nub_lsp.cli.setup import emacs, helix
from nub_lsp.core.errors import UsageError
from tests.support.project import BIN
from tests.support.systems import IS_WINDOWS

SERVER = str(BIN / ("nub-lsp.exe" if IS_WINDOWS else "nub-lsp"))
LANGUAGES = """\
# my languages
[[language]]
name = "python" # with types
language-servers = [
  "pyright", # first
  { name = "ruff", only-features = ["format"] },
]

[language-server.pyright]
command = "pyright-langserver"

# about rust
[[language]]
name = "rust"
auto-format = false

[language.formatter]
command = "mine"
args = '''
[[language]]
'''

[[language]]
name = "mine"
scope = "source.mine"
file-types = ["mine"]

# the end
"""
CONFIGS = [
    "",
    'theme = "x" # mine\n\n[editor]\nmouse = false\n',
    "[editor.auto-save]\nfocus-lost = true\n\n[keys.normal]\nX = 'yank'\n[keys.insert]\nj = 'x'\n",
    '[keys.normal]\nspace.w = ":w"\n',
    '[keys.normal]\nspace = { w = ":w" }\n',
    '[keys.normal.space]\nw = ":w"\n',
    '[editor]\r\nmouse = false\r\n\r\n[keys.normal]\r\nX = "yank"\r\n',
    "editor.mouse = false\nkeys.insert.j = 'x'\n",
    "\ufeff[editor]\nmouse = false\n",
    "[keys.normal] # none yet\n",
]


@pytest.fixture(autouse=True)
def _no_editors(monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))


@pytest.fixture
def folder(home):
    (home / ".config/helix").mkdir(parents=True)
    return home / ".config/helix"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def loaded(path):
    return tomllib.loads(path.read_text("utf-8-sig"))


async def test_helix_keeps_servers_and_comments_and_can_be_undone(folder, capsys):
    (folder / "languages.toml").write_text(LANGUAGES)
    before = files_in(folder)
    assert await helix.set_up(yes=True, undo=False) == 0
    assert '+language-servers = ["rust-analyzer", "nub"]' in capsys.readouterr().out

    data = loaded(folder / "languages.toml")
    servers = {each["name"]: each["language-servers"] for each in data["language"]}
    assert servers["python"] == ["pyright", {"name": "ruff", "only-features": ["format"]}, "nub"]
    assert (servers["rust"], servers["mine"]) == (["rust-analyzer", "nub"], ["nub"])
    assert servers["markdown"] == ["marksman", "markdown-oxide", "nub"]
    assert data["language-server"]["nub"]["command"] == SERVER
    lines = iter((folder / "languages.toml").read_text().splitlines())
    assert all(line in lines for line in LANGUAGES.splitlines())
    assert await helix.check() is None

    once = files_in(folder)
    await helix.set_up(yes=True, undo=False)
    assert files_in(folder) == once
    await helix.set_up(yes=True, undo=True)
    assert files_in(folder) == before


async def test_a_fresh_helix_gets_what_is_there_for_copying(folder, capsys):
    await helix.set_up(yes=True, undo=False)
    assert (folder / "languages.toml").read_text() in capsys.readouterr().out
    for name in ("languages.toml", "config.toml"):
        shipped = loaded(helix.bundled("helix") / name)
        shipped.get("language-server", {}).get("nub", {})["command"] = SERVER
        assert loaded(folder / name) == shipped
    await helix.set_up(yes=True, undo=True)
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("config", CONFIGS)
async def test_keys_and_auto_save_fit_any_spelling(folder, config):
    (path := folder / "config.toml").write_bytes(config.encode())
    await helix.set_up(yes=True, undo=False)
    data = loaded(path)
    assert data["editor"]["auto-save"]["after-delay"]["enable"]
    assert data["keys"]["normal"]["space"]["n"]["n"] == ":lsp-workspace-command nub.chat"
    assert data["keys"]["insert"]["A-ret"][-1] == ":lsp-workspace-command nub.send"
    await helix.set_up(yes=True, undo=True)
    assert (path.read_bytes() if path.exists() else b"").decode() == config


async def test_the_users_own_keys_and_auto_save_stay(folder, capsys):
    own = '[editor.auto-save.after-delay]\nenable = false\n\n[keys.normal.space]\nn = ":new"\n'
    (path := folder / "config.toml").write_text(own)
    await helix.set_up(yes=True, undo=False)
    assert loaded(path)["keys"]["normal"]["space"] == {"n": ":new"}
    assert "as you have bound it" in capsys.readouterr().out
    await helix.set_up(yes=True, undo=True)
    assert path.read_text() == own

    path.write_text("[editor]\nauto-save = true\n")
    await helix.set_up(yes=True, undo=False)
    assert loaded(path)["editor"]["auto-save"]["focus-lost"] is True


async def test_undo_keeps_what_the_user_has_added_since(folder):
    await helix.set_up(yes=True, undo=False)
    text = (path := folder / "languages.toml").read_text()
    text = text.replace('"rust-analyzer", "nub"', '"rust-analyzer", "nub", "typos"')
    path.write_text(text.replace('name = "c"\n', 'name = "c"\nauto-format = true\n'))
    await helix.set_up(yes=True, undo=True)
    assert loaded(path)["language"] == [
        {"name": "c", "auto-format": True},
        {"name": "rust", "language-servers": ["rust-analyzer", "typos"]},
    ]


@pytest.mark.parametrize(
    "text",
    [
        '[[language]]\nname = "rust"\nlanguage-servers = ["rust-analyzer"] # pinned\n',
        '[[language]] # for nub\nname = "rust"\n',
        '[[language]]\n# for nub\nname = "rust"\n',
    ],
)
async def test_undo_keeps_comments(folder, text):
    (path := folder / "languages.toml").write_text(text)
    await helix.set_up(yes=True, undo=False)
    await helix.set_up(yes=True, undo=True)
    assert path.read_text() == text


@pytest.mark.parametrize(("command", "kept"), [("uvx", True), ("/gone/nub-lsp", False)])
async def test_only_nubs_own_command_is_renewed(folder, command, kept):
    (path := folder / "languages.toml").write_text(f'[language-server.nub]\ncommand = "{command}"')
    await helix.set_up(yes=True, undo=False)
    assert (loaded(path)["language-server"]["nub"]["command"] == command) == kept


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[[language]", "not valid TOML"),
        ("[[language]]\nscope = 'x'", "needs a name"),
        ("language = [{ name = 'python' }]", "copy what you need"),
        ("language-server = 3", "copy what you need"),
    ],
)
async def test_a_file_that_cannot_be_changed_is_left_alone(folder, text, complaint):
    (folder / "languages.toml").write_text(text)
    before = files_in(folder)
    with pytest.raises(UsageError, match=complaint):
        await helix.set_up(yes=True, undo=False)
    assert files_in(folder) == before


@pytest.mark.parametrize("editor", ["helix", "emacs"])
def test_nothing_changes_without_a_yes(project, editor):
    before = files_in(project.home)
    done = project.nub("setup", editor)
    assert (done.returncode, "--yes" in done.stderr, "create" in done.stdout) == (2, True, True)
    assert files_in(project.home) == before


@pytest.mark.parametrize("place", [".emacs.d", ".config/emacs"])
async def test_emacs_gets_one_file_and_a_line(home, capsys, place):
    (home / place).mkdir(parents=True)
    await emacs.set_up(yes=True, undo=False)
    line = f'(load "~/{place}/nub.el" t t)'
    assert line in capsys.readouterr().out
    assert list(files_in(home)) == [home / place / "nub.el"]
    assert json.dumps(SERVER, ensure_ascii=False) in (home / place / "nub.el").read_text()
    assert line in await emacs.check()
    (home / place / "init.el").write_text(line)
    assert await emacs.check() is None
    await emacs.set_up(yes=True, undo=True)
    assert list(files_in(home)) == [home / place / "init.el"]

    (home / place / "nub.el").write_text(";; mine")
    with pytest.raises(UsageError, match="left alone"):
        await emacs.set_up(yes=True, undo=False)
