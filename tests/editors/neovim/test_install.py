"""Each way to install that the manual gives."""

import asyncio
import shutil
import subprocess

import pytest

from nub_lsp.cli.setup.neovim import check
from tests.editors.neovim.rig import PLUGIN, documented, nvim_program

pytestmark = pytest.mark.real

LOADER = ".local/share/nvim/site/plugin/nub.lua"


def use(project, nvim):
    project.endpoint.script("Installed.")
    nvim.ask()
    nvim.see("Installed.")
    nvim.command("help nub-keys")
    nvim.see("In the input box")


def test_set_up_loads_the_plugin_and_finds_the_server_off_the_path(project, home, start):
    nvim_program()
    assert project.nub("setup", "neovim").returncode == 2
    assert not (home / LOADER).exists()
    assert project.nub("setup", "neovim", "--yes").returncode == 0
    assert asyncio.run(check()) is None
    use(project, start(load="vim.env.PATH = '/nowhere'"))
    assert project.nub("setup", "neovim", "--undo", "--yes").returncode == 0
    assert not (home / LOADER).exists()


def test_a_set_up_for_an_installation_that_is_gone_says_how_to_mend_it(project, home, start):
    project.nub("setup", "neovim", "--yes")
    (home / LOADER).write_text((home / LOADER).read_text().replace("editors/neovim", "gone"))
    assert "run `nub setup neovim`" in asyncio.run(check())
    start(load="").see("nub has moved; run `nub setup neovim` again")


def test_set_up_leaves_a_file_of_the_users_alone(project, home):
    project.write(home / LOADER, "-- mine\n")
    for undo in ((), ("--undo",)):
        assert "was not written by nub" in project.nub("setup", "neovim", "--yes", *undo).stderr
    assert (home / LOADER).read_text() == "-- mine\n"


def test_vim_pack(project, start):
    if b"v0.11" in subprocess.check_output([nvim_program(), "--version"]):
        pytest.skip("vim.pack needs Neovim 0.12")
    shutil.copytree(PLUGIN, project / "editors/neovim")
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Add the plugin")
    nvim = start(load=documented("With vim.pack").replace("GIT_URL", str(project.root)))
    nvim.see("Proceed?")
    nvim.type("y")
    nvim.until("vim.fn.exists(':Nub')", 2)
    use(project, nvim)


def test_the_lazy_spec_loads_the_plugin_after_start_up(project, start):
    """lazy.nvim is on no registry, so this does its part: it calls `config` with the folder."""
    spec = f"vim.o.loadplugins = false; local spec = {documented('With lazy.nvim')}"
    call = f"spec.config({{ dir = [[{PLUGIN.parents[1]}]] }})"
    use(project, start(load=spec + call, init=documented("Mappings and options")))


def test_the_help_names_every_subcommand_and_mapping_and_its_tags_are_current(project, start):
    shutil.copytree(PLUGIN / "doc", project / "doc")
    nvim = start()
    nvim.command("helptags doc | echo 'tagged' .. 1")
    nvim.see("tagged1")
    assert project.read("doc/tags") == (PLUGIN / "doc/tags").read_text()
    subcommands = [f"Nub {name}" for name in nvim.lua("vim.fn.getcompletion('Nub ', 'cmdline')")]
    mappings = nvim.lua("vim.fn.getcompletion('map <Plug>(nub', 'cmdline')")
    assert subcommands
    assert mappings
    assert [
        name for name in subcommands + mappings if name not in project.read("doc/nub.txt")
    ] == []
