"""The User port: `window/showMessageRequest`, or a diagnostic where an editor has none."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from lsprotocol import types

from nub_lsp.config.places import Project
from nub_lsp.core.display import escape_controls, one_line
from nub_lsp.core.prompt import Prompt
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import ClientFeatures, dig
from nub_lsp.lsp.features.messages import Messages, as_inert
from nub_lsp.lsp.rpc.dispatch import Refused, Rpc
from nub_lsp.workspace.disk import write_file
from nub_lsp.workspace.records import private_folder

TOAST_CHARACTERS = 800  # VS Code cuts near 1,000, and flattens line breaks


class EditorUser:
    can_answer = True

    def __init__(
        self,
        rpc: Rpc,
        client: ClientFeatures,
        documents: Documents,
        messages: Messages,
        project: Callable[[], Project],
        is_in_chat: Callable[[], Awaitable[bool]],
    ) -> None:
        self._rpc = rpc
        self._client = client
        self._documents = documents
        self._messages = messages
        self._project = project
        self._is_in_chat = is_in_chat

    async def ask(self, prompt: Prompt) -> str | None:
        text = prompt.text
        with contextlib.ExitStack() as shown:
            is_long = "\n" in prompt.detail or len(text) > TOAST_CHARACTERS
            if is_long and not self._client.chat:
                text = await self._show_whole(prompt, shown)
            choices = {as_inert(choice): choice for choice in prompt.choices}
            actions = [types.MessageActionItem(title) for title in choices]
            params = types.ShowMessageRequestParams(
                types.MessageType.Info, as_inert(f"nub: {text}"), actions
            )
            with contextlib.suppress(Refused):
                title = dig(await self._rpc.ask(types.WINDOW_SHOW_MESSAGE_REQUEST, params), "title")
                return choices.get(title) if isinstance(title, str) else None
            shown.enter_context(self._as_diagnostic(prompt))
            return await asyncio.Future[str]()  # until a code action or a command answers it

    async def _show_whole(self, prompt: Prompt, shown: contextlib.ExitStack) -> str:
        """Show a long prompt in the chat or in a file, and return a text that says where."""
        if await self._is_in_chat():
            return f"(Shown whole in the chat) {prompt.title} {prompt.subject}".rstrip()
        path = shown.enter_context(self._written(prompt))
        await self._messages.document(path)
        return f"(Shown whole in {self._project().name_of(path)}) {prompt.text}"

    @contextlib.contextmanager
    def _written(self, prompt: Prompt) -> Iterator[Path]:
        """Keep the prompt in a file for the length of the block, as it is too long for a toast."""
        suffix = "diff" if prompt.detail_format == "diff" else "txt"
        path = private_folder(self._project().output) / f"prompt-{prompt.id}.{suffix}"
        write_file(path, escape_controls(prompt.text + "\n").encode(), 0o600)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _as_diagnostic(self, prompt: Prompt) -> Iterator[None]:
        how = f"Answer with a code action: {one_line(', '.join(prompt.choices))}."
        self._messages.message(f"{one_line(prompt.title)} {how}", types.MessageType.Warning)
        if not (document := self._documents.active):
            yield
            return
        diagnostic = types.Diagnostic(
            document.text.span(self._documents.cursor_line, 1),
            escape_controls(f"{prompt.text}\n{how}"),
            types.DiagnosticSeverity.Warning,
            source="nub",
        )
        self._messages.diagnostics(document.uri, "prompt", [diagnostic])
        try:
            yield
        finally:
            self._messages.diagnostics(document.uri, "prompt", [])
