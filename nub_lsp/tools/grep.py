from pydantic import Field

from nub_lsp.policy.policy import Access
from nub_lsp.tools.base import Action, Bench, Outcome, SystemText
from nub_lsp.tools.searching import search_in, split_glob
from nub_lsp.workspace.search import Match

MAX_MATCHES = 150
LINE_CHARACTERS = 240


class Grep(Action):
    """Find lines by regular expression, as path:line:text. Start with (?i) to ignore case. Ignored
    files are left out."""

    tool = "grep"
    concurrent = True

    pattern: SystemText = Field(min_length=1)
    path: SystemText = Field(default=".", description="File or folder to search")
    glob: SystemText = Field(default="", description="Only such files, e.g. *.py")

    @property
    def subject(self) -> str:
        return self.pattern

    def access(self, bench: Bench) -> Access:
        return Access(reads=bench.project.absolute(split_glob(self.path, self.glob)[0]))

    async def run(self, bench: Bench) -> Outcome:
        search = await search_in(bench, *split_glob(self.path, self.glob))
        lines = [
            f"{bench.project.name_of(match.path)}:{match.number}:{_excerpt(match)}"
            for match in await search.lines(self.pattern, MAX_MATCHES + 1)
        ]
        if len(lines) > MAX_MATCHES:
            lines[-1] = f"[more than {MAX_MATCHES} matches; narrow the pattern, path or glob]"
        return Outcome("\n".join(lines) or "no matches")


def _excerpt(match: Match) -> str:
    if len(match.line) <= LINE_CHARACTERS:
        return match.line
    start = max(match.column - LINE_CHARACTERS // 3, 0)
    end = start + LINE_CHARACTERS
    return "…" * (start > 0) + match.line[start:end] + "…" * (end < len(match.line))
