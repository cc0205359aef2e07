"""The user dismisses the findings of a review, or has them fixed."""

from collections.abc import Iterator
from pathlib import Path

from nub_lsp.agent.folder import Folder
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.core.events import Finding

CONTEXT_LINES = 20  # on each side of a finding


def dismiss(folder: Folder, path: Path | None, finding_id: str | None) -> None:
    folder.has_been_asked = True
    folder.pending.drop_findings({each.id for _, each in _chosen(folder, path, finding_id)})


def tasks_to_fix(folder: Folder, path: Path | None, finding_id: str | None) -> list[Submission]:
    """Return a task for each finding. The finding stays until its task has changed a file."""
    tasks = []
    for file, finding in _chosen(folder, path, finding_id):
        line = finding.line + 1
        excerpt = Excerpt(file, (max(line - CONTEXT_LINES, 1), line + CONTEXT_LINES))
        text = f"Fix this finding at line {line}: {finding.message}"
        tasks.append(Submission(text, (excerpt,), is_task=True, subjects=(finding.id,)))
    return tasks


def _chosen(
    folder: Folder, path: Path | None, finding_id: str | None
) -> Iterator[tuple[Path, Finding]]:
    """Yield the finding with this id, those of this file, or all."""
    for file, findings in sorted(folder.pending.listing.findings.items()):
        for finding in findings:
            if finding_id in (None, finding.id) and path in (None, file):
                yield file, finding
