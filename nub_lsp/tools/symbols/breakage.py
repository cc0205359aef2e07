"""Finds the errors that an edit causes, in closed files too, and those that remain at the end."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from nub_lsp.core.errors import NoAnswerError, NoServerError
from nub_lsp.core.ports import Problem, Problems
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.diagnostics import listed
from nub_lsp.tools.symbols import servers

EDIT_SECONDS = 1.5  # all that an edit waits, before it is made and after
BEFORE_EDIT_SECONDS = 0.8
FINAL_SECONDS = 3
MAX_NAMES = 5
MAX_DEPENDENTS = 40
MAX_NEW_ERRORS = 10


@dataclass
class EditWatch:
    """Compares what language servers report before an edit and after it."""

    context: ToolContext
    path: Path
    before: Problems = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # of the definitions that the edit changes
    dependents: list[Path] = field(default_factory=list)  # the other files that use them
    missed: bool = False  # some of those, for want of an answer or of time
    seconds_spent: float = 0

    @classmethod
    async def begin(
        cls, context: ToolContext, path: Path, rewrite: Callable[[str | None], str]
    ) -> "EditWatch":
        """Note the problems before an edit. This starts no server."""
        watch = cls(context, path)
        started = time.monotonic()
        if is_watched(context, path) and (text := await context.files.read(path)):
            await watch._find_dependents(text, rewrite(text))
        seconds = max(BEFORE_EDIT_SECONDS - (time.monotonic() - started), 0.1)
        theirs, ours = await asyncio.gather(
            context.language_services.problems(watch._for_editor, seconds),
            servers.own_problems(context, [path, *watch.dependents], seconds, is_urgent=True),
        )
        watch.before = {**theirs, **ours}
        watch.seconds_spent = time.monotonic() - started
        return watch

    async def new_errors(self) -> str:
        """Return lines for the edit's result. With no errors it is silent, as they may be late."""
        context = self.context
        seconds = max(EDIT_SECONDS - self.seconds_spent, 0.1)
        editor = context.language_services
        theirs, ours = await asyncio.gather(
            editor.problems_after_edit(self.path, self.before, self._for_editor, seconds),
            servers.own_problems(context, [self.path, *self.dependents], seconds, is_urgent=True),
        )
        after = {**theirs, **ours}
        unknown = [each for each in self.dependents if each not in self.before or each not in after]
        found = _added(self.before, {p: each for p, each in after.items() if p not in unknown})
        if is_watched(context, self.path):
            context.languages.broken |= {(path, problem.message) for path, problem in found}

        report = ""
        if listing := listed(context, found, MAX_NEW_ERRORS):
            source = "The language server" if ours else "The editor"
            is_sure = self.path in self.before or all(path != self.path for path, _ in found)
            heading = "new errors" if is_sure else "errors, which may be older than this edit"
            report = f"\n{source} reports {heading}:\n{listing}"
        if self.missed or unknown:
            context.languages.unchecked |= set(self.names)
            names = ", ".join(self.names)
            report += f"\n[the language server has not checked all files that use {names}]"
        return report

    @property
    def _for_editor(self) -> list[Path]:
        paths = [self.path, *self.dependents] if self.dependents else []
        return servers.left_to_editor(self.context, paths)

    async def _find_dependents(self, old: str, new: str) -> None:
        from nub_lsp.languages import answers, syntax
        from nub_lsp.tools.symbols.locating import references_to

        changed = syntax.changed_definitions(self.path, old, new)
        changed.sort(key=lambda each: -len(each.containers))  # a method before its class
        self.names = list(dict.fromkeys(each.name for each in changed))[:MAX_NAMES]
        paths: dict[Path, None] = {}
        try:
            async with asyncio.timeout(BEFORE_EDIT_SECONDS):
                for definition in changed[:MAX_NAMES]:
                    answer = await servers.ask(
                        self.context, references_to(definition, is_urgent=True)
                    )
                    paths |= {place.path: None for place in answers.places(answer)}
                    self.missed |= answer.is_indexing
        except NoServerError:
            return
        except (TimeoutError, NoAnswerError):
            self.missed = True
        paths.pop(self.path, None)
        shareable = list(filter(self.context.policy.paths.is_shareable, paths))
        self.dependents = shareable[:MAX_DEPENDENTS]
        self.missed |= len(shareable) > MAX_DEPENDENTS or len(changed) > MAX_NAMES


def is_watched(context: ToolContext, path: Path) -> bool:
    return context.language_services.relays or bool(servers.running_for(context, path))


async def still_broken(context: ToolContext) -> str:
    """List the errors that this turn's edits caused and that are still there."""
    languages = context.languages
    if not (languages.broken or languages.unchecked):
        return ""
    suspects = await _lines_that_use(context, languages.unchecked)
    paths = sorted({path for path, _ in languages.broken} | {path for path, _ in suspects})
    remaining = [
        (path, problem)
        for path, problems in (await servers.problems(context, paths, FINAL_SECONDS)).items()
        for problem in problems
        if problem.is_error
        and ((path, problem.message) in languages.broken or (path, problem.line) in suspects)
    ]
    return listed(context, remaining, MAX_NEW_ERRORS)


async def _lines_that_use(context: ToolContext, names: Collection[str]) -> set[tuple[Path, int]]:
    from nub_lsp.tools.symbols import locating

    lines = set()
    for name in names:
        texts = await locating.texts_with_word(context, name)
        few = dict(list(texts.items())[:MAX_DEPENDENTS])
        lines |= {(each.path, each.line + 1) for each in await locating.uses_in(few, name)}
    return lines


def _added(before: Problems, after: Problems) -> list[tuple[Path, Problem]]:
    """List the errors that are new. They are compared by message, as their lines move."""
    found = []
    for path, problems in after.items():
        earlier = Counter(problem.message for problem in before.get(path, ()))
        for problem in problems:
            earlier[problem.message] -= 1
            if problem.is_error and earlier[problem.message] < 0:
                found.append((path, problem))
    return found
