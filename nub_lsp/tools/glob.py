from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.tools.searching import search_in, split_glob, warning_of

MAX_FILES = 300
NOTHING_IN_FOLDER = "no files match; ignored files, and those behind a link, are not listed"


class Glob(Action):
    """List files by a pattern such as `*.py` (at any depth) or `src/**/*.{ts,tsx}`. Ignored files
    are left out."""

    tool = "glob"

    pattern: SystemText
    path: SystemText = Field(default=".", description="Folder to search")

    @property
    def subject(self) -> str:
        return self.pattern

    def effects(self, project: Project) -> Effects:
        folder, _ = split_glob(project, self.path, self.pattern)
        return Effects(reads=(judged_path(project, folder),))

    async def run(self, context: ToolContext) -> Outcome:
        search = await search_in(context, *split_glob(context.project, self.path, self.pattern))
        names = list(map(context.project.name_of, await search.files(MAX_FILES + 1)))
        if len(names) > MAX_FILES:
            names[-1] = f"[more than {MAX_FILES} files; narrow the pattern or the path]"
        elif not names:
            names = [NOTHING_IN_FOLDER if "/" in self.pattern else "no files match"]
        return Outcome("\n".join(names) + warning_of(context, search))
