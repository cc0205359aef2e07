"""Carries out a parsed command line. Most commands are a slash command with another spelling."""

import argparse
import asyncio
import importlib
import io
import json
import os
import sys
from pathlib import Path

from nub_lsp.agent.api import AgentApi, Submission
from nub_lsp.cli import stdin
from nub_lsp.cli.console import Console, Nobody, Terminal
from nub_lsp.cli.printer import ABORTED, FAILED, WRONG_USAGE, say
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import Project
from nub_lsp.core.display import escape_controls
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.model.connect import NoModelError
from nub_lsp.platform import signals
from nub_lsp.platform.terminal import OUTPUT_ENCODING
from nub_lsp.policy.approvals import Approvals


def dispatch(arguments: argparse.Namespace) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=OUTPUT_ENCODING, errors="replace", newline="\n")
    try:
        return signals.run(_run_until_signalled(arguments))
    except NubError as error:
        say(f"error: {error}")
        return WRONG_USAGE if isinstance(error, UsageError) else FAILED


async def _run_until_signalled(arguments: argparse.Namespace) -> int:
    work = asyncio.create_task(_run(arguments))
    signals.on_request_to_end(work.cancel)
    try:
        return await work
    except asyncio.CancelledError:
        say("aborted")
        return ABORTED


async def _run(arguments: argparse.Namespace) -> int:
    if arguments.command == "demo":
        from nub_lsp.cli.demo.run import run_demo

        return await run_demo(serve=arguments.serve)
    if arguments.command == "models" and arguments.forget:
        from nub_lsp.model.refused_features import forget_all

        forget_all()
        say("forgot what servers have refused")
        return 0
    if arguments.command == "setup":
        module = importlib.import_module(f"nub_lsp.cli.setup.{arguments.what}")
        return int(await module.set_up(arguments.yes, arguments.undo))
    flags = Flags(
        arguments.model,
        arguments.profile,
        arguments.effort,
        arguments.yes,
        arguments.trust,
        max_steps=arguments.max_steps,
        max_cost=arguments.max_cost,
    )
    if arguments.command == "acp":
        from nub_lsp.acp.server import serve

        return await serve(flags, takes_questions=not arguments.no_questions)
    try:
        project = Project.at(Path.cwd())
    except FileNotFoundError:
        raise UsageError("the working folder no longer exists; change to another") from None
    is_conversation = arguments.command in (None, "resume")
    wants_chat = is_conversation and arguments.prompt is None and not arguments.json
    if wants_chat and stdin.is_terminal():
        if not (obstacle := _obstacle_to_chat()):
            resume = (arguments.id, arguments.branch) if arguments.command else None
            return await _chat(project, flags, resume)
        say(f"{obstacle}, so each line is a message, as with `nub -p`; Ctrl+D leaves")
    user = Terminal() if not is_conversation and stdin.is_terminal() else Nobody()
    async with Console(project, flags, user, as_json=arguments.json) as console:
        if arguments.command == "export" or (arguments.command == "tree" and arguments.json):
            return _print_session(console.api, arguments)
        if arguments.command in ("resume", "tree") or getattr(arguments, "id", None):
            console.session.switch(arguments.id, getattr(arguments, "branch", None))
        if is_conversation:
            return await _print_mode(console, arguments.prompt)
        return await _command(console, arguments)


async def _chat(
    project: Project, flags: Flags, resume: tuple[str | None, str | None] | None
) -> int:
    """Run the terminal chat. With no model, offer to log in first."""
    from nub_lsp.cli.chat.run import run_chat

    try:
        return await run_chat(project, flags, resume)
    except NoModelError as error:
        say(f"error: {error}\n")
    from nub_lsp.cli import login

    if not (provider := await login.choose_provider(())):
        return WRONG_USAGE
    await login.log_in(provider, ())
    return await run_chat(project, flags, resume)


def _obstacle_to_chat() -> str | None:
    """Return why the terminal chat cannot run here, or None if it can."""
    if not (sys.stdout and sys.stdout.isatty()):
        return "the output is not a terminal"
    if os.environ.get("TERM") in ("dumb", "unknown"):
        return "this terminal cannot move its cursor"
    if not Path(__file__).with_name("chat").joinpath("run.py").exists():
        return "the terminal chat is not installed"
    return None


async def _print_mode(console: Console, prompt: str | None) -> int:
    """Answer the prompt, or else each line from a terminal, or else the piped input."""
    if prompt:
        piped = await stdin.piped(stdin.PATIENCE_BESIDE_A_PROMPT)
        return await console.run(Submission(prompt, (piped,) if piped.strip() else ()))
    if stdin.is_terminal():
        status = 0
        while (line := await stdin.line("> ")) is not None:
            if line.strip():
                status = await console.run(Submission(line))
        return status
    if not (text := (await stdin.piped(stdin.PATIENCE)).strip()):
        raise UsageError('there is no prompt; pass one, as in nub -p "fix the tests", or pipe it')
    return await console.run(Submission(text))


def _print_session(api: AgentApi, arguments: argparse.Namespace) -> int:
    session_id = api.open_session(arguments.id)
    if arguments.command == "export":
        print(api.export(session_id), end="")
    else:
        print(json.dumps([row.model_dump() for row in api.tree(session_id)], indent=2))
    return 0


async def _command(console: Console, arguments: argparse.Namespace) -> int:
    api, session = console.api, console.session
    match arguments.command:
        case "sessions" if arguments.json and not arguments.action:
            print(json.dumps([summary.model_dump() for summary in api.sessions()], indent=2))
        case "doctor" if arguments.live:
            from nub_lsp.cli.doctor.live_report import report_live

            return await report_live(session)
        case "doctor":
            from nub_lsp.cli.doctor.checks import doctor

            return await doctor(session)
        case "login":  # not by the slash command, which takes no key
            from nub_lsp.cli import login

            endpoints = (await api.settings.configuration(session.id)).settings.endpoints
            await login.log_in(arguments.provider, endpoints)
        case "logout":
            from nub_lsp.cli import login

            await login.log_out(arguments.provider, session)
        case "trust":  # no slash command, so that no piped prompt can approve anything
            withheld = (await api.settings.configuration(session.id)).withheld
            Approvals(api.project.approvals).add(withheld)
            report = "\n".join(f"approved {grant}" for grant in withheld)
            print(escape_controls(report) or "nothing here needs approval")
        case name:
            words = [f"/{name}", getattr(arguments, "action", ""), getattr(arguments, "target", "")]
            return await console.run(Submission(" ".join(filter(None, words))))
    return 0
