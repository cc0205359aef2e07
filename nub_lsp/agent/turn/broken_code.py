"""Before a turn ends, says what its edits have left broken: to the model once, then to the user."""

from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.events import Notice

REMINDER = "These errors remain after your edits. Fix them, or tell the user why they stay."
BROKEN_CODE = "brokenCode"  # the code of the warning


async def reminder_of_errors(turn: Turn) -> str | None:
    """Return a note for the model, if it should go on."""
    languages = turn.context.languages
    if not turn.scope.changed:
        return None
    from nub_lsp.tools.symbols.breakage import still_broken

    if not (listing := turn.context.redact(await still_broken(turn.context))):
        return None
    if languages.was_reminded:
        text = f"still broken after these edits:\n{listing}"
        turn.emit(Notice(level="warning", text=text, code=BROKEN_CODE))
        return None
    languages.was_reminded = True
    return f"{REMINDER}\n{listing}"
