"""Makes the scratch project, then fixes it or waits for an editor to."""

import asyncio
import contextlib
import os
import tempfile
from pathlib import Path

from nub_lsp.agent.api import Submission
from nub_lsp.cli.console import Console, Nobody
from nub_lsp.cli.demo import script
from nub_lsp.cli.demo.endpoint import MODEL, serving
from nub_lsp.cli.printer import DONE, FAILED, say
from nub_lsp.config.layers import PROJECT_FILE, Flags
from nub_lsp.config.places import Project

SCRIPTED = (
    "The model in this demo is scripted: it plays the same steps whatever you ask. "
    "The loop, the tools and the files are real."
)
CONFIG = f"""\
version = 1
model = "demo/{MODEL}"

[[endpoint]]
name = "demo"
base_url = "{{url}}"
"""


async def run_demo(serve: bool) -> int:
    folder = Path(tempfile.mkdtemp(prefix="nub-demo-"))
    with serving() as url:
        for name, text in {**script.FILES, PROJECT_FILE: CONFIG.format(url=url)}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode())
        print(f"{SCRIPTED}\nProject: {folder}\n", flush=True)
        return await (_serve(folder, url) if serve else _fix(folder))


async def _fix(folder: Path) -> int:
    # The user's own settings are for real work, and one of them could stop the script.
    for name in [name for name in os.environ if name.startswith("NUB_")]:
        del os.environ[name]
    os.environ["XDG_CONFIG_HOME"] = str(folder / ".nub")
    print(f"> {script.TASK}", flush=True)
    async with Console(Project.at(folder), Flags(trust=True), Nobody()) as console:
        status = await console.run(Submission(script.TASK))
        entries, _ = console.api.history(console.session.id, limit=1)
    if status != DONE or entries[-1].message.text != script.PASSED:
        return status or FAILED
    say('\nWith a real model: set a key such as OPENAI_API_KEY, then run nub -p "your task".')
    say("To try your editor with the scripted one: nub demo --serve")
    return DONE


async def _serve(folder: Path, url: str) -> int:
    print(
        f"Serving {url} until Ctrl+C.\n"
        f"Open {folder / 'stats.py'} in your editor, with that folder as the project,\n"
        "and ask nub anything. It will first ask you to trust this endpoint.",
        flush=True,
    )
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.Event().wait()
    return DONE
