"""Keeps a project's modules out of nub. It imports only what Python has already loaded."""

import os
import sys

_OWN_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))


def drop_project_folders() -> None:
    """Take the working folder and PYTHONPATH's folders off the import path.

    The variable itself stays, since the project's commands need it.
    """
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    unwanted = {_resolved(entry) for entry in (".", *named) if not _is_installation(entry)}
    unwanted.discard(_OWN_FOLDER)
    sys.path[:] = [entry for entry in sys.path if _resolved(entry) not in unwanted]


def _is_installation(entry: str) -> bool:
    """Tell whether a folder holds installed libraries, which some systems list in PYTHONPATH."""
    if _resolved(entry) == os.path.dirname(os.path.realpath(os.__file__)):
        return True
    name = os.path.basename(entry.rstrip(os.sep))
    return os.path.isabs(entry) and name in ("site-packages", "dist-packages", "lib-dynload")


def _resolved(entry: str) -> str:
    try:
        return os.path.realpath(entry)
    except FileNotFoundError:  # the working folder was removed
        return entry
