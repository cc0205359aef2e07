"""`nub setup helix`: reads Helix's files, and proposes each change to them."""

import contextlib
import shutil
import tomllib
from pathlib import Path

from nub_lsp.cli.printer import ABORTED, DONE
from nub_lsp.cli.setup.changes import change_files
from nub_lsp.cli.setup.helix.config import add_auto_save, add_keys, remove_from_config
from nub_lsp.cli.setup.helix.installed import version_problem
from nub_lsp.cli.setup.helix.languages import (
    CHAT,
    COMMAND,
    add_to_languages,
    is_language,
    remove_from_languages,
    what_is_missing,
)
from nub_lsp.cli.setup.helix.sections import Sections
from nub_lsp.cli.setup.programs import bundled
from nub_lsp.config.places import real
from nub_lsp.core.errors import UsageError
from nub_lsp.platform.places import helix_config_folder
from nub_lsp.workspace.disk import read_file


async def set_up(yes: bool, undo: bool) -> int:
    try:
        return await (_undo if undo else _install)(yes)
    except tomllib.TOMLDecodeError:  # of a file as we would have changed it
        raise UsageError(
            f"a file in {_folder()} is laid out in a way that nub cannot change, so it was left "
            f"alone; copy what you need from {bundled('helix')}"
        ) from None


def is_set_up() -> bool:
    return b"nub" in (read_file(_folder() / "languages.toml") or b"")


async def check() -> str | None:
    """Return what is wrong with the set-up, or None."""
    path = _folder() / "languages.toml"
    languages = _read(path)
    command = languages.get(COMMAND)
    if not isinstance(command, str) or not shutil.which(command):
        return f"nub's command in {path} does not exist; remove it, and run `nub setup helix`"
    return what_is_missing(languages) or await version_problem()


async def _install(yes: bool) -> int:
    languages = _read(_folder() / "languages.toml")
    _read(_folder() / "config.toml")  # a fault in it must stop us before anything is changed
    await add_to_languages(languages)
    if not await _propose(_file("languages.toml", languages) | _queries(), yes):
        return ABORTED
    for offer, add in (
        ("Keys: Space n n opens the chat, and Alt-Enter sends.", add_keys),
        ("Auto-save, of every buffer, so that commands see nub's edits.", add_auto_save),
    ):
        config = _read(_folder() / "config.toml")
        before = str(config)
        add(config)
        if str(config) != before:
            print(f"\n{offer}")
            await _propose(_file("config.toml", config), yes)
    print()
    print(await version_problem() or "Restart Helix, and pick `nub: Open chat` from Space a.")
    return DONE


async def _undo(yes: bool) -> int:
    languages = _read(_folder() / "languages.toml")
    config = _read(_folder() / "config.toml")
    await remove_from_languages(languages)
    remove_from_config(config)
    wanted = _file("languages.toml", languages) | _file("config.toml", config)
    if not await change_files(wanted | dict.fromkeys(_queries()), yes):
        return ABORTED
    with contextlib.suppress(OSError):
        for name in (f"runtime/queries/{CHAT}", "runtime/queries", "runtime"):
            (_folder() / name).rmdir()
    return DONE


async def _propose(wanted: dict[Path, bytes | None], yes: bool) -> bool:
    for path, data in wanted.items():
        if data and path.suffix == ".toml" and not path.exists():  # or else it is shown as a diff
            print(data.decode())
    return await change_files(wanted, yes)


def _queries() -> dict[Path, bytes | None]:
    found = sorted(bundled("helix").glob("runtime/queries/*/*.scm"))
    return {_folder() / path.relative_to(bundled("helix")): path.read_bytes() for path in found}


def _folder() -> Path:
    return real(helix_config_folder())


def _read(path: Path) -> Sections:
    try:
        sections = Sections((read_file(path) or b"").decode())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}; mend that first") from None
    tables = sections.get(("language",)) or []
    if not isinstance(tables, list) or not all(map(is_language, tables)):
        raise UsageError(f"in {path}, each [[language]] needs a name, and its servers in a list")
    return sections


def _file(name: str, sections: Sections) -> dict[Path, bytes | None]:
    """Return the change that stores these sections. A file that becomes empty is deleted."""
    path = _folder() / name
    text = str(sections)
    tomllib.loads(text)
    is_emptied = not text and read_file(path) != b"" and not path.is_symlink()
    return {path: None if is_emptied else bytes(sections)}
