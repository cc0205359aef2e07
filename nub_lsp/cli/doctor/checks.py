"""`nub doctor`: checks all that nub needs, and says how to mend each fault."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.doctor.diagnosis import REMEDY_FOR_NO_CALLS, Diagnosis, without_secrets
from nub_lsp.cli.setup import emacs, helix, neovim, zed
from nub_lsp.config.settings import Settings
from nub_lsp.core.display import escape_controls
from nub_lsp.core.errors import NubError
from nub_lsp.core.messages import ToolSpec, UserMessage
from nub_lsp.core.ports import Model, Request
from nub_lsp.model.connect import connect, secrets
from nub_lsp.platform.shells import bash_program

REPLY_SECONDS = 120  # a local model may first have to load
TRIAL = Request(
    system="You are being tested. Do as you are told.",
    tools=[
        ToolSpec(
            name="ping",
            description="Confirms that tools work.",
            parameters={"type": "object", "properties": {"text": {"type": "string"}}},
        )
    ],
    messages=[UserMessage(text="Call the tool ping with the text ok.")],
)
HELPERS = {
    "ripgrep": ("rg", "searching a large project is slower"),
    "git": ("git", "/review does not work"),
}


async def doctor(session: CurrentSession) -> int:
    """Print each diagnosis as soon as it is known. Return 1 if any is a fault, and else 0."""
    keys = secrets((), os.environ)
    status = 0
    async for diagnosis in _diagnoses(session, keys):
        label = f"{diagnosis.level:<7}{diagnosis.topic:<15}"
        text = escape_controls(without_secrets(diagnosis.text, keys))
        print(label + text.replace("\n", "\n" + " " * len(label)), flush=True)
        if diagnosis.level == "fault":
            status = 1
    return status


async def _diagnoses(session: CurrentSession, keys: set[str]) -> AsyncIterator[Diagnosis]:
    async for diagnosis in _configuration(session, keys):
        yield diagnosis
    for topic, (name, loss) in HELPERS.items():
        if path := shutil.which(name):
            yield Diagnosis("ok", topic, path)
        else:
            yield Diagnosis("note", topic, f"install it; without it {loss}")
    if not bash_program():
        remedy = "install Git for Windows; without it commands run in cmd.exe, and each one asks"
        yield Diagnosis("note", "bash", remedy)
    yield await _neovim()
    yield await _editor("Helix", ("hx", "helix"), helix.check if helix.is_set_up() else None)
    yield await _editor("Emacs", ("emacs",), emacs.check if emacs.is_set_up() else None)
    yield await _editor("Zed", ("zed", "zeditor"), zed.check if zed.is_set_up() else None)


async def _configuration(session: CurrentSession, keys: set[str]) -> AsyncIterator[Diagnosis]:
    """Check the settings and what they name, and add their secrets to `keys`."""
    try:
        trusted = await session.api.settings.configuration(session.id)
    except NubError as error:
        yield Diagnosis("fault", "configuration", str(error))
        yield Diagnosis("note", "endpoint", "not checked, until the configuration is mended")
        return
    keys |= secrets(trusted.settings.endpoints, os.environ)
    yield Diagnosis("ok", "configuration", "valid")
    imported = tuple(file.name for file in trusted.settings.imported)  # the report covers these
    for warning in trusted.settings.warnings:
        if not warning.startswith(imported):
            yield Diagnosis("note", "configuration", warning)
    for entry in await session.api.settings.report_on_setup(session.id):
        text = f"{entry.source}: {entry.text}"
        yield Diagnosis("ok" if entry.is_taken else "note", entry.verdict, text)
    for grant in (each for each in trusted.withheld if not each.text.endswith(imported)):
        remedy = "read it, and run `nub trust` if you trust it"
        yield Diagnosis("fault", "trust", f"{_name_and_file(grant.text)} is not approved; {remedy}")
    if not trusted.withheld:
        yield Diagnosis("ok", "trust", "nothing here needs approval")
    for server in trusted.settings.language_servers:
        if shutil.which(os.path.expanduser(server.command)):
            yield Diagnosis("ok", "language", f"{server.name} runs `{server.command_line}`")
        else:
            remedy = "install it, or mend its `command`"
            yield Diagnosis("fault", "language", f"{server.command} was not found; {remedy}")
    if trusted.settings.rules.sandbox != "off":
        if obstacle := await session.api.settings.sandbox_obstacle():
            remedy = 'mend that, or set sandbox = "off"'
            yield Diagnosis("fault", "sandbox", f"there is none, as {obstacle}; {remedy}")
        else:
            yield Diagnosis("ok", "sandbox", "works")
    if trusted.endpoint_withheld:
        yield Diagnosis("note", "endpoint", "not checked, until it is approved")
        return
    try:
        async for diagnosis in _endpoint(trusted.settings):
            yield diagnosis
    except NubError as error:
        yield Diagnosis("fault", "endpoint", str(error))


async def _endpoint(settings: Settings) -> AsyncIterator[Diagnosis]:
    endpoints = [each.model_copy(update={"retries": 0}) for each in settings.endpoints]
    model: Model = await connect(settings.model, endpoints, os.environ, settings.effort)
    try:
        async with asyncio.timeout(REPLY_SECONDS):
            reply = await model.reply(TRIAL, lambda _: None)
        window = (await model.capabilities()).max_context
    except TimeoutError:
        remedy = "see whether its server is busy, or choose another with --model"
        raise NubError(f"{model.name} did not answer in {REPLY_SECONDS} s; {remedy}") from None
    finally:
        await model.aclose()
    size = f", with a window of {window} tokens" if window else ""
    yield Diagnosis("ok", "endpoint", f"{model.name} answers{size}")
    if any(call.name == "ping" for call in reply.calls):
        yield Diagnosis("ok", "tools", f"{model.name} called a tool when told to")
    else:
        fault = f"{model.name} called no tool when told to; {REMEDY_FOR_NO_CALLS}"
        yield Diagnosis("fault", "tools", fault)


async def _neovim() -> Diagnosis:
    """Check Neovim. A plugin manager may load the plugin, so the lack of a set-up is no fault."""
    if problem := await neovim.check():
        return Diagnosis("fault", "Neovim", problem)
    if shutil.which("nvim"):
        return Diagnosis(
            "ok", "Neovim", "no fault found; if :Nub is missing, run `nub setup neovim`"
        )
    return Diagnosis("note", "Neovim", "not installed")


async def _editor(
    name: str, programs: tuple[str, ...], check: Callable[[], Awaitable[str | None]] | None
) -> Diagnosis:
    """Check an editor. `check` is None for one that nub has not set up."""
    if check:
        try:
            problem = await check()
        except NubError as error:
            problem = str(error)
        return Diagnosis("fault" if problem else "ok", name, problem or "set up")
    if any(map(shutil.which, programs)):
        return Diagnosis("note", name, f"not set up by nub; run `nub setup {name.lower()}`")
    return Diagnosis("note", name, "not installed")


def _name_and_file(setting: str) -> str:
    """Return only a setting's name and file, as the value between them may hold a key."""
    name = re.split(r' = |(?<=") ', setting, maxsplit=1)[0]
    return f"{name} in {setting.rpartition(' in ')[2]}"
