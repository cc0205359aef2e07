"""Shows what a set-up would change, asks, and changes it."""

from collections.abc import Mapping
from pathlib import Path

from nub_lsp.cli import stdin
from nub_lsp.config.places import real
from nub_lsp.core.display import escape_controls
from nub_lsp.core.errors import NubError, UsageError
from nub_lsp.workspace.disk import read_file, write_file
from nub_lsp.workspace.text.unified import unified


async def confirmed(yes: bool) -> bool:
    """Tell whether the user agrees, by `--yes` or at the terminal."""
    if yes:
        return True
    if not stdin.is_terminal():
        raise UsageError("nothing was changed; confirm with --yes")
    if not (agreed := await stdin.agrees("Go on?")):
        print("Nothing was changed.")
    return agreed


async def change_files(wanted: Mapping[Path, bytes | None], yes: bool) -> bool:
    """Show the changes, ask, and make them. Tell whether all files are now as wanted.

    None in place of the content deletes a file.
    """
    changes = {path: data for path, data in wanted.items() if read_file(path) != data}
    for path, data in changes.items():
        if (old := read_file(path)) is None or data is None:
            print("delete" if data is None else "create", path)
        else:
            before, after = old.decode(errors="replace"), data.decode(errors="replace")
            print(escape_controls(unified(str(path).lstrip("/"), before, after)), end="")
    if not changes:
        print("Nothing needs to change.")
    elif not await confirmed(yes):
        return False
    for path, data in changes.items():
        try:
            if data is None:
                path.unlink()
            else:
                write_file(real(path), data)
        except OSError as error:
            raise NubError(f"cannot change {path}: {error.strerror}") from error
    return True
