"""Recognises the copies that editors, patch and merge tools leave beside a file."""

import re
from functools import lru_cache

MAX_LAYERS = 3  # as in `#key.pem.orig#`

# In lower case. The groups of each form make up the original's name.
_FORMS = (
    r"(.+?)(?:\.~\d+)?~",  # Emacs, Vim, `cp --backup`
    r"#(.+)#",  # Emacs's auto-save
    r"\.#(.+)",  # Emacs's lock
    r"\.(.+)\.(?:s[uvw][a-z]|un~|kate-swp)",  # Vim and Kate hide theirs behind a dot
    r"(.+)\.(?:sw[a-p]|un~|kate-swp)",
    r"(.+)[._-](?:bak|bck|bkp|backup|old|orig|rej|save|tmp)(?:\.?\d+)?",
    r"(.+)\.(?:bak|backup|old|orig)(\.[^.]+)",  # the same, with the file's type kept
    r"(.+)-e",  # `sed -i -e` on macOS
    r"(.+)___jb_(?:old|tmp|bak)___",  # JetBrains
    r"(.+)_(?:backup|base|local|remote)_\d+(\.[^.]+)?",  # `git mergetool`
    r"(.+?)(?: - copy| copy(?: \d+)?| \(copy\))(\.[^.]+)?",  # file managers
    r"(.+)(?: \(\d+\)| \d+)(\.[^.]+)?",  # browsers and sync tools
    r"(.+)(?:\.sync-conflict-[\w-]+| \([^()]*conflicted copy[^()]*\))(\.[^.]+)?",
    r"(?:copy of |flycheck_)(.+)",  # Google Drive, and Emacs's checker
    r"(.+)-checkpoint(\.[^.]+)?",  # Jupyter
    r"(.+)\.\d[\d_-]*",  # wget, logrotate, or a date
    r"(.+)_\d{14}(\.[^.]+)?",  # VS Code's Local History extension
    r"[%!](?:.*[%!])?(.+)",  # Vim and Emacs spell out the whole path in a folder of backups
)
# One quick search rules out nearly every name of a large project.
_HINT = re.compile(
    r"[~#%!]|\.s[uvw]|swp|b[ac]k|bkp|bac|old|orig|rej|save|tmp|[_ .(]\d|copy|check|conflict|-e$"
)
_COPIES_FOLDER = r"(?<![^/])\.(?:history|ipynb_checkpoints)/"


def originals(path: str) -> set[str]:
    """Return the paths that a lower-case path may be a copy of, itself or by one of its folders."""
    if not _HINT.search(path):
        return set()
    found = set()
    for place in {path, re.sub(_COPIES_FOLDER, "", path)}:
        parts = place.split("/")
        for index, part in enumerate(parts):
            for original in _original_names(part):
                found.add("/".join([*parts[:index], original, *parts[index + 1 :]]))
    return found


@lru_cache(maxsize=1024)  # a folder's name comes again with each of its files
def _original_names(name: str) -> frozenset[str]:
    if not _HINT.search(name):
        return frozenset()
    names = {name}
    for _ in range(MAX_LAYERS):
        matches = [re.fullmatch(form, each, re.DOTALL) for each in names for form in _FORMS]
        names |= {"".join(match.groups("")) for match in matches if match}
    return frozenset(names - {name})
