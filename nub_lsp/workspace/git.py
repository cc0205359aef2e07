"""The little that nub changes in a user's repository."""

from pathlib import Path

from nub_lsp.core.textfile import read_text


def exclude(root: Path, pattern: str) -> Path | None:
    """Add a line to the repository's own ignore file. Returns that file if it was changed."""
    folder = root / ".git"
    if pointer := read_text(folder):  # a worktree or a submodule
        folder = root / pointer.removeprefix("gitdir:").strip()
    if shared := read_text(folder / "commondir"):
        folder /= shared.strip()
    if not (folder / "HEAD").is_file():
        return None
    path = folder.resolve() / "info" / "exclude"
    text = read_text(path) or ""
    if pattern in text.split("\n"):
        return None
    path.parent.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write(f"{pattern}\n" if text[-1:] in ("", "\n") else f"\n{pattern}\n")
    return path
