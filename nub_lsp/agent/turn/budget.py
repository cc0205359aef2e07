"""Keeps one turn's requests inside the model's context window."""

from collections.abc import Sequence

from nub_lsp.agent.context_use import ContextUse
from nub_lsp.agent.turn.turn import Turn
from nub_lsp.context.tokens import guess, guess_message, guess_tools
from nub_lsp.core.errors import ModelError, UsageError
from nub_lsp.core.events import Notice, warning
from nub_lsp.core.messages import AssistantMessage, Message, ToolSpec
from nub_lsp.core.ports import Request
from nub_lsp.session import history

COMPACT_AT = 0.75
KEPT_SHARE = 0.2  # of the window, for the latest messages
UNSEEN_SHARE = 0.7  # of the free window, for results that the model has yet to see
WORTH_FOLDING = 0.25  # of the window; less would have a long turn compact at every step


class ContextBudget:
    """Measures each request before it is sent, and compacts the history when it must."""

    request: Request  # the next one, once room has been made for it

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.window: int | None = None
        self._first_step = True
        self._failed = False
        self._tools: Sequence[ToolSpec] | None = None  # those that were last measured

    async def make_room(self) -> None:
        """Build the next request, after a compaction if it would fill most of the window."""
        turn = self._turn
        capabilities = await turn.model.capabilities()
        self._build_request()
        fixed = turn.calibration.tokens(self._guessed_fixed)
        if capabilities.served_context and fixed > capabilities.served_context:
            raise UsageError(
                f"{turn.model.name} is loaded with a window of {capabilities.served_context} "
                f"tokens, and the system prompt and tools alone take about {fixed}. Load it with "
                "a larger one (llama.cpp: --ctx-size, LM Studio: Context Length, Ollama: the "
                "endpoint's caps.max_context), or shorten what `nub context` lists."
            )
        self.window = window = capabilities.max_context
        used = max(turn.calibration.tokens(self._guessed), self._last_reported())
        turn.agent.context_use = ContextUse(tokens=used, window=window)
        first_step = self._first_step
        self._first_step = False
        if window and fixed > window:
            turn.agent.warn(
                f"the fixed prompt alone is larger than max_context ({window}), "
                "so nub will compact at every chance"
            )
        if window and used >= COMPACT_AT * window:
            room_for_unseen = (window - fixed) * UNSEEN_SHARE
            if fixed >= COMPACT_AT * window:  # nothing fits, but the latest result must be seen
                room_for_unseen = max(room_for_unseen, fixed)
            worth_folding = 0 if first_step or fixed > window else WORTH_FOLDING * window
            await self._compact(
                keep=KEPT_SHARE * window, at_most=room_for_unseen, at_least=worth_folding
            )

    async def recover_from_overflow(self) -> bool:
        """Compact to a share of what was sent, as the window is smaller than was known."""
        sent = self._turn.calibration.tokens(self._guessed)
        keep = KEPT_SHARE * min(sent, self.window or sent) / 2
        return await self._compact(keep=keep, at_most=keep, at_least=0)

    def observe(self, reply: AssistantMessage) -> None:
        if reply.usage and reply.usage.input:
            self._turn.calibration.observe(self._guessed, reply.usage.input)
            tokens = reply.usage.input + reply.usage.output
            self._turn.agent.context_use = ContextUse(tokens=tokens, window=self.window)

    async def _compact(self, *, keep: float, at_most: float, at_least: float) -> bool:
        from nub_lsp.agent.turn.compaction import choose_cut, compact

        turn = self._turn
        _, live = history.live_nodes(turn.session.branch)
        sizes = [turn.calibration.tokens(guess_message(node.message)) for node in live]
        cut = choose_cut(live, sizes, keep, at_most)
        if self._failed or cut == 0 or sum(sizes[:cut]) < at_least:
            return False
        try:
            turn.emit(Notice(text=await compact(turn, cut)))
        except (ModelError, UsageError) as error:
            self._failed = True
            turn.emit(warning(f"compaction failed, and the history is unchanged: {error}"))
        self._build_request()
        return not self._failed

    def _build_request(self) -> None:
        self.request = request = self._turn.request()
        if request.tools is not self._tools:
            self._tools = request.tools
            self._guessed_tools = guess_tools(request.tools)
        self._guessed_fixed = guess(request.system) + self._guessed_tools
        self._guessed = self._guessed_fixed + self._turn.agent.token_counter.of(request.messages)

    def _last_reported(self) -> int:
        """Return the endpoint's count for the last request, plus a guess for what came after."""
        since: list[Message] = []
        for node in reversed(self._turn.session.branch):
            if node.type == "compaction":
                break
            if node.type == "message":
                message = node.message
                since.append(message)
                if message.role == "assistant" and message.usage:
                    guessed = sum(map(guess_message, since))
                    return message.usage.input + self._turn.calibration.tokens(guessed)
        return 0
