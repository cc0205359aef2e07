"""Names files as the client does."""

from pathlib import Path

from nub_lsp.acp.params import NewSession
from nub_lsp.config.places import real


class ClientPaths:
    """nub follows links, but a client knows its folders only by the names that it gave them."""

    def __init__(self, wanted: NewSession) -> None:
        self.cwd = real(Path(wanted.cwd))
        self._given = {real(folder): folder for folder in wanted.folders}

    def name_of(self, path: Path) -> str:
        for real_folder, given in self._given.items():
            if path.is_relative_to(real_folder):
                return str(given / path.relative_to(real_folder))
        return str(path)
