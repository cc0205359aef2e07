"""The folder of a background task: a private copy, under the original's settings and trust."""

from pathlib import Path

from nub_lsp.agent.folder import Folder
from nub_lsp.agent.front_end import NoLanguageServices
from nub_lsp.config.layers import Flags
from nub_lsp.config.places import CopySite, Project
from nub_lsp.core.display import some_of
from nub_lsp.core.events import Event
from nub_lsp.core.ports import User
from nub_lsp.policy.trust import TrustedSettings
from nub_lsp.workspace.changes.journal import Journal
from nub_lsp.workspace.copies.edits import CopyDisk
from nub_lsp.workspace.copies.layout import CopyLayout, Manifest

NOTE = """\
You work in the background, on a private copy of the project that has no git. The user applies \
your changes later. Use relative paths, never {original}, and end with a brief report."""
MOUNTED = "These folders are read-only, and only commands see them here: {names}. File tools can \
read them below {original}."
LINKED = "These folders are links to the user's own, so change nothing in them: {names}."
NOT_MOUNTED = (
    "an editable install or a build cache may still point at the user's files, so a test may not "
    "test the copy"
)


class CopyFolder(Folder):
    def __init__(self, home: Folder, layout: CopyLayout, manifest: Manifest, cwd: str) -> None:
        original = home.project
        assert original.root
        shared = tuple(original.root / name for name in manifest.shared)
        site = CopySite(original, original.root, layout.tree, shared, manifest.is_mounted)
        project = Project(layout.tree, layout.tree / cwd, (layout.tree,), site)
        super().__init__(home.runtime, lambda: project, CopyDisk(layout), NoLanguageServices())
        self.home = home
        self._layout = layout

    @property
    def sessions_folder(self) -> Path:
        return self.home.sessions_folder

    @property
    def journal(self) -> Journal:
        return Journal(self._layout.tree, self._layout.folder / "journals")

    async def configuration(self, flags: Flags, asking: User | None = None) -> TrustedSettings:
        return await self.home.configuration(flags, asking)

    def warn(self, text: str) -> None:
        self.home.warn(text)

    def emit(self, event: Event) -> None:
        """Send nothing: changes to the copy are not under review until they are applied."""


def note_on_copy(original: Project, manifest: Manifest) -> str:
    """Return what the model must know of its copy."""
    lines = [NOTE.format(original=original.root)]
    if manifest.shared:
        template = MOUNTED if manifest.is_mounted else LINKED
        names = some_of(sorted(manifest.shared))
        lines.append(template.format(names=names, original=original.root))
    if not manifest.is_mounted:
        lines.append(f"Take care: {NOT_MOUNTED}.")
    if manifest.left_out:
        lines.append(f"Not copied: {some_of(sorted(manifest.left_out))}.")
    return "\n".join(lines)
