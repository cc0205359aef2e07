"""How full the model's window is."""

from collections.abc import Sequence

from nub_lsp.context.tokens import guess, guess_message, guess_tools
from nub_lsp.core.record import Record
from nub_lsp.session import history
from nub_lsp.session.nodes import Node


class ContextUse(Record):
    tokens: int
    window: int | None


def context_use_of(branch: Sequence[Node]) -> ContextUse | None:
    """Work it out from a stored branch, for use until a turn has measured it."""
    is_compacted = False
    for node in reversed(branch):
        if node.type == "compaction":
            is_compacted = True
        elif node.type == "message" and node.message.role == "assistant":
            usage = node.message.usage
            if usage and usage.input and not is_compacted:
                return ContextUse(tokens=usage.input + usage.output, window=node.window)
            if node.window or is_compacted:
                return ContextUse(tokens=_guessed_tokens(branch), window=node.window)
    return None


def _guessed_tokens(branch: Sequence[Node]) -> int:
    setup = history.setup(branch)
    fixed = guess(setup.system) + guess_tools(setup.tools) if setup else 0
    return round(fixed + sum(map(guess_message, history.messages(branch))))
