"""Takes what has been committed or checked out off the list."""

from pathlib import Path

from nub_lsp.workspace.changes.entries import digest_of
from nub_lsp.workspace.review import hunks
from nub_lsp.workspace.review.hunks import Presence
from nub_lsp.workspace.review.record import digest_of_text
from nub_lsp.workspace.review.version import Version
from nub_lsp.workspace.review.view import FileView


def needs_git(view: FileView, head: str) -> bool:
    """Tell whether the last commit can change what is shown of this file."""
    record = view.record
    if record.findings or any(each.presence is Presence.TYPED_IN for each in view.hunks):
        return True
    if view.kind and record.has_whole_file_change and record.head != head:
        return True
    return any(each.hunk.head != head for each in view.hunks)


def reopen(view: FileView, head: str) -> bool:
    """Put back what seemed committed on another branch, once its own commit is checked out again.

    Return whether there was any.
    """
    record = view.record
    reopened = [hunk for hunk in record.hunks if hunk.is_committed and hunk.head == head]
    for hunk in reopened:
        hunk.is_committed = False
    if record.is_committed and record.head == head:
        record.is_committed = False
        return True
    return bool(reopened)


def settle(path: Path, view: FileView, head: str, committed: bytes | None) -> bool:
    """Note in the record what the commit `head` holds of it. Return whether that is any news.

    A change counts as committed only by a later commit than its own, since nub can also take the
    user's uncommitted work away, and so make a file read as in the last commit.
    """
    record = view.record
    before = _flags(view)
    text = Version.of_file(path, committed).text
    if view.kind and record.has_whole_file_change and record.head != head:
        if view.kind == "deleted":
            record.is_committed = committed is None
        elif committed is not None:
            is_same = digest_of(committed) == record.content.digest
            record.is_committed = is_same or record.text is not None or view.kind == "moved"
    if text is not None:
        _settle_hunks(view, head, text)
    for finding in record.findings:
        is_as_reviewed = digest_of_text(view.found.text or "") == finding.reviewed
        if is_as_reviewed and finding.head == head:
            finding.is_settled = False
            finding.was_committed = text == view.found.text
        elif text is not None and text == view.found.text and not finding.was_committed:
            finding.is_settled = True
    return _flags(view) != before


def _settle_hunks(view: FileView, head: str, committed: str) -> None:
    tracked = [each.hunk for each in view.hunks]
    in_commit = hunks.place(tracked, view.record.text or "", committed)
    for now, there in zip(view.hunks, in_commit, strict=True):
        is_later_commit = now.hunk.head != head
        is_as_now = now.presence is Presence.INTACT and now.text == there.text
        if is_later_commit and (there.presence is Presence.INTACT or is_as_now):
            now.hunk.is_committed = True
        elif now.presence is Presence.TYPED_IN and now.text == there.text:
            now.hunk.is_gone, now.hunk.last_seen = True, None  # it only looked like typing


def _flags(view: FileView) -> list[bool]:
    record = view.record
    of_hunks = [flag for hunk in record.hunks for flag in (hunk.is_committed, hunk.is_gone)]
    of_findings = [
        flag for each in record.findings for flag in (each.is_settled, each.was_committed)
    ]
    return [record.is_committed, *of_hunks, *of_findings]
