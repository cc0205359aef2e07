from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.tools.searching import search_in, split_glob, warning_of

MAX_LINES = 150


class Grep(Action):
    """Find lines by regular expression, as path:line:text. Start with (?i) to ignore case. Ignored
    files are left out."""

    tool = "grep"

    pattern: SystemText = Field(min_length=1)
    path: SystemText = Field(default=".", description="File or folder to search")
    glob: SystemText = Field(default="", description="Only such files, e.g. *.py")
    context: int = Field(default=0, ge=0, le=50, description="Lines around each match")

    @property
    def subject(self) -> str:
        return self.pattern

    def effects(self, project: Project) -> Effects:
        return Effects(reads=(judged_path(project, split_glob(self.path, self.glob)[0]),))

    async def run(self, context: ToolContext) -> Outcome:
        search = await search_in(context, *split_glob(self.path, self.glob))
        limit = MAX_LINES // (1 + self.context)
        matches = await search.lines(self.pattern, limit + 1, self.context)
        shown: dict[tuple[str, int], str] = {}
        for match in matches[:limit]:
            name = context.project.name_of(match.path)
            for index, excerpt in match.excerpts.items():
                shown.setdefault((name, index), f"{name}-{index + 1}-{excerpt}")
            shown[name, match.index] = f"{name}:{match.index + 1}:{match.excerpts[match.index]}"
        lines = list(shown.values())
        if len(matches) > limit:
            lines.append(f"[more than {limit} matches; narrow the pattern, path or glob]")
        return Outcome(("\n".join(lines) or "no matches") + warning_of(context, search))
