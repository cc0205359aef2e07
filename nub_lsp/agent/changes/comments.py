"""Instructions that the user writes into the code, such as `# nub: handle the empty list`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from nub_lsp.agent.calls.pipeline import CallScope, PendingCall, run_call
from nub_lsp.agent.inbox import Excerpt, Submission
from nub_lsp.core.errors import NubError, ToolError
from nub_lsp.tools.base import Outcome, ToolContext
from nub_lsp.tools.file_change import FileChange
from nub_lsp.workspace.text.comments import Comment, comments_in, without_comment
from nub_lsp.workspace.text.lines import split_lines

CONTEXT_LINES = 40


def task_for_comment(path: Path, comment: Comment, text: str) -> Submission:
    removal = CommentRemoval(path=str(path), comment=comment, copies=len(_twins(comment, text)))
    lines = max(comment.line + 1 - CONTEXT_LINES, 1), comment.line + 1 + CONTEXT_LINES
    return Submission(
        comment.instruction,
        (Excerpt(path, lines),),
        is_task=True,
        instructions=f"The user wrote this as a comment at line {comment.line + 1} of the attached "
        "file, about the code there. Leave the comment: nub removes it when you are done.",
        comments=(removal,),
        subjects=(f"{path}:{comment.line}:{comment.source}",),
    )


def removals_of(path: Path, comments: Sequence[Comment], text: str) -> Iterator["CommentRemoval"]:
    """Yield the removals of these comments, the last first, so that none shifts another."""
    removed: Counter[str] = Counter()
    for comment in reversed(comments):
        copies = len(_twins(comment, text)) - removed[comment.source]
        removed[comment.source] += 1
        yield CommentRemoval(path=str(path), comment=comment, copies=copies)


def _twins(comment: Comment, text: str) -> list[Comment]:
    return [each for each in comments_in(text) if each.source == comment.source]


async def remove_comment(scope: CallScope, removal: "CommentRemoval") -> None:
    if not scope.changed:
        return  # the model only talked, or tried and could not, so the instruction stands
    if await scope.context.workspace.read(Path(removal.path)) is None:
        listed = scope.context.files.files.pending.listing.files.values()
        moved = next((file for file in listed if file.moved_from == removal.path), None)
        if moved is None:
            return  # the task has deleted the file
        removal = removal.model_copy(update={"path": moved.path})
    outcome = await run_call(scope, PendingCall(removal, "comment", removal.tool))
    if outcome.is_error:
        raise NubError(outcome.text)


class CommentRemoval(FileChange):
    """Takes a `nub:` comment out of its file, once what it says has been done."""

    tool = "edit"

    comment: Comment
    copies: int  # how many like it the file held

    async def run(self, context: ToolContext) -> Outcome:
        path = context.locate(self.path)
        change = await context.files.change(path, lambda text: self.rewrite(context, path, text))
        context.seen.edited(path, change.before or "", change.after)
        return Outcome("removed the comment", changed=(path,))

    def rewrite(self, context: ToolContext, path: Path, text: str | None) -> str:
        if text is None:
            raise ToolError(f"{path.name} no longer exists")
        # With one fewer, the model has removed it, or the user has reworded it into a new one.
        twins = _twins(self.comment, text)
        if len(twins) < max(self.copies, 1):
            return text
        lines = split_lines(text)
        number = min((each.line for each in twins), key=lambda line: abs(line - self.comment.line))
        lines[number] = without_comment(lines[number], self.comment)
        return "".join(lines)
