"""Gathers what follows from the user's change: the uses of what it redefined, and the errors."""

import contextlib
from pathlib import Path

from pydantic import Field

from nub_lsp.core.errors import NoAnswerError
from nub_lsp.core.ports import Problem
from nub_lsp.languages import answers, syntax
from nub_lsp.languages.answers import FileLine
from nub_lsp.languages.syntax import Occurrence
from nub_lsp.tools.base import Action, Outcome, ToolContext
from nub_lsp.tools.diagnostics import listed
from nub_lsp.tools.symbols import locating, servers

MAX_NAMES = 10
MAX_USES_LISTED = 30
MAX_CHECKED_FILES = 60
CHECK_SECONDS = 10
LINES_OF_A_CALL = 5  # an error this far below a use still counts as its own


class Consequences(Action):
    """Each changed file's text before and now. None stands for no file."""

    tool = "symbol"

    texts: dict[Path, tuple[str | None, str | None]] = Field(exclude=True)

    async def preview(self, context: ToolContext) -> str:
        return "look up the uses of what you changed"

    async def run(self, context: ToolContext) -> Outcome:
        notes: dict[str, None] = {}
        sections = []
        uses: list[FileLine] = []
        changed = self._changed_definitions()
        for definition in changed[:MAX_NAMES]:
            places = await self._uses_of(context, definition, notes)
            uses += places
            if listing := await locating.listing(context, places, MAX_USES_LISTED):
                sections.append(f"Uses of {definition.name}:\n{listing}")
        if others := [each.name for each in changed[MAX_NAMES:]]:
            notes[f"not looked up: {', '.join(others[:MAX_USES_LISTED])}"] = None
        errors = await self._errors(context, uses)
        # Any other may be older than the user's change, so the model is not held to mending it.
        at_uses = [
            (path, error) for path, error in errors if FileLine(path, error.line - 1) in uses
        ]
        context.languages.broken |= {(path, error.message): 0 for path, error in at_uses}
        if listing := listed(context, errors):
            sections.insert(0, f"Errors in the changed files and at those uses:\n{listing}")
        return Outcome("\n".join([*sections, *(f"[{note}]" for note in notes)]))

    def _changed_definitions(self) -> list[Occurrence]:
        changed = {
            (path, each.containers, each.name): each
            for path, (before, now) in self.texts.items()
            for each in syntax.changed_definitions(path, before or "", now or "")
        }
        return sorted(changed.values(), key=lambda each: -len(each.containers))

    async def _uses_of(
        self, context: ToolContext, old: Occurrence, notes: dict[str, None]
    ) -> list[FileLine]:
        """Ask a server about a definition that is still there, and else go by its name."""
        present = syntax.definitions(old.path, self.texts[old.path][1] or "")
        same = [e for e in present if (e.name, e.containers) == (old.name, old.containers)]
        if same:
            try:
                question = locating.references_to(same[0])
                answer = await locating.ask_about_all_files(context, question, old.name)
                if not answer.is_indexing:
                    return sorted(set(answers.places(answer)) - {FileLine(old.path, same[0].line)})
                reason = f"{answer.server} is still indexing"
            except NoAnswerError as error:
                reason = str(error)
            notes[f"{reason}, so uses are from the syntax trees, by name alone"] = None
        texts = await locating.texts_with_word(context, old.name)
        return locating.places_of(await locating.uses_in(texts, old.name))

    async def _errors(
        self, context: ToolContext, uses: list[FileLine]
    ) -> list[tuple[Path, Problem]]:
        existing = [path for path, (_, now) in self.texts.items() if now is not None]
        paths = dict.fromkeys([*(place.path for place in uses), *existing])
        checked = list(filter(context.policy.paths.is_shareable, paths))[:MAX_CHECKED_FILES]
        for path in {path.suffix: path for path in checked}.values():
            if not context.language_services.relays:
                with contextlib.suppress(NoAnswerError):
                    await servers.start_for(context, path)
        near = {(path, line + 1 + step) for path, line in uses for step in range(LINES_OF_A_CALL)}
        return [
            (path, problem)
            for path, problems in (await servers.problems(context, checked, CHECK_SECONDS)).items()
            for problem in problems
            if problem.is_error and (path in self.texts or (path, problem.line) in near)
        ]
