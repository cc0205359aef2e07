import json
from pathlib import Path

from pydantic import model_validator

from nub_lsp.core.errors import ToolError
from nub_lsp.core.record import Json
from nub_lsp.tools.base import ToolContext
from nub_lsp.tools.file_change import FileChange
from nub_lsp.workspace.files import Change
from nub_lsp.workspace.text.encoding import to_lf
from nub_lsp.workspace.text.merging import merge
from nub_lsp.workspace.text.unified import abridged

MAX_DIFF_CHARACTERS = 4_000


class Write(FileChange):
    """Create a file with its folders, or replace one that you have read. For a part, use edit."""

    tool = "write"

    content: str

    @model_validator(mode="before")
    @classmethod
    def _accept_json(cls, arguments: Json) -> Json:
        """Take an object for its JSON text. A list is that only in a JSON file: it may be lines."""
        content = arguments.get("content")
        is_json_file = str(arguments.get("path")).lower().endswith(".json")
        if isinstance(content, dict) or (is_json_file and isinstance(content, list)):
            return arguments | {"content": json.dumps(content, indent=2, ensure_ascii=False) + "\n"}
        return arguments

    def rewrite(self, context: ToolContext, path: Path, text: str | None) -> str:
        if not text:
            return self.content
        if (known := context.seen.whole(path)) is None:
            raise ToolError(
                f"{self.path} exists, and you have not seen all of it; read it first, in an "
                "earlier reply. Use edit instead if read cuts or hides any of it."
            )
        if (merged := merge(known, to_lf(self.content), text)) is None:
            raise ToolError(
                f"nothing was written: since you read {self.path}, the user changed lines that you "
                f"change too. Read it again and keep their changes:\n{self._diff(known, text)}"
            )
        return merged

    def report(self, context: ToolContext, path: Path, change: Change) -> str:
        wanted, actual = to_lf(self.content), to_lf(change.after)
        context.seen.wrote(path, wanted, actual)
        if actual != wanted:
            theirs = self._diff(wanted, actual)
            return f"wrote {self.path}, keeping the user's changes since you read it:\n{theirs}"
        return f"{'created' if change.before is None else 'wrote'} {self.path}"

    def _diff(self, before: str, after: str) -> str:
        return abridged(self.path, before, after, context=1, limit=MAX_DIFF_CHARACTERS)
