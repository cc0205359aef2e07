"""`nub setup emacs`: installs nub.el, and prints the line that loads it."""

import re
from pathlib import Path

from nub_lsp.cli.printer import ABORTED, DONE
from nub_lsp.cli.setup.changes import change_files
from nub_lsp.cli.setup.programs import bundled, server_program, version_of
from nub_lsp.config.places import real
from nub_lsp.core.errors import UsageError
from nub_lsp.platform.paths import with_slashes
from nub_lsp.platform.places import emacs_home, emacs_xdg_folder
from nub_lsp.workspace.disk import read_file

OLDEST = (30, 1)
HEADER = b";;; nub.el --- nub"
_NUB_OUTSIDE_A_COMMENT = re.compile(rb"^[^;\n]*\bnub\b", re.MULTILINE)


async def set_up(yes: bool, undo: bool) -> int:
    path = _folder() / "nub.el"
    if _is_foreign(path):
        raise UsageError(f"{path} is not nub's file, so it was left alone; move it away first")
    if not await change_files({path: None if undo else _lisp()}, yes):
        return ABORTED
    if undo:
        print(f"If your init file has this line, it now does nothing:\n\n{_load_line(path)}")
        return DONE
    print(f"Add this line to your init file, and then type M-x nub-chat:\n\n{_load_line(path)}")
    if problem := await _version_problem():
        print(f"\n{problem}")
    return DONE


def is_set_up() -> bool:
    return (_folder() / "nub.el").exists()


async def check() -> str | None:
    """Return what is wrong with the set-up, or None."""
    path = _folder() / "nub.el"
    if read_file(path) != _lisp():
        return f"{path} is not for this installation of nub; run `nub setup emacs`"
    inits = [emacs_home() / ".emacs", emacs_home() / ".emacs.el", *_configuration()]
    if not any(_NUB_OUTSIDE_A_COMMENT.search(read_file(each) or b"") for each in inits):
        return f"no init file seems to load nub.el; add {_load_line(path)}"
    return await _version_problem()


def _folder() -> Path:
    """Return Emacs's folder, by its own rule. A new ~/.emacs.d would make it ignore the other."""
    home = emacs_home()
    xdg = real(emacs_xdg_folder()) / "emacs"
    is_traditional = any((home / name).exists() for name in (".emacs.d", ".emacs"))
    return xdg if xdg.is_dir() and not is_traditional else home / ".emacs.d"


def _configuration() -> list[Path]:
    folders = (_folder(), _folder() / "lisp", emacs_xdg_folder() / "doom")
    found = (path for folder in folders for kind in ("*.el", "*.org") for path in folder.glob(kind))
    return [path for path in found if path.name != "nub.el" and path.is_file()]


def _lisp() -> bytes:
    """Return nub.el, with the path of this installation's server in it."""
    source = (bundled("emacs") / "nub.el").read_text(encoding="utf-8")
    installed = source.replace('"nub-lsp"', _quoted(server_program()), 1)
    return installed.encode(errors="surrogateescape")


def _is_foreign(path: Path) -> bool:
    """Tell whether a file is there that nub did not write."""
    installed = read_file(path)
    return bool(installed and not installed.startswith(HEADER))


def _load_line(path: Path) -> str:
    name = f"~/{path.relative_to(emacs_home())}" if path.is_relative_to(emacs_home()) else str(path)
    return f"(load {_quoted(with_slashes(name))} t t)"


def _quoted(text: str) -> str:
    """Return the text as a Lisp string."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


async def _version_problem() -> str | None:
    version = await version_of("emacs")
    if version and version < OLDEST:
        return f"Emacs is {version[0]}.{version[1]}; upgrade it, as nub.el needs 30.1 or later"
    return None
