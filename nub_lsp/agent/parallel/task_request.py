"""What the user sent with a task's prompt: pointed at the copy, and kept for a redo."""

from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from nub_lsp.agent.changes.comments import CommentRemoval
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.config.places import real
from nub_lsp.core.messages import Image
from nub_lsp.core.record import Record, Text
from nub_lsp.workspace.disk import write_file

FILE = "request.json"


class _Request(Record):
    instructions: Text = ""
    files: tuple[Text, ...] = ()  # attached whole in a redo, as their lines may have moved
    other_attachments: tuple[Image | Text, ...] = ()
    focus: Text | None = None
    comments: tuple[CommentRemoval, ...] = ()


def keep_request(folder: Path, submission: Submission) -> None:
    """Store all of a submission but its text, which is in the task's record."""
    excerpts = [each for each in submission.attachments if isinstance(each, Excerpt)]
    selections = [
        f"At first, lines {each.lines[0]}-{each.lines[1]} of {each.path.name} were attached."
        for each in excerpts
        if each.lines
    ]
    request = _Request(
        instructions="\n".join(filter(None, (submission.instructions, *selections))),
        files=tuple(dict.fromkeys(str(each.path) for each in excerpts)),
        other_attachments=tuple(
            each for each in submission.attachments if not isinstance(each, Excerpt)
        ),
        focus=str(submission.focus.path) if submission.focus else None,
        comments=submission.comments,
    )
    write_file(folder / FILE, request.model_dump_json().encode(), 0o600)


def kept_request(folder: Path, prompt: str) -> Submission:
    try:
        request = _Request.model_validate_json((folder / FILE).read_bytes())
    except (OSError, ValidationError):
        request = _Request()
    files = (Excerpt(path) for path in map(Path, request.files) if path.exists())
    return Submission(
        prompt,
        (*files, *request.other_attachments),
        focus=Excerpt(Path(request.focus)) if request.focus else None,
        instructions=request.instructions,
        is_task=True,
        comments=request.comments,
    )


def pointed_at_copy(submission: Submission, root: Path, tree: Path) -> Submission:
    """Return a submission in which the files below `root` are those below `tree`."""

    def moved(path: Path) -> Path:
        if real(path).is_relative_to(root):
            return tree / real(path).relative_to(root)
        return path

    def moved_excerpt(excerpt: Excerpt) -> Excerpt:
        return excerpt._replace(path=moved(excerpt.path))

    comments = tuple(
        each.model_copy(update={"path": str(moved(Path(each.path)))})
        for each in submission.comments
    )
    return replace(
        submission,
        text=submission.text.replace(f"{root}/", f"{tree}/"),
        attachments=tuple(
            moved_excerpt(each) if isinstance(each, Excerpt) else each
            for each in submission.attachments
        ),
        focus=submission.focus and moved_excerpt(submission.focus),
        comments=comments,
        snapshots=None,  # the copy was made at the same moment
    )
