"""The user keeps or reverts nub's changes, and acts on the findings of a review.

Each function takes one hunk or finding, all of one file's, or all of the folder's.
"""

from pathlib import Path

from nub_lsp.agent.folder import Folder
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.core.errors import NubError
from nub_lsp.core.events import Finding

CONTEXT_LINES = 20  # on each side of a finding


def keep(folder: Folder, path: Path | None, hunk: str | None) -> None:
    by_file = folder.pending.hunks_of(path, hunk)
    folder.pending.drop({hunk_id for ids in by_file.values() for hunk_id in ids})


async def revert(folder: Folder, path: Path | None, hunk: str | None) -> None:
    """Revert hunks. It warns of a failure and never raises, as nobody may be waiting for it."""
    for file, ids in folder.pending.hunks_of(path, hunk).items():
        name = folder.project.name_of(file)
        try:
            stuck = await folder.files.revert(file, ids)
        except NubError as error:
            folder.tell(f"{name} was not reverted: {error}")
            continue
        for each in stuck:
            advice = "Edit it by hand, or keep it."
            folder.tell(f"{name}:{each.start + 1} was not reverted: you have typed in it. {advice}")
        if len(stuck) < len(ids):
            note = (
                f"The user reverted a change of yours in {name}. Do not make it again unless asked."
            )
            for agent in folder.agents:
                if file in agent.seen.written:
                    agent.seen.notes.append(note)


async def original(folder: Folder, path: Path) -> str:
    """Return a file's text without the changes that are under review."""
    text = await folder.files.read(path)
    folder.pending.follow(path, text)
    tracked = folder.pending.files.get(path)
    return tracked.original if tracked else text or ""


def take_findings(folder: Folder, path: Path | None, finding_id: str | None) -> list[Finding]:
    """Remove findings from the files, and return them."""
    findings = [
        finding
        for finding in folder.pending.shown.findings
        if finding_id in (None, finding.id) and path in (None, Path(finding.path))
    ]
    folder.pending.drop({finding.id for finding in findings})
    return findings


def task_for_finding(finding: Finding) -> Submission:
    line = finding.line + 1
    excerpt = Excerpt(Path(finding.path), (max(line - CONTEXT_LINES, 1), line + CONTEXT_LINES))
    text = f"Fix this finding at line {line}: {finding.message}"
    return Submission(text, (excerpt,), is_task=True)
