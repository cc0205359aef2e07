"""The User port on a client's permission requests and forms."""

import asyncio
import contextlib
from collections.abc import Callable

from nub_lsp.acp.calls import Call, describe_call, diff_content, text_content
from nub_lsp.acp.files import AskClient
from nub_lsp.acp.paths import ClientPaths
from nub_lsp.acp.rpc import RpcError
from nub_lsp.acp.updates import Updates
from nub_lsp.core.display import escape_controls, one_line
from nub_lsp.core.items import CallItem
from nub_lsp.core.markdown import contained
from nub_lsp.core.prompt import ALWAYS_ALLOW, Prompt
from nub_lsp.core.record import Json

IN_THE_CHAT = "Answer in the chat"


class ClientUser:
    can_answer = True

    def __init__(
        self,
        ask: AskClient,
        updates: Updates,
        paths: ClientPaths,
        hand_over: Callable[[], None],
        *,
        takes_questions: bool,
        has_forms: bool,
    ) -> None:
        """Take `hand_over`, which answers the open prompt request so that the user can type."""
        self._takes_questions = takes_questions
        self.waits_for_a_message = False
        self.session_id = ""  # of the client's session, once that is open
        self._ask = ask
        self._updates = updates
        self._paths = paths
        self._hand_over = hand_over
        self._has_forms = has_forms

    async def ask(self, prompt: Prompt) -> str | None:
        if prompt.kind != "question":
            return await self._choose(prompt, prompt.choices)
        if not self._takes_questions:
            return None
        if self._has_forms:
            with contextlib.suppress(RpcError):
                return await self._fill_in(prompt)
        # A background task may ask while the user is writing something else.
        if len(prompt.choices) > 1 or prompt.session_id != self.session_id:
            choice = await self._choose(prompt, (*prompt.choices, IN_THE_CHAT))
            if choice != IN_THE_CHAT:
                return choice
        return await self._wait_for_a_message(prompt)

    async def _choose(self, prompt: Prompt, choices: tuple[str, ...]) -> str | None:
        """Ask by a permission request. That is always about a call, so one may stand in for it."""
        call = self._updates.running_call
        is_own = prompt.session_id == self.session_id and not prompt.asker_id
        if call and is_own and prompt.kind != "choice":
            return await self._request(prompt, choices, call)
        stand_in = CallItem(id=f"prompt:{prompt.id}", name="", title=one_line(prompt.title, 300))
        self._updates.show(stand_in)
        choice = None
        try:
            choice = await self._request(prompt, choices, stand_in)
        finally:
            status = "failed" if choice in (None, choices[0]) else "done"
            self._updates.show(stand_in.model_copy(update={"status": status}))
        return choice

    async def _request(self, prompt: Prompt, choices: tuple[str, ...], call: Call) -> str | None:
        options = [_option(number, choice, prompt) for number, choice in enumerate(choices)]
        safe_one_last = [*options[1:], options[0]]  # as clients are used to
        request = {"toolCall": self._subject_of(prompt, call), "options": safe_one_last}
        with contextlib.suppress(RpcError):
            match await self._ask("session/request_permission", request):
                case {"outcome": {"outcome": "selected", "optionId": str(chosen)}}:
                    return {str(number): each for number, each in enumerate(choices)}.get(chosen)
        return None

    def _subject_of(self, prompt: Prompt, call: Call) -> Json:
        """Describe the call that is asked about, with all that the user would be approving."""
        subject = describe_call(call, self._paths)
        diffs = diff_content(prompt.detail, self._paths) if prompt.detail_format == "diff" else []
        in_words = prompt.model_copy(update={"detail": ""}) if diffs else prompt
        content = text_content(in_words.text) + diffs
        return subject | {"status": "pending", "content": content}

    async def _fill_in(self, question: Prompt) -> str | None:
        fields: Json = {"answer": {"type": "string", "title": "Your own answer"}}
        if options := question.choices[1:]:
            fields = {"option": {"type": "string", "title": "Choose", "enum": options}, **fields}
        form = {"type": "object", "properties": fields}
        request = {"mode": "form", "message": question.title, "requestedSchema": form}
        match await self._ask("elicitation/create", request):
            case {"action": "accept", "content": dict(given)}:
                texts = [given.get("option"), given.get("answer")]
                return ": ".join(text for text in texts if isinstance(text, str) and text.strip())
        return None

    async def _wait_for_a_message(self, question: Prompt) -> str:
        """Put a question in the chat. The turn waits, and the user's next message answers it."""
        self._updates.say(question.id, contained(escape_controls(question.title)))
        self.waits_for_a_message = True
        self._hand_over()
        try:
            return await asyncio.Future[str]()
        finally:
            self.waits_for_a_message = False


def _option(number: int, choice: str, prompt: Prompt) -> Json:
    kind = "allow_once"
    if number == 0:
        kind = "reject_once"
    elif prompt.kind == "permission" and choice == ALWAYS_ALLOW:
        kind = "allow_always"
    return {"optionId": str(number), "name": one_line(choice, 200), "kind": kind}
