"""The many ways in which Windows lets a path be spelt."""

import ntpath
import re
from collections.abc import Iterable

_EXTENDED = "\\\\?\\"
_EXTENDED_UNC = "\\\\?\\UNC\\"
_LONGEST_PLAIN_PATH = 230  # of 260, with room for the name of a draft beside it
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]|conin\$|conout\$) *(\..*)?", re.I)
_FORBIDDEN_CHARACTER = re.compile(r'[<>"|?*\x01-\x1f]')
_BASH_DRIVE = re.compile(r"/([A-Za-z]):?([/\\]|$)")
_URI_DRIVE = re.compile(r"/([A-Za-z])[:|](/|$)")


def path_of_uri(host: str, path: str) -> str | None:
    """Return the path for the decoded parts of a `file:` URI, or None if they name no file."""
    if host.lower() not in ("", "localhost"):
        return ntpath.normpath(f"//{host}{path}")
    if drive := _URI_DRIVE.match(path):
        return ntpath.normpath(f"{drive[1].upper()}:/{path[drive.end() :]}")
    if path.startswith("//"):  # Neovim and Emacs put a share's host in the path
        return ntpath.normpath("//" + path.lstrip("/"))
    return None


def from_bash(name: str) -> str:
    """Turn `/c/Users`, as Git's bash prints it, into `C:/Users`."""
    drive = _BASH_DRIVE.match(name)
    return f"{drive[1].upper()}:/{name[drive.end() :]}" if drive else name


def to_bash(name: str) -> str:
    """Turn `C:/Users` into `/c/Users`."""
    return f"/{name[0].lower()}{name[2:]}" if name[1:2] == ":" else name


def extended(path: str) -> str:
    """Give a long absolute path the prefix that lifts the limit of 260 characters."""
    if len(path) <= _LONGEST_PLAIN_PATH or path.startswith(_EXTENDED):
        return path
    path = ntpath.normpath(path)
    return _EXTENDED_UNC + path[2:] if path.startswith("\\\\") else _EXTENDED + path


def plain(path: str) -> str:
    """Take off the prefix that `extended` adds."""
    if path.upper().startswith(_EXTENDED_UNC):
        return "\\\\" + path[len(_EXTENDED_UNC) :]
    return path.removeprefix(_EXTENDED)


def name_problem(path: str, known: Iterable[str]) -> str | None:
    """Return why a path must not be opened, if it may mean something other than it says.

    A network share must be that of a `known` path, as a mere look sends it the user's sign-in.
    """
    drive, rest = ntpath.splitdrive(path.replace("/", "\\"))
    if drive.startswith(("\\\\?", "\\\\.")):
        return "is a device path; write it with a drive letter"
    if drive.startswith("\\\\"):
        known_drives = {ntpath.splitdrive(ntpath.normcase(each))[0] for each in known}
        if drive.lower() not in known_drives:
            return "is on another network share than the project; copy the file into the project"
    for part in rest.split("\\"):
        if part in ("", ".", ".."):
            continue
        if ":" in part:
            return "names a stream inside a file; leave out the colon and what follows it"
        if part.endswith((".", " ")):
            return "has a name that ends in a dot or a space, which Windows drops; leave it out"
        if _DEVICE.fullmatch(part):
            return f"has the name {part}, which Windows keeps for a device; choose another"
        if _FORBIDDEN_CHARACTER.search(part):
            return 'has a character that Windows forbids in names: < > " | ? or *'
    return None
