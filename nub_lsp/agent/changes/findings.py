"""The user dismisses the findings of a review, or has them fixed."""

from pathlib import Path

from nub_lsp.agent.folder import Folder
from nub_lsp.agent.inbox import Excerpt, Submission

CONTEXT_LINES = 20  # on each side of a finding


def dismiss(folder: Folder, path: Path | None, finding_id: str | None) -> None:
    folder.pending.activate()
    chosen = {
        finding.id
        for each, findings in folder.pending.listing.findings.items()
        for finding in findings
        if finding_id in (None, finding.id) and path in (None, each)
    }
    folder.pending.drop_findings(chosen)


def tasks_to_fix(folder: Folder, path: Path | None, finding_id: str | None) -> list[Submission]:
    """Return a task for each finding. The finding stays until its task has changed a file."""
    tasks = []
    for each, findings in sorted(folder.pending.listing.findings.items()):
        for finding in findings:
            if finding_id in (None, finding.id) and path in (None, each):
                line = finding.line + 1
                excerpt = Excerpt(each, (max(line - CONTEXT_LINES, 1), line + CONTEXT_LINES))
                text = f"Fix this finding at line {line}: {finding.message}"
                tasks.append(Submission(text, (excerpt,), is_task=True, subjects=(finding.id,)))
    return tasks
