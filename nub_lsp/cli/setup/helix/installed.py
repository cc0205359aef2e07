"""What the installed Helix says of itself."""

import asyncio
import os
import re
import tempfile
from collections.abc import Collection
from pathlib import Path

from nub_lsp.cli.setup.programs import version_of
from nub_lsp.platform.processes import run_to_end
from nub_lsp.platform.programs import installed

OLDEST = (25, 7)  # before it, `--health` names commands and not servers


async def default_servers(names: Collection[str]) -> dict[str, list[str]] | None:
    """Ask Helix for its servers for each of these languages. Return None with no Helix."""
    if not (program := _program()) or await version_problem():
        return None
    found = {}
    few_at_a_time = asyncio.Semaphore(4)

    async def ask(name: str, nowhere: str) -> None:
        async with few_at_a_time:
            environ = {**os.environ, "XDG_CONFIG_HOME": nowhere, "APPDATA": nowhere}
            _, output = await run_to_end([program, "--health", name], Path(nowhere), environ)
        report = output.decode(errors="replace")
        report = re.sub(r"\x1b\[[\d;]*m", "", report)
        if listed := re.search(r"^Configured language servers:.*\n((?:  .*\n)*)", report, re.M):
            found[name] = re.findall(r"^  \S (\S+):", listed[1], re.M)

    with tempfile.TemporaryDirectory() as nowhere:
        await asyncio.gather(*(ask(name, nowhere) for name in names if name[:1].isalnum()))
    return found


async def version_problem() -> str | None:
    version = await version_of(_program() or "hx")
    if version and version < OLDEST:
        return f"Helix is {version[0]}.{version[1]:02}; upgrade it, as nub needs 25.07 or later"
    return None


def _program() -> str | None:
    return installed("hx") or installed("helix")
