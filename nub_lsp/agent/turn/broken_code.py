"""Before a turn ends, says what its edits have left broken: to the model once, then to the user."""

from nub_lsp.agent.turn.turn import Turn
from nub_lsp.core.events import warning
from nub_lsp.tools.symbols.breakage import still_broken

REMINDER = "These errors remain after your edits. Fix them, or tell the user why they stay."
STILL_BROKEN = "still broken after these edits:"


async def reminder_of_errors(turn: Turn) -> str | None:
    """Return a note for the model, if it should go on."""
    languages = turn.context.languages
    if not turn.scope.changed:
        return None
    if not (listing := turn.context.redact(await still_broken(turn.context))):
        return None
    if languages.was_reminded:
        turn.emit(warning(f"{STILL_BROKEN}\n{listing}"))
        return None
    languages.was_reminded = True
    return f"{REMINDER}\n{listing}"
