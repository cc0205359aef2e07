"""What the editor can do, as named flags, and what nub offers. Neither may fail on odd input."""

from dataclasses import dataclass
from typing import Any

from lsprotocol import types

# Named here because `initialize` is answered before the modules that handle them are loaded.
REQUESTS = (
    "prompt",
    "cancel",
    "answer",
    "state",
    "dequeue",
    "history",
    "transcript",
    "sessions",
    "tree",
    "complete",
    "review",
    "original",
    "instruct",
)
COMMANDS = ("nub.ask", *(f"nub.{name}" for name in REQUESTS))
CHAT_COMMANDS = ("nub.chat", "nub.send", "nub.pick")  # for a client without a chat of its own
ENCODINGS = ("utf-8", "utf-16", "utf-32")


def dig(data: Any, *keys: str) -> Any:
    """Return the value under these keys in nested JSON, or None if any of them is missing."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


@dataclass(frozen=True)
class ClientFeatures:
    encoding: str
    progress: bool
    configuration: bool
    lens_refresh: bool
    rename: bool  # it can rename a file, with its buffer
    plugin: bool  # it announced `experimental.nub`, which holds the flags below
    chat: bool  # it shows the conversation and prompts itself
    save: bool  # it answers `nub/save` and `nub/reload`
    diagnostics: bool  # it answers `nub/diagnostics`
    symbols: bool  # it answers `nub/symbols`
    transcript: bool  # it draws items
    sessions: bool  # it keeps the events of several sessions apart

    @classmethod
    def of(cls, capabilities: Any) -> "ClientFeatures":
        offered = dig(capabilities, "general", "positionEncodings")
        known = [each for each in offered if each in ENCODINGS] if isinstance(offered, list) else []
        nub = dig(capabilities, "experimental", "nub")
        operations = dig(capabilities, "workspace", "workspaceEdit", "resourceOperations")
        return cls(
            encoding=known[0] if known else "utf-16",
            progress=bool(dig(capabilities, "window", "workDoneProgress")),
            configuration=bool(dig(capabilities, "workspace", "configuration")),
            lens_refresh=bool(dig(capabilities, "workspace", "codeLens", "refreshSupport")),
            rename=isinstance(operations, list) and "rename" in operations,
            plugin=nub not in (None, False),
            chat=bool(dig(nub, "chat")),
            save=bool(dig(nub, "save")),
            diagnostics=bool(dig(nub, "diagnostics")),
            symbols=bool(dig(nub, "symbols")),
            transcript=bool(dig(nub, "transcript")),
            sessions=bool(dig(nub, "sessions")),
        )


def offered_to(client: ClientFeatures) -> types.ServerCapabilities:
    """Return the capabilities that nub announces to this client."""
    return types.ServerCapabilities(
        position_encoding=client.encoding,
        text_document_sync=types.TextDocumentSyncOptions(
            open_close=True, change=types.TextDocumentSyncKind.Incremental, save=True
        ),
        notebook_document_sync=types.NotebookDocumentSyncOptions(
            [types.NotebookDocumentFilterWithNotebook("jupyter-notebook")], save=True
        ),
        code_action_provider=types.CodeActionOptions(
            code_action_kinds=["quickfix", "refactor", "source.nub"]
        ),
        code_lens_provider=types.CodeLensOptions(),
        hover_provider=True,
        completion_provider=None if client.chat else types.CompletionOptions(["/", "@"]),
        execute_command_provider=types.ExecuteCommandOptions(
            commands=COMMANDS if client.chat else COMMANDS + CHAT_COMMANDS
        ),
        workspace=types.WorkspaceOptions(
            workspace_folders=types.WorkspaceFoldersServerCapabilities(
                supported=True, change_notifications=True
            ),
            file_operations=types.FileOperationOptions(
                did_rename=types.FileOperationRegistrationOptions(
                    [types.FileOperationFilter(types.FileOperationPattern("**"), scheme="file")]
                )
            ),
        ),
        experimental={"nub": {"version": 1}},
    )
