"""`nub doctor --live`: tries the user's own endpoint, and prints a table for a bug report."""

import os
import platform
import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing
from importlib.metadata import version
from pathlib import Path

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.doctor.diagnosis import Diagnosis, without_secrets
from nub_lsp.cli.doctor.live_trial import LiveTrial
from nub_lsp.core.display import escape_controls, one_line
from nub_lsp.core.errors import NubError
from nub_lsp.model.connect import connect, secrets

WARNING = """\
This spends tokens: about 25,000, in five short exchanges with your model. Ctrl-C stops it.
The model sees only a scratch folder, and nothing of this project.
"""
MAX_DETAIL = 600


async def report_live(session: CurrentSession) -> int:
    """Print each row as soon as it is known. Return 1 if one is a fault."""
    print(WARNING)
    print(f"nub {version('nub-lsp')}, Python {platform.python_version()}, {platform.system()}\n")
    print(_row("Check", "Result", "Detail"))
    print(_row("---", "---", "---"), flush=True)
    keys = secrets((), os.environ)
    status = 0
    async for diagnosis in _diagnoses(session, keys):
        print(_row(diagnosis.topic, diagnosis.level, _cell(diagnosis.text, keys)), flush=True)
        if diagnosis.level == "fault":
            status = 1
    return status


async def _diagnoses(session: CurrentSession, keys: set[str]) -> AsyncIterator[Diagnosis]:
    """Yield the table's rows. The configured keys join `keys` before anything can quote them."""
    try:
        trusted = await session.api.settings.configuration(session.id)
        settings = trusted.settings
        keys |= secrets(settings.endpoints, os.environ)
        if trusted.endpoint_withheld:
            raise NubError("the project's endpoint is not approved; read it, and run `nub trust`")
        model = await connect(settings.model, settings.endpoints, os.environ, settings.effort)
    except NubError as error:
        yield Diagnosis("fault", "model", str(error))
        return
    async with aclosing(model):
        window = (await model.capabilities()).max_context
        size = f"a window of {window} tokens" if window else "an unknown window"
        yield Diagnosis("ok", "model", f"{model.name}, with {size}")
        with tempfile.TemporaryDirectory(prefix="nub-doctor-") as folder:
            async for diagnosis in LiveTrial(model, Path(folder)).run():
                yield diagnosis


def _row(check: str, result: str, detail: str) -> str:
    return f"| {check:<14} | {result:<6} | {detail} |"


def _cell(text: str, keys: set[str]) -> str:
    """Keep a server's words from ending the cell, or from becoming a link or markup."""
    line = escape_controls(one_line(without_secrets(text, keys), MAX_DETAIL))
    for character in "\\|<[":
        line = line.replace(character, f"\\{character}")
    return line
