"""Finds the language server for a file: the editor's, one that runs, or one to start."""

import asyncio
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from nub_lsp.config.language_server import LanguageServerEntry, well_known_servers
from nub_lsp.config.places import Project
from nub_lsp.core.errors import NoAnswerError, NoServerError
from nub_lsp.core.ports import Problem, Problems, ServerAnswer, ServerQuestion
from nub_lsp.languages.pool import covers
from nub_lsp.platform.programs import installed
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, ToolContext

if TYPE_CHECKING:
    from nub_lsp.languages.client import LanguageClient

STARTING_SECONDS = 10
ANSWER_SECONDS = 15
WARM_UP_SECONDS = 3


class StartServer(Action):
    """Starts a language server. It may run the project's build, so it is judged as a command."""

    tool = "bash"

    command: str  # as the policy and hooks see it
    entry: LanguageServerEntry = Field(exclude=True)

    @property
    def subject(self) -> str:
        return self.command

    def effects(self, project: Project) -> Effects:
        return Effects(command=self.command, may_build=True)

    async def preview(self, context: ToolContext) -> str:
        return f"{self.command}  # a language server"

    async def run(self, context: ToolContext) -> Outcome:
        pool = context.languages.pool
        await pool.start(self.entry, context.project, context.workspace, context.launch)
        return Outcome(f"started {self.entry.name}")


async def ask(context: ToolContext, question: ServerQuestion) -> ServerAnswer:
    """Return a server's answer, or raise NoAnswerError. An urgent question starts no server."""
    try:
        client = running_for(context, question.path)
        if context.language_services.relays and not client:
            async with asyncio.timeout(ANSWER_SECONDS):
                if question.opened_first:
                    await context.language_services.problems(question.opened_first, WARM_UP_SECONDS)
                if answer := await context.language_services.ask(question):
                    return answer
        if question.is_urgent and not client:
            raise _no_server(context, question.path)
        client = client or await start_for(context, question.path)
        async with asyncio.timeout(ANSWER_SECONDS):
            await _warm_up(client, question)
            return await client.ask(question)
    except TimeoutError:
        raise NoAnswerError(f"the language server did not answer in {ANSWER_SECONDS} s") from None


async def problems(
    context: ToolContext, paths: Collection[Path], seconds: float, *, is_urgent: bool = False
) -> Problems:
    """Return what the editor and the running servers report, with these files checked too."""
    editor = context.language_services.problems(left_to_editor(context, paths), seconds)
    theirs, ours = await asyncio.gather(editor, own_problems(context, paths, seconds, is_urgent))
    return {**theirs, **ours}


async def own_problems(
    context: ToolContext, paths: Collection[Path], seconds: float, is_urgent: bool
) -> Problems:
    """Return what the servers that nub has started report for these files."""
    by_client: dict[LanguageClient, list[Path]] = {}
    for path in paths:
        if client := running_for(context, path):
            by_client.setdefault(client, []).append(path)
    asking = (client.problems(theirs, seconds, is_urgent) for client, theirs in by_client.items())
    found: dict[Path, list[Problem]] = {}
    for each in await asyncio.gather(*asking):
        found |= {path: list(listed) for path, listed in each.items()}
    return found


def left_to_editor(context: ToolContext, paths: Collection[Path]) -> list[Path]:
    return [path for path in paths if not running_for(context, path)]


def running_for(context: ToolContext, path: Path) -> "LanguageClient | None":
    return next((each for each in context.languages.pool.running if each.covers(path)), None)


def entries_for(context: ToolContext, path: Path) -> list[LanguageServerEntry]:
    """List the servers that nub may start for a file. Where an editor relays, it guesses none."""
    project = context.project
    configured = [each for each in context.languages.configured if covers(each, project, path)]
    if configured or context.language_services.relays or not project.root:
        return configured
    known = [each for each in well_known_servers() if covers(each, project, path)]
    return [each for each in known if installed(each.command)]


async def start_for(context: ToolContext, path: Path) -> "LanguageClient":
    """Return a server for a file. If one fails to start, the next is tried."""
    languages = context.languages
    failures = []
    async with languages.pool.starting:
        for entry in entries_for(context, path):
            if not languages.pool.client_of(entry) and entry.name not in languages.refusals:
                outcome = await context.run_nested(
                    StartServer(entry=entry, command=entry.command_line)
                )
                if outcome.is_error:
                    languages.refusals[entry.name] = outcome.text
            if not (client := languages.pool.client_of(entry)):
                reason = languages.refusals.get(entry.name, "it has stopped")
                raise NoServerError(
                    f"no language server, as {entry.name} was not started: {reason}"
                )
            try:
                await asyncio.wait_for(client.until_ready(), STARTING_SECONDS)
            except TimeoutError:
                raise NoAnswerError(f"{entry.name} is still starting; ask again later") from None
            except NoAnswerError as error:
                failures.append(str(error))
            else:
                return client
    raise NoAnswerError("; ".join(failures)) if failures else _no_server(context, path)


async def _warm_up(client: "LanguageClient", question: ServerQuestion) -> None:
    """Have a new server check a file first. Until then, some leave out the closed files."""
    if not (client.was_asked or question.is_urgent):
        await client.problems([question.path], WARM_UP_SECONDS, is_urgent=False)
        client.was_asked = True


def _no_server(context: ToolContext, path: Path) -> NoServerError:
    return NoServerError(f"no language server covers {context.project.name_of(path)}")
