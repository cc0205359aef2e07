from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from nub_lsp.config.places import Project
from nub_lsp.core.display import one_line
from nub_lsp.core.ports import Problem, Problems
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path

MAX_LISTED = 30


class Diagnostics(Action):
    """Errors and warnings that the user's editor shows for a file or folder."""

    tool = "diagnostics"

    path: SystemText = "."

    @property
    def subject(self) -> str:
        return self.path

    def effects(self, project: Project) -> Effects:
        return Effects(reads=(judged_path(project, self.path),))

    async def run(self, context: ToolContext) -> Outcome:
        base = context.locate(self.path)
        everything = await context.language_services.problems()
        known = {path: each for path, each in everything.items() if path.is_relative_to(base)}
        if not known:
            return Outcome("unknown: no editor reports on this; run the project's own checks")
        listing = _listed(context, ((path, one) for path, each in known.items() for one in each))
        caveat = "" if base in known else "[files that the editor has not checked are unknown]"
        return Outcome(f"{listing or 'none reported'}\n{caveat}".strip())


def new_errors(context: ToolContext, edited: Path, before: Problems, after: Problems) -> str:
    """Return lines to append to an edit's result that list the errors which it brought.

    Errors are compared by message, as their lines move. If there are none, nothing is said, since
    the language server may only be late.
    """
    found = []
    for path, problems in after.items():
        earlier = Counter(problem.message for problem in before.get(path, ()))
        for problem in problems:
            earlier[problem.message] -= 1
            if problem.is_error and earlier[problem.message] < 0:
                found.append((path, problem))
    if not (listing := _listed(context, found)):
        return ""
    heading = "new errors" if edited in before else "errors, which may be older than this edit"
    return f"\nThe editor reports {heading}:\n{listing}"


def _listed(context: ToolContext, problems: Iterable[tuple[Path, Problem]]) -> str:
    """List problems one to a line, errors first, leaving out those of denied files."""
    lines = [
        f"{context.project.name_of(path)}:{problem.line}: "
        f"{'error' if problem.is_error else 'warning'}: {one_line(problem.message, 300)}"
        for path, problem in sorted(problems, key=lambda each: (not each[1].is_error, each[0]))
        if context.policy.paths.is_shareable(path)
    ]
    more = [f"[and {len(lines) - MAX_LISTED} more]"] if len(lines) > MAX_LISTED else []
    return "\n".join(lines[:MAX_LISTED] + more)
