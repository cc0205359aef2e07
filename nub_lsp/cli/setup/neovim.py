"""`nub setup neovim`: one file that loads the plugin from this installation of nub."""

import os
from pathlib import Path

from nub_lsp.cli.printer import ABORTED, DONE
from nub_lsp.cli.setup.changes import change_files
from nub_lsp.cli.setup.programs import bundled, server_program, version_of
from nub_lsp.core.errors import UsageError
from nub_lsp.platform.places import neovim_data_folder
from nub_lsp.workspace.disk import read_file

OLDEST = (0, 11)
HEADER = "-- Written by `nub setup neovim`; `nub setup neovim --undo` removes it.\n"
LOADER = """\
local plugin, server = {plugin}, {server}
if vim.g.loaded_nub then
  return
elseif vim.fn.isdirectory(plugin) == 0 then
  local here = vim.fn.expand("<sfile>")
  return vim.notify("nub has moved; run `nub setup neovim` again, or delete " .. here)
end
vim.g.nub_server = server
vim.o.runtimepath = vim.o.runtimepath .. "," .. vim.fn.escape(plugin, ",")
dofile(plugin .. "/plugin/nub.lua")
"""


async def set_up(yes: bool, undo: bool) -> int:
    path = _loader_path()
    if _is_foreign(path):
        raise UsageError(f"{path} was not written by nub, so it was left alone; move it away first")
    if not await change_files({path: None if undo else _loader()}, yes):
        return ABORTED
    if not undo:
        print(await _version_problem() or "Start Neovim and type :Nub. The manual is :help nub.")
    return DONE


async def check() -> str | None:
    """Return what is wrong with the set-up, or None.

    The lack of one is no fault, as a plugin manager may load the plugin.
    """
    path = _loader_path()
    if (installed := read_file(path)) is None or _is_foreign(path):
        return None
    if installed != _loader():
        return f"{path} is not for this installation of nub; run `nub setup neovim`"
    return await _version_problem()


def _loader_path() -> Path:
    """Return a path in `site/plugin`, because lazy.nvim turns `site/pack` off."""
    return neovim_data_folder() / "site/plugin/nub.lua"


def _is_foreign(path: Path) -> bool:
    installed = read_file(path)
    return installed is not None and not installed.startswith(HEADER.encode())


def _loader() -> bytes:
    loader = LOADER.format(
        plugin=_quoted(bundled("neovim").as_posix()), server=_quoted(server_program())
    )
    return (HEADER + loader).encode()


def _quoted(path: Path | str) -> str:
    """Return the path as a Lua string."""
    printable = set(range(32, 127)) - set(b'"\\')
    spelt = (chr(byte) if byte in printable else f"\\{byte:03}" for byte in os.fsencode(path))
    return '"' + "".join(spelt) + '"'


async def _version_problem() -> str | None:
    if (version := await version_of("nvim")) is None:
        return "`nvim` is not on PATH, or does not start; the plugin needs Neovim 0.11 or later"
    if version < OLDEST:
        return f"Neovim is {version[0]}.{version[1]}; upgrade it, as the plugin needs 0.11 or later"
    return None
