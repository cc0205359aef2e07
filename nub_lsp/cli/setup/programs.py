"""The programs that a set-up names, and the files that nub brings for them."""

import asyncio
import re
import sysconfig
from pathlib import Path

from nub_lsp.platform.processes import run_to_end
from nub_lsp.platform.programs import find_program, installed


def bundled(editor: str) -> Path:
    """Return a folder of `editors/`, which is inside the package, or beside it in a checkout."""
    package = Path(__file__).parents[2]
    beside = package.parent / "editors" / editor
    is_checkout = (package.parent / "pyproject.toml").is_file() and beside.is_dir()
    return beside if is_checkout else package / "editors" / editor


def server_program() -> str:
    """Return the whole path of `nub-lsp`, as an editor's PATH may lack this installation."""
    return find_program("nub-lsp", [sysconfig.get_path("scripts")]) or "nub-lsp"


async def version_of(name: str) -> tuple[int, int] | None:
    """Return a program's major and minor version, or None if it does not tell."""
    if not (program := installed(name)):
        return None
    try:
        async with asyncio.timeout(10):
            _, banner = await run_to_end([program, "--version"], Path("/"))
    except TimeoutError:
        return None
    found = re.search(rb"(\d+)\.(\d+)", banner)
    return (int(found[1]), int(found[2])) if found else None
