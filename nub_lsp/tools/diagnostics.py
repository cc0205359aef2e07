import os
from collections.abc import Iterable
from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.core.display import one_line
from nub_lsp.core.errors import NoAnswerError
from nub_lsp.core.ports import Problem
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.tools.searching import search_in

MAX_LISTED = 30
MAX_FILES_OF_A_FOLDER = 5_000
MAX_CHECKED_FILES = 100
CHECK_SECONDS = 10


class Diagnostics(Action):
    """Errors and warnings from language servers for a file or folder."""

    tool = "diagnostics"

    path: SystemText = "."

    @property
    def subject(self) -> str:
        return self.path

    def effects(self, project: Project) -> Effects:
        return Effects(reads=(judged_path(project, self.path),))

    async def run(self, context: ToolContext) -> Outcome:
        from nub_lsp.tools.symbols import servers

        base = context.locate(self.path)
        editor = context.language_services
        if editor.relays and not os.path.isdir(base):
            shown = await editor.problems([base], CHECK_SECONDS)
        else:
            shown = await editor.problems()
        known = {path: each for path, each in shown.items() if path.is_relative_to(base)}
        notes: list[str] = []
        if os.path.exists(base) and not known:
            paths, notes = await self._served_files(context)
            known |= await servers.own_problems(context, paths, CHECK_SECONDS, is_urgent=False)
        if not known:
            reason = "; ".join(notes) or "no editor reports on this"
            return Outcome(f"unknown: {reason}; run the project's own checks")
        listing = listed(context, ((path, one) for path, each in known.items() for one in each))
        if base not in known:
            notes.append(f"{len(known)} checked; files that have not been checked are unknown")
        return Outcome("\n".join([listing or "none reported", *(f"[{each}]" for each in notes)]))

    async def _served_files(self, context: ToolContext) -> tuple[list[Path], list[str]]:
        """Start the servers for these files. Return the files, and why any has no server."""
        from nub_lsp.tools.symbols import servers

        search = await search_in(context, self.path, "")
        paths: list[Path] = []
        failures = {}  # by suffix
        for path in await search.files(MAX_FILES_OF_A_FOLDER):
            if path.suffix in failures or len(paths) == MAX_CHECKED_FILES:
                continue
            try:
                if servers.running_for(context, path) or (
                    servers.entries_for(context, path) and await servers.start_for(context, path)
                ):
                    paths.append(path)
            except NoAnswerError as error:
                failures[path.suffix] = str(error)
        return paths, list(dict.fromkeys(failures.values()))


def listed(
    context: ToolContext, problems: Iterable[tuple[Path, Problem]], limit: int = MAX_LISTED
) -> str:
    """List problems one to a line, errors first, leaving out those of denied files."""
    lines = [
        f"{context.project.name_of(path)}:{problem.line}: "
        f"{'error' if problem.is_error else 'warning'}: {one_line(problem.message, 300)}"
        for path, problem in sorted(problems, key=lambda each: (not each[1].is_error, each[0]))
        if context.policy.paths.is_shareable(path)
    ]
    more = [f"[and {len(lines) - limit} more]"] if len(lines) > limit else []
    return "\n".join(lines[:limit] + more)
