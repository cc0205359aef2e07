"""Finds the errors that an edit causes, in closed files too, and those that remain at the end."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from nub_lsp.core.errors import NoAnswerError, NoServerError
from nub_lsp.core.ports import Problem, Problems
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.diagnostics import listed
from nub_lsp.tools.symbols import servers

EDIT_SECONDS = 1.35  # before the edit and after it; with the work around them, under 1.5
BEFORE_EDIT_SECONDS = 0.8
SHORTEST_SECONDS = 0.1
FINAL_SECONDS = 3
MAX_NAMES = 10
MAX_DEPENDENTS = 40
MAX_REMOVED_FILES = 20
MAX_NEW_ERRORS = 10


Rewrite = Callable[[str], str]


@dataclass
class EditWatch:
    """Compares what language servers report before an edit and after it."""

    context: ToolContext
    edited: list[Path]
    before: Problems = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # of the definitions that the edit changes
    dependents: list[Path] = field(default_factory=list)  # the other files that use them
    has_missed_some: bool = False  # of those files, for want of an answer or of time
    seconds_spent: float = 0

    @classmethod
    async def begin(
        cls, context: ToolContext, rewrites: Mapping[Path, Rewrite], removed: Iterable[Path] = ()
    ) -> "EditWatch":
        """Note the problems before files are rewritten, deleted or moved. It starts no server."""
        going = [path for path in removed if is_watched(context, path)][:MAX_REMOVED_FILES]
        rewrites = {**rewrites, **dict.fromkeys(going, lambda _: "")}
        watch = cls(context, list(rewrites))
        started = time.monotonic()
        if watched := {path: each for path, each in rewrites.items() if is_watched(context, path)}:
            await watch._find_dependents(watched)
        seconds = max(BEFORE_EDIT_SECONDS - (time.monotonic() - started), SHORTEST_SECONDS)
        theirs, ours = await asyncio.gather(
            context.language_services.problems(watch._for_editor, seconds),
            servers.own_problems(context, watch._files, seconds, is_urgent=True),
        )
        new_files: Problems = {path: () for path in watched if not os.path.exists(path)}
        watch.before = {**new_files, **theirs, **ours}
        watch.seconds_spent = time.monotonic() - started
        return watch

    def follow(self, moves: Mapping[Path, Path]) -> None:
        """Give moved files their earlier problems, which would otherwise look new."""
        carried = {new: self.before[old] for old, new in moves.items() if old in self.before}
        self.before = {**self.before, **carried}

    async def new_errors(self) -> str:
        """Return lines for the edit's result. With no errors it is silent, as they may be late."""
        if not self._files:
            return ""
        context = self.context
        seconds = max(EDIT_SECONDS - self.seconds_spent, SHORTEST_SECONDS)
        editor = context.language_services
        theirs, ours = await asyncio.gather(
            editor.problems_after_edit(self._files[0], self.before, self._for_editor, seconds),
            servers.own_problems(context, self._files, seconds, is_urgent=True),
        )
        after = {**theirs, **ours}
        unknown = [each for each in self.dependents if each not in self.before or each not in after]
        unknown += [each for each in ours if each not in self.before]
        found = _added(self.before, {p: each for p, each in after.items() if p not in unknown})
        caused = [each for each in found if each[0] in self.before or each[0] not in self.edited]
        for path, problem in caused:
            if is_watched(context, path):
                older = [each.message for each in self.before.get(path, ())].count(problem.message)
                context.languages.broken.setdefault((path, problem.message), older)

        report = ""
        if listing := listed(context, found, MAX_NEW_ERRORS):
            source = "The language server" if ours else "The editor"
            heading = (
                "new errors" if found == caused else "errors, which may be older than this edit"
            )
            report = f"\n{source} reports {heading}:\n{listing}"
        if self.names and (self.has_missed_some or unknown):
            context.languages.unchecked |= set(self.names)
            names = ", ".join(self.names)
            report += f"\n[the language server has not checked all files that use {names}]"
        return report

    @property
    def _files(self) -> list[Path]:
        """The files to be checked, without those that the edit has deleted or is yet to create."""
        unsaved = self.context.workspace.unsaved
        paths = [*self.edited, *self.dependents]
        return [path for path in paths if os.path.exists(path) or path in unsaved()]

    @property
    def _for_editor(self) -> list[Path]:
        """An editor watches one edited file by itself, but must be told of any further ones."""
        is_alone = len(self.edited) == 1 and not self.dependents
        return [] if is_alone else servers.left_to_editor(self.context, self._files)

    async def _find_dependents(self, rewrites: Mapping[Path, Rewrite]) -> None:
        from nub_lsp.languages import answers, syntax
        from nub_lsp.tools.symbols import locating

        changed = []
        for path, rewrite in rewrites.items():
            if syntax.has_grammar(path) and (text := await locating.read(self.context, path)):
                changed += syntax.changed_definitions(path, text, rewrite(text))
        changed.sort(key=lambda each: -len(each.containers))  # a method before its class
        self.names = list(dict.fromkeys(each.name for each in changed))[:MAX_NAMES]
        paths: dict[Path, None] = {}
        try:
            async with asyncio.timeout(BEFORE_EDIT_SECONDS):
                for definition in changed[:MAX_NAMES]:
                    question = locating.references_to(definition, is_urgent=True)
                    answer = await servers.ask(self.context, question)
                    paths |= {place.path: None for place in answers.places(answer)}
                    self.has_missed_some |= answer.is_indexing
        except NoServerError:
            return
        except (TimeoutError, NoAnswerError):
            self.has_missed_some = True
        is_shareable = self.context.policy.paths.is_shareable
        others = [path for path in paths if path not in self.edited and is_shareable(path)]
        self.dependents = others[:MAX_DEPENDENTS]
        self.has_missed_some |= len(others) > MAX_DEPENDENTS or len(changed) > MAX_NAMES


def is_watched(context: ToolContext, path: Path) -> bool:
    return context.language_services.relays or bool(servers.running_for(context, path))


async def still_broken(context: ToolContext) -> str:
    """List the errors that this turn's edits caused and that are still there."""
    languages = context.languages
    if not (languages.broken or languages.unchecked):
        return ""
    suspects = await _lines_that_use(context, languages.unchecked)
    paths = sorted({path for path, _ in languages.broken} | {path for path, _ in suspects})
    remaining = []
    for path, problems in (await servers.problems(context, paths, FINAL_SECONDS)).items():
        counts = Counter(problem.message for problem in problems)
        for problem in problems:
            older = languages.broken.get((path, problem.message))
            is_new = older is not None and counts[problem.message] > older
            if problem.is_error and (is_new or (path, problem.line) in suspects):
                remaining.append((path, problem))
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
        # Of several with one message, the old ones are likeliest those that have kept their line.
        unmoved = set(before.get(path, ()))
        for problem in sorted(problems, key=lambda each: each not in unmoved):
            earlier[problem.message] -= 1
            if problem.is_error and earlier[problem.message] < 0:
                found.append((path, problem))
    return sorted(found, key=lambda each: (each[0], each[1].line))
