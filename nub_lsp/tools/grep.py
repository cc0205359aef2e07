from itertools import groupby
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from nub_lsp.config.places import Project
from nub_lsp.core.record import Json
from nub_lsp.policy.effects import Effects
from nub_lsp.tools.base import Action, Outcome, SystemText, ToolContext, judged_path
from nub_lsp.tools.glob import MAX_FILES
from nub_lsp.tools.searching import search_in, split_glob, warning_of

if TYPE_CHECKING:
    from nub_lsp.workspace.search.search import Match, Search

MAX_LINES = 150
_SYNONYMS = {
    "output_mode": "output",
    "include": "glob",
    "-C": "context",
    "ignore_case": "-i",
    "ignoreCase": "-i",
    "case_insensitive": "-i",
}
_OUTPUT_SYNONYMS = {"content": "lines", "files_with_matches": "files"}


class Grep(Action):
    """Find lines by regular expression, numbered under their file's name. Start with (?i) to ignore
    case. Ignored files are left out."""

    tool = "grep"

    pattern: SystemText = Field(min_length=1)
    path: SystemText = Field(default=".", description="File or folder to search")
    glob: SystemText = Field(default="", description="Only such files, e.g. *.py")
    context: int = Field(default=0, ge=0, le=50, description="Lines around each match")
    output: Literal["lines", "files", "count"] = "lines"

    @classmethod
    def in_own_words(cls, arguments: Json) -> Json:
        """Translate the arguments of other agents' grep tools, on which models are trained."""
        ours = {_SYNONYMS.get(name, name): value for name, value in arguments.items()}
        if isinstance(output := ours.get("output"), str):
            ours["output"] = _OUTPUT_SYNONYMS.get(output, output)
        if ours.pop("-i", None) is True and ours.get("pattern"):
            ours["pattern"] = f"(?i){ours['pattern']}"
        return ours

    @property
    def subject(self) -> str:
        return self.pattern

    def effects(self, project: Project) -> Effects:
        folder, _ = split_glob(project, self.path, self.glob)
        return Effects(reads=(judged_path(project, folder),))

    async def run(self, context: ToolContext) -> Outcome:
        search = await search_in(context, *split_glob(context.project, self.path, self.glob))
        if self.output == "lines":
            lines = await self._lines(context.project, search)
        else:
            lines = await self._survey(context.project, search)
        return Outcome(("\n".join(lines) or "no matches") + warning_of(context, search))

    async def _lines(self, project: Project, search: "Search") -> list[str]:
        limit = MAX_LINES // (1 + self.context)
        matches = await search.lines(self.pattern, limit + 1, self.context)
        lines = []
        for path, group in groupby(matches[:limit], key=lambda match: match.path):
            lines += _under_one_name(project.name_of(path), list(group))
        if len(matches) > limit:
            advice = 'see where with output="count", or narrow the pattern, path or glob'
            lines.append(f"[more than {limit} matches; {advice}]")
        return lines

    async def _survey(self, project: Project, search: "Search") -> list[str]:
        is_counting = self.output == "count"
        found = await search.counts(self.pattern, MAX_FILES + 1, most=None if is_counting else 1)
        lines = []
        for path, count in found[:MAX_FILES]:
            name = project.name_of(path)
            lines.append(f"{name}:{count}" if is_counting else name)
        if len(found) > MAX_FILES:
            lines.append(f"[more than {MAX_FILES} files; narrow the pattern, path or glob]")
        elif is_counting and len(found) > 1:
            lines.append(f"[{sum(count for _, count in found)} lines in {len(found)} files]")
        return lines


def _under_one_name(name: str, matches: "list[Match]") -> list[str]:
    """List a file's lines, with `:` after the number of a match and `-` after that of context."""
    shown: dict[int, str] = {}
    for match in matches:
        for index, excerpt in match.excerpts.items():
            shown.setdefault(index, f"{index + 1}-{excerpt}")
        shown[match.index] = f"{match.index + 1}:{match.excerpts[match.index]}"
    lines = list(shown.values())
    return [f"{name}:{lines[0]}"] if len(lines) == 1 else [f"{name}:", *lines]
