"""`nub doctor`: checks all that nub needs, and says how to mend each fault."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable

from nub_lsp.agent.api import CurrentSession
from nub_lsp.cli.diagnosis import Diagnosis, without_secrets
from nub_lsp.cli.setup import emacs, helix, neovim
from nub_lsp.config.settings import Settings
from nub_lsp.core.display import escape_controls
from nub_lsp.core.errors import NubError
from nub_lsp.core.messages import ToolSpec, UserMessage
from nub_lsp.core.ports import Model, Request
from nub_lsp.model.connect import connect, secrets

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
    keys, status = secrets((), os.environ), 0

    async def findings() -> AsyncIterator[Diagnosis]:
        async for finding in _configuration(session, keys):
            yield finding
        for topic, (name, loss) in HELPERS.items():
            path = shutil.which(name)
            yield Diagnosis(
                "ok" if path else "note", topic, path or f"install it; without it {loss}"
            )
        yield await _neovim()
        yield await _editor("Helix", ("hx", "helix"), helix.check if helix.is_set_up() else None)
        yield await _editor("Emacs", ("emacs",), emacs.check if emacs.is_set_up() else None)

    async for finding in findings():
        text = escape_controls(without_secrets(finding.text, keys)).replace("\n", "\n" + " " * 22)
        print(f"{finding.level:<7}{finding.topic:<15}{text}", flush=True)
        status |= finding.level == "fault"
    return status


async def _configuration(session: CurrentSession, keys: set[str]) -> AsyncIterator[Diagnosis]:
    try:
        trusted = await session.api.configuration(session.id)
    except NubError as error:
        yield Diagnosis("fault", "configuration", str(error))
        yield Diagnosis("note", "endpoint", "not checked, until the configuration is mended")
        return
    keys |= secrets(trusted.settings.endpoints, os.environ)
    yield Diagnosis("ok", "configuration", "valid")
    for warning in trusted.settings.warnings:
        yield Diagnosis("note", "configuration", warning)
    for grant in trusted.withheld:
        remedy = "read it, and run `nub trust` if you trust it"
        yield Diagnosis("fault", "trust", f"{_named(grant.text)} is not approved; {remedy}")
    if not trusted.withheld:
        yield Diagnosis("ok", "trust", "nothing here needs approval")
    if trusted.settings.rules.sandbox != "off":
        obstacle = await session.api.sandbox_obstacle()
        remedy = f'there is none, as {obstacle}; mend that, or set sandbox = "off"'
        yield (
            Diagnosis("fault", "sandbox", remedy)
            if obstacle
            else Diagnosis("ok", "sandbox", "works")
        )
    if trusted.endpoint_withheld:
        yield Diagnosis("note", "endpoint", "not checked, until it is approved")
        return
    try:
        async for finding in _endpoint(trusted.settings):
            yield finding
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
        remedy = "choose a model that can call tools; for llama.cpp, start it with --jinja"
        yield Diagnosis("fault", "tools", f"{model.name} called no tool when told to; {remedy}")


async def _neovim() -> Diagnosis:
    """A plugin manager may load the plugin, so the lack of nub's own set-up is no fault."""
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
    """`check` is None for an editor that nub has not set up."""
    if check:
        try:
            problem = await check()
        except NubError as error:
            problem = str(error)
        return Diagnosis("fault" if problem else "ok", name, problem or "set up")
    if any(map(shutil.which, programs)):
        return Diagnosis("note", name, f"not set up by nub; run `nub setup {name.lower()}`")
    return Diagnosis("note", name, "not installed")


def _named(setting: str) -> str:
    """Its name and its file. A command line or a variable in between may hold a key."""
    name = re.split(r' = |(?<=") ', setting, maxsplit=1)[0]
    return f"{name} in {setting.rpartition(' in ')[2]}"
