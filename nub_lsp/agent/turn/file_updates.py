"""Tells the model, before each step, what has changed in the files that it knows."""

from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.display import fenced
from nub_lsp.core.errors import ToolError
from nub_lsp.core.messages import UserMessage
from nub_lsp.workspace.seen import LastReported
from nub_lsp.workspace.text.unified import abridged

DIFF_CHARACTERS = 1_500
MAX_DIFFS = 8
HEADING = (
    "These files changed since you last saw them. Unless a command of yours did it, "
    "the user did: keep their changes."
)


async def report_file_updates(turn: Turn, of_all: bool = True) -> None:
    """Append a note of the changes. Without `of_all`, check only a few files, to stay quick."""
    files, seen, project = turn.context.files, turn.context.seen, turn.context.project
    seen.sent()
    diffs: list[str] = []
    for path in list(seen.reported) if of_all else seen.due_for_a_check():
        if (told := seen.reported.get(path)) is None:
            continue
        if (stamp := turn.context.workspace.stamp(path)) == told.stamp:
            continue
        try:
            text = await files.read(path)
        except ToolError:
            text = None
        text = text and seen.terminated(path, text)
        seen.reported[path] = LastReported(text or "", stamp)
        name = project.name_of(path)
        if text == told.text:
            continue
        if text is None or turn.context.policy.paths.is_denied(path):
            seen.forget(path)
            diffs.append(f"{name} can no longer be read\n")
        elif len(diffs) >= MAX_DIFFS:
            diffs.append(f"{name} changed too\n")
        else:
            diffs.append(abridged(name, told.text, text, context=1, limit=DIFF_CHARACTERS))
    notes, seen.notes = seen.notes, []
    if diffs:
        notes.append(turn.context.redact(f"{HEADING}\n{fenced(''.join(diffs), 'diff')}"))
    if notes:
        turn.session.add_message(UserMessage(context=tuple(notes)))
