"""The editor's workspace folders."""

from pathlib import Path
from typing import Any

from nub_lsp.config.places import Project, real
from nub_lsp.lsp.buffers.documents import Documents
from nub_lsp.lsp.capabilities import dig
from nub_lsp.workspace.uris import real_path


class Folders:
    """Follows the editor's workspace folders, which make up the project."""

    def __init__(self, params: Any, documents: Documents) -> None:
        self._documents = documents
        self._paths = _initial_paths(params)

    def did_change(self, params: Any) -> None:
        removed = _paths(dig(params, "event", "removed"))
        added = _paths(dig(params, "event", "added"))
        self._paths = [path for path in self._paths if path not in (*removed, *added)] + added

    def project(self) -> Project:
        if self._paths:
            return Project.of(self._paths)
        # With no folder, the folders of the open files are all that the user has shown us.
        files = [document.path for document in self._documents if not document.is_untitled]
        folders = [path.parent for path in files] or [real(Path.home())]
        return Project(None, folders[-1], tuple(dict.fromkeys(reversed(folders))))


def _initial_paths(params: Any) -> list[Path]:
    """Return the folders of `initialize`, from the newest of the three fields that names any."""
    if paths := _paths(dig(params, "workspaceFolders")):
        return paths
    if paths := _paths([{"uri": dig(params, "rootUri")}]):
        return paths
    root = dig(params, "rootPath")
    return [real(Path(root))] if root and isinstance(root, str) else []


def _paths(folders: Any) -> list[Path]:
    uris = [dig(folder, "uri") for folder in folders] if isinstance(folders, list) else []
    return [path for uri in uris if isinstance(uri, str) and (path := real_path(uri))]
